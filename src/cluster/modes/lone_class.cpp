#include "cluster/modes/lone_class.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cluster/clustering.hpp"
#include "cluster/modes/boundaries.hpp"
#include "summary/quantile.hpp"

namespace isopleth::modes {
namespace {

constexpr double most_signal_share = 0.25;
constexpr double least_noise_share_on_lighting = 0.18;
// Of the variance that is not noise.
constexpr double most_edge_share = 0.025;

// Rings around the noise, each as wide as its spread. Noise thins out from ring to ring.
constexpr std::size_t rings = 24;
constexpr std::size_t first_ring_outside = 3;
constexpr double least_excess_in_errors = 3;
constexpr double fewest_far_pixels = 4;

// The first ring beyond which lie clearly more pixels than a fading tail would put there.
std::optional<std::size_t> ring_before_outliers(const std::array<double, rings + 1>& counts) {
  std::optional<std::size_t> found;
  double beyond = counts[rings];
  if (beyond >= fewest_far_pixels && beyond > counts[rings - 1]) found = rings - 1;
  for (std::size_t ring = rings - 1; ring >= first_ring_outside; beyond += counts[ring--]) {
    const bool stands_out =
        beyond - counts[ring] >= least_excess_in_errors * std::sqrt(beyond + counts[ring]);
    if (beyond > 0 && stands_out) found = ring;
  }
  return found;
}

}  // namespace

bool varies_like_noise(const Points& values, const std::vector<Neighborhood>& pixels,
                       const Survey& survey) {
  const Vector mean = mean_of(values);
  double variance = 0;
  for (std::size_t i = 0; i < values.size(); ++i) variance += squared_gap(values[i], mean);
  variance /= static_cast<double>(values.size() * values.channels);

  // The limit keeps edges and hot pixels from deciding.
  constexpr double most_variances = 3;
  const double limit = std::max(most_variances * variance, survey.step * survey.step);
  double far_variance = 0;
  double near_variance = 0;
  double measured = 0;
  for (const Neighborhood& pixel : pixels) {
    if (!std::isfinite(pixel.far_variance())) continue;
    far_variance += std::min(pixel.far_variance(), limit);
    near_variance +=
        std::min(std::isfinite(pixel.variance()) ? pixel.variance() : pixel.far_variance(), limit);
    measured += 1;
  }
  if (measured == 0) return false;
  // Classes differ along few axes, while noise adds up over all channels.
  const double least_noise_share = 1 - most_signal_share / std::sqrt(values.channels);
  if (far_variance >= (least_noise_share - 1 / std::sqrt(measured)) * variance * measured)
    return true;
  // Lighting changes too slowly to show over four pixels. Edges do not.
  return survey.window_variance >= least_noise_share_on_lighting * variance &&
         far_variance - near_variance <= most_edge_share * (variance * measured - near_variance);
}

Clustering noise_and_outliers(const Points& points, const Points& values, double step) {
  const Vector middle = mean_of(values);
  const auto distance = [&](std::span<const double> value) {
    return std::sqrt(squared_gap(value, middle));
  };
  Vector distances(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) distances[i] = distance(values[i]);
  const double inner = quantile(distances, 0.5);
  // For one channel of normal noise this is a sigma.
  const double width = std::max(quantile(distances, 0.9) - inner, step);
  const auto ring_of = [&](std::size_t i) {
    const double ring = (distance(points[i]) - inner) / width;
    return ring > 0 ? static_cast<std::size_t>(std::min<double>(ring, rings)) : 0;
  };
  std::array<double, rings + 1> counts{};
  for (std::size_t i = 0; i < points.size(); ++i) counts[ring_of(i)] += points.weights[i];

  const std::optional<std::size_t> last_ring = ring_before_outliers(counts);
  if (!last_ring) {
    Clustering one = classes_around(points, {middle});
    one.basis = "The image holds nothing but noise around one value.";
    return one;
  }
  // The center is a typical outlier, since the mean of a dark and a bright group is neither.
  const std::size_t fullest =
      std::max_element(counts.begin() + *last_ring + 1, counts.end()) - counts.begin();
  std::size_t typical = points.size();
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (ring_of(i) != fullest) continue;
    if (typical == points.size() || distance(points[i]) < distance(points[typical])) typical = i;
  }
  const Vector outliers = mean_where(points, [&](std::size_t i) {
    return ring_of(i) > *last_ring &&
           squared_gap(points[i], points[typical]) < squared_gap(points[i], middle) &&
           distance(points[i]) <= 2 * distance(points[typical]);
  });

  // They meet halfway, or farther out while the noise is still the more common.
  const double gap = distance(outliers);
  const double boundary =
      std::clamp(inner + static_cast<double>(*last_ring + 1) * width, gap / 2, 0.9 * gap);
  Clustering two;
  if (points.channels == 1) {
    two = classes_between(points, {middle[0] + std::copysign(boundary, outliers[0] - middle[0])});
  } else {
    two.centers = {middle, outliers};
    two.penalties = {0, gap * (2 * boundary - gap)};
  }
  two.basis = "A small group of pixels lies far outside the noise of the rest.";
  return two;
}

}  // namespace isopleth::modes
