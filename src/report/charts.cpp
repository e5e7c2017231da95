#include "report/charts.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/lattice.hpp"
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
  constexpr std::int64_t most_points = 900;
  const Shape& shape = values.layout().shape;
  Scratch scratch;
  const Tile tile = values.read({.height = shape.height, .width = shape.width}, scratch);
  Mask valid(shape, 1);
  if (tile.valid != nullptr) std::copy_n(tile.valid, valid.size(), valid.begin());
  places_ = lattice_pixels(shape, valid, most_points);
  Points points{.channels = tile.channels, .weights = std::vector(places_.size(), 1.0)};
  std::vector<double> buffer(tile.channels);
  for (const std::size_t place : places_) {
    const double* pixel = as_doubles(tile, place * tile.channels, tile.channels, buffer.data());
    sample_.emplace_back(pixel, pixel + tile.channels);
    points.values.insert(points.values.end(), pixel, pixel + tile.channels);
  }
  plane_ = principal_axes(points, 2);
  for (const std::vector<double>& pixel : sample_) {
    for (const int axis : {0, 1}) reach_ = std::max(reach_, std::abs(plane_.along(axis, pixel)));
  }
}

Json ScatterPlot::chart() const {
  return {{"places", places_}, {"points", project(sample_)}, {"shares", plane_.shares}};
}

Json ScatterPlot::project(const Centers& values) const {
  const double scale = reach_ > 0 ? 1000 / reach_ : 1;
  Json points = Json::array();
  for (const std::vector<double>& value : values) {
    points.push_back(
        {std::lround(plane_.along(0, value) * scale), std::lround(plane_.along(1, value) * scale)});
  }
  return points;
}

}  // namespace isopleth
