#include "cluster/modes/objects.hpp"

#include <cmath>
#include <numeric>

#include "summary/quantile.hpp"

namespace isopleth::modes {
namespace {

double position_on(const Vector& axis, const Neighborhood& pixel) {
  return std::inner_product(axis.begin(), axis.end(), pixel.value().begin(), 0.0);
}

// Whether most pixels above `threshold` lie on a slope, as in objects a few dozen pixels wide.
bool objects_are_small(const std::vector<Neighborhood>& pixels, const Vector& axis,
                       double threshold, double contrast) {
  constexpr double least_change_in_contrasts = 0.11;
  // The far variance over the window's: 1 for noise or fine texture, and 10.7 on a plane.
  constexpr double least_slope_ratio = 2.2;
  Vector far;
  Vector near;
  for (const Neighborhood& pixel : pixels) {
    if (position_on(axis, pixel) <= threshold) continue;
    far.push_back(pixel.far_variance());
    near.push_back(pixel.variance());
  }
  if (far.empty()) return false;
  const double change = quantile(far, 0.5);
  return std::sqrt(change * static_cast<double>(axis.size())) >
             least_change_in_contrasts * contrast &&
         change > least_slope_ratio * quantile(near, 0.5);
}

// The halos of crowded objects hide how narrow a dark background is, except on its dark side.
bool may_be_crowded(const ValueLine& line, const Peak& dark, double contrast) {
  constexpr double least_crowded_background = 0.14;
  // As shares of the contrast.
  constexpr double widest_dark_side = 0.06;
  constexpr double farthest_valley = 0.6;
  return line.share_up_to(dark.end) >= least_crowded_background &&
         dark.position - line.at(0.01) <= widest_dark_side * contrast &&
         dark.end - dark.position <= farthest_valley * contrast;
}

// A scan shows a body with parts of its own, in air whose values end abruptly at a floor. Normal
// noise reaches 2.3 interquartile ranges below its median at this share, and Rayleigh noise 1.25.
bool may_be_scan(const ValueLine& line, const Background& background) {
  constexpr double least_body_share = 0.15;
  constexpr double floor_share = 0.001;
  constexpr double longest_dark_tail = 1.7;
  const double air = line.share_up_to(background.threshold);
  return background.is_dark && 1 - air >= least_body_share &&
         line.at(air / 2) - line.at(floor_share * air) <=
             longest_dark_tail * (line.at(0.75 * air) - line.at(0.25 * air));
}

// Whether few background pixels lie beside the objects, for their area.
bool has_short_outline(const std::vector<Neighborhood>& pixels, const Vector& axis,
                       const Background& background) {
  constexpr double most_rim_per_area = 0.1;
  // As shares of the contrast.
  constexpr double rim_below_threshold = 0.18;
  constexpr double least_change_on_rim = 0.15;
  const double highest = background.threshold - rim_below_threshold * background.contrast;
  const double least_change = least_change_on_rim * background.contrast;
  const double least_variance = least_change * least_change / static_cast<double>(axis.size());
  double rim = 0;
  double area = 0;
  for (const Neighborhood& pixel : pixels) {
    if (!std::isfinite(pixel.far_variance())) continue;
    const double position = position_on(axis, pixel);
    area += position > background.threshold ? 1 : 0;
    rim += position < highest && pixel.far_variance() > least_variance ? 1 : 0;
  }
  return rim < most_rim_per_area * area;
}

}  // namespace

std::optional<double> object_threshold(const ValueLine& line, const std::vector<Peak>& peaks,
                                       const std::optional<Background>& background,
                                       const std::vector<Neighborhood>& pixels,
                                       const Vector& axis) {
  if (peaks.size() > 2) return std::nullopt;
  if (background && background->object_groups <= 1) {
    if (!may_be_scan(line, *background) || !has_short_outline(pixels, axis, *background))
      return background->threshold;
    return std::nullopt;
  }
  if (peaks.size() < 2) return std::nullopt;
  const double contrast = peaks[1].position - peaks[0].position;
  if (may_be_crowded(line, peaks[0], contrast) &&
      objects_are_small(pixels, axis, peaks[0].end, contrast)) {
    return peaks[0].end;
  }
  return std::nullopt;
}

}  // namespace isopleth::modes
