#include "report/charts.hpp"

#include <algorithm>
#include <cmath>

#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "summary/summary.hpp"

namespace isopleth {

Json histogram_chart(const TileSource& values, const Execution& execution) {
  constexpr double most_bins = 128;
  Summary summary = summarize(values, {}, execution);
  const Points points = take_points(summary);
  double low = points.values.front();
  const double range = points.values.back() - low;
  double step = range > 0 && std::isfinite(range) ? range / most_bins : 1;
  double bins = range > 0 ? most_bins : 1;
  // Bins that held different numbers of levels would draw a comb.
  if (!is_float(values.layout().type)) {
    low -= 0.5;
    step = std::ceil((range + 1) / most_bins);
    bins = std::ceil((range + 1) / step);
  }
  std::vector<std::int64_t> counts(bins);
  for (std::size_t i = 0; i < points.size(); ++i)
    counts[std::min(bins - 1, (points.values[i] - low) / step)] += std::llround(points.weights[i]);
  return {{"low", low}, {"high", low + bins * step}, {"counts", counts}};
}

ScatterPlot::ScatterPlot(const TileSource& values) {
  constexpr std::size_t most_points = 900;
  const Shape& shape = values.layout().shape;
  Scratch scratch;
  const Tile tile = values.read({.height = shape.height, .width = shape.width}, scratch);
  std::vector<std::size_t> valid;
  for (std::size_t i = 0; i < tile.box.pixels(); ++i) {
    if (tile.valid == nullptr || tile.valid[i] != 0) valid.push_back(i);
  }
  const std::size_t count = std::min(most_points, valid.size());
  std::vector<double> buffer(tile.channels);
  for (std::size_t i = 0; i < count; ++i) {
    // One from each stretch, at a varying place in it, as a fixed step could follow a column.
    constexpr std::size_t scatter = 7919;
    const std::size_t place =
        valid[i * valid.size() / count + i * scatter % (valid.size() / count)];
    const double* pixel = as_doubles(tile, place * tile.channels, tile.channels, buffer.data());
    places_.push_back(place);
    sample_.emplace_back(pixel, pixel + tile.channels);
  }
  plane_ = principal_plane(sample_, tile.channels);
  for (const std::vector<double>& pixel : sample_) {
    for (const double along : plane_.project(pixel)) reach_ = std::max(reach_, std::abs(along));
  }
}

Json ScatterPlot::chart() const {
  return {{"places", places_}, {"points", project(sample_)}, {"shares", plane_.shares}};
}

Json ScatterPlot::project(const Centers& values) const {
  const double scale = reach_ > 0 ? 1000 / reach_ : 1;
  Json points = Json::array();
  for (const std::vector<double>& value : values) {
    const auto [x, y] = plane_.project(value);
    points.push_back({std::lround(x * scale), std::lround(y * scale)});
  }
  return points;
}

}  // namespace isopleth
