#include "segment/class_means.hpp"

#include <algorithm>
#include <cmath>

#include "image/driver.hpp"
#include "image/steady_sum.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"

namespace isopleth {
namespace {

struct ClassMoments {
  std::vector<std::int64_t> counts;
  /// Of the steps from `near`, for each class and channel, and then of their squares.
  std::vector<SteadySum> sums;
};

template <class Label>
void add_class_moments(const Tile& tile, const Label* labels, const Centers& near, Scratch& scratch,
                       ClassMoments& moments) {
  const std::size_t channels = tile.channels;
  const std::size_t width = tile.box.width;
  auto* buffer = scratch.take<double>(width * channels);
  std::vector<double> sums(moments.sums.size());
  double squares = 0;
  for (std::size_t first = 0; first < tile.box.pixels(); first += width) {
    const Label* row = labels + first;
    if (std::ranges::max(std::span(row, width)) == 0) continue;
    const double* values = as_doubles(tile, first * channels, width * channels, buffer);
    for (std::size_t x = 0; x < width; ++x) {
      if (row[x] == 0) continue;
      ++moments.counts[row[x]];
      const std::size_t own = row[x] - 1;
      for (std::size_t c = 0; c < channels; ++c) {
        const double step = values[x * channels + c] - near[own][c];
        sums[own * channels + c] += step;
        squares += step * step;
      }
    }
  }
  sums.back() = squares;
  for (std::size_t i = 0; i < sums.size(); ++i) moments.sums[i].add({&sums[i], 1});
}

}  // namespace

ClassMeans measure_classes(const TileSource& image, const Image& labels, const Centers& near,
                           Execution execution) {
  // The sums within a tile depend on its size, so that is fixed.
  execution.tile_pixels = 1 << 16;
  const std::size_t channels = image.layout().channels;
  const ViewSource label_source(labels.view());
  const auto begin = [&] {
    return ClassMoments{std::vector<std::int64_t>(near.size() + 1),
                        std::vector<SteadySum>(near.size() * channels + 1)};
  };
  const auto scan = [&](ClassMoments& moments, const Box& box, Scratch& scratch) {
    const Tile tile = image.read(box, scratch);
    const Tile own = label_source.read(box, scratch);
    if (own.type == PixelType::uint8)
      return add_class_moments(tile, own.values<std::uint8_t>(), near, scratch, moments);
    add_class_moments(tile, own.values<std::uint16_t>(), near, scratch, moments);
  };
  ClassMoments total = begin();
  for (const ClassMoments& part : TilePass(image.layout(), execution).scan(begin, scan)) {
    std::ranges::transform(total.counts, part.counts, total.counts.begin(), std::plus());
    for (std::size_t i = 0; i < total.sums.size(); ++i) total.sums[i].add(part.sums[i]);
  }

  ClassMeans means{near, total.counts, total.sums.back().value()};
  means.counts[0] = labels.shape().pixels();
  for (std::size_t j = 0; j < near.size(); ++j) {
    means.counts[0] -= means.counts[j + 1];
    const auto count = static_cast<double>(means.counts[j + 1]);
    for (std::size_t c = 0; c < channels && count > 0; ++c) {
      const double step = total.sums[j * channels + c].value() / count;
      means.centers[j][c] += step;
      if (means.sse < HUGE_VAL) means.sse = std::max(0.0, means.sse - count * step * step);
    }
  }
  if (channels == 1 &&
      std::ranges::adjacent_find(means.centers, std::greater_equal()) != means.centers.end())
    return {near, means.counts, total.sums.back().value()};
  return means;
}

}  // namespace isopleth
