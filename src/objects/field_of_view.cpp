#include "objects/field_of_view.hpp"

#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "objects/parameters.hpp"
#include "objects/scale_space.hpp"
#include "objects/signal.hpp"

namespace isopleth::detection {
namespace {

// About how many pixels a region lacks to be convex in each slice.
double size_of_dents(const Runs& region) {
  const std::int64_t height = region.shape.height;
  double size = 0;
  for (std::int64_t row = 0; row < region.rows(); ++row) {
    const std::span<const Run> own = region.row(row);
    if (own.empty()) continue;
    for (std::size_t i = 1; i < own.size(); ++i) size += own[i].begin - own[i - 1].end;
    // In half pixels, of which the steps of a straight side account for two.
    std::int32_t left = 2;
    std::int32_t right = 2;
    for (std::int64_t far = 1; far <= row % height && row % height + far < height; far *= 2) {
      const std::span<const Run> above = region.row(row - far);
      const std::span<const Run> below = region.row(row + far);
      if (above.empty() || below.empty()) break;
      left = std::max(left, 2 * own.front().begin - above.front().begin - below.front().begin);
      right = std::max(right, above.back().end + below.back().end - 2 * own.back().end);
    }
    size += (left + right - 4) / 2.0;
  }
  return size;
}

// The largest part, with its holes, of what differs from `surround`, if it could be a view.
Mask picture_within(const Grid<float>& signal, float surround, float tolerance,
                    const Execution& execution) {
  Mask mask(signal.shape());
  std::ranges::transform(signal, mask.begin(),
                         [=](float value) { return std::abs(value - surround) > tolerance; });
  fill_holes(mask, INT64_MAX, execution);
  Runs parts = runs_of(mask, true, execution);
  connect_runs(parts, Connectivity::corners, execution);
  const std::vector<Moments> moments = moments_of(parts);
  const auto largest = std::ranges::max_element(moments, {}, &Moments::size);
  const bool volume = signal.depth() > 1;
  const double share = largest->size / static_cast<double>(mask.size());
  // A box fills less of its ellipsoid than a rectangle does of its ellipse.
  // Little else may differ from the surround, such as the letters of a data bar.
  const double rest = static_cast<double>(std::ranges::count(mask, 1)) - largest->size;
  if (share < parameters.view_share ||
      parameters.view_over_rest * rest >
          std::min(largest->size, static_cast<double>(mask.size()) - largest->size) ||
      share > parameters.most_view_share ||
      largest->size < parameters.view_fill * (volume ? parameters.volume_view_fill : 1) *
                          largest->ellipse_size(volume))
    return {};
  std::vector<bool> kept(moments.size());
  kept[largest - moments.begin()] = true;
  parts = keep_labels(parts, kept);
  // A plain ground with objects on its edge has dents where they lie.
  if (parameters.surround_over_dents * size_of_dents(parts) >
      static_cast<double>(mask.size()) - largest->size)
    return {};
  std::ranges::fill(mask, 0);
  add_runs(parts, mask);
  return mask;
}

}  // namespace

Mask find_field_of_view(const Grid<float>& signal, const Execution& execution) {
  // A sparse copy tells cheaply whether there is one.
  const std::int64_t side = signal.depth() > 1 ? 48 : 160;
  const Grid<float> sparse =
      resample_nearest(signal, {1, std::min(signal.depth(), side), std::min(signal.height(), side),
                                std::min(signal.width(), side)});
  const std::size_t last = signal.size() - 1;
  const std::size_t width = signal.width();
  std::vector<float> distances;
  // Exact padding first; then padding with the noise of compression, and a table under a dish.
  for (const float share : parameters.surround_tolerances) {
    for (const std::size_t corner : {std::size_t{0}, last, width - 1, last - (width - 1)}) {
      distances.clear();
      for (std::size_t i = 0; i < sparse.size() && share > 0; i += 7) {
        const float distance = std::abs(sparse[i] - signal[corner]);
        if (!std::isnan(distance)) distances.push_back(distance);
      }
      const float tolerance = share * two_classes(distances).threshold;
      const auto size_within = [&](float limit) {
        return static_cast<double>(
            std::ranges::count(picture_within(sparse, signal[corner], limit, {1}), 1));
      };
      // Light that fades toward the corners has no outline that stays put.
      const double size = size_within(tolerance);
      if (size == 0 ||
          (share > 0 && std::abs(size_within(parameters.lower_tolerance * tolerance) / size - 1) >
                            parameters.most_view_change))
        continue;
      const Mask picture = picture_within(signal, signal[corner], tolerance, execution);
      if (picture.empty()) continue;
      // Its rim is mixed with what lies around it, and that of a dish has a wall.
      const std::int64_t rim = std::max<std::int64_t>(
          parameters.least_rim, share > 0 ? signal.height() / parameters.height_over_wall : 0);
      return eroded(picture, {0, rim, rim}, execution);
    }
  }
  return {};
}

void leave_out_beyond(const Mask& view, const Shape& view_zoom, const Box& box, const Shape& zoom,
                      Grid<float>& cells) {
  if (view.empty()) return;
  std::vector<std::int64_t> columns(cells.width());
  for (std::int64_t x = 0; x < cells.width(); ++x)
    columns[x] = (box.x + x * zoom.width) / view_zoom.width;
  for (std::int64_t row = 0; row < cells.rows(); ++row) {
    const auto [z, y] = std::div(row, cells.height());
    const std::uint8_t* inside = &view.at((box.z + z * zoom.depth) / view_zoom.depth,
                                          (box.y + y * zoom.height) / view_zoom.height, 0);
    float* values = cells.row(row);
    for (std::size_t x = 0; x < columns.size(); ++x)
      values[x] = inside[columns[x]] != 0 ? values[x] : left_out;
  }
}

}  // namespace isopleth::detection
