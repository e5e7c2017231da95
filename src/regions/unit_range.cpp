#include "regions/unit_range.hpp"

#include <algorithm>
#include <cmath>

#include "image/tile_values.hpp"

namespace isopleth {
namespace {

constexpr std::int64_t range_sample_side = 64;
constexpr std::size_t values_per_outlier = 1000;
// Outliers stay visible, but cannot outweigh the rest of the image.
constexpr double lowest_unit_value = -1;
constexpr double highest_unit_value = 2;

// Calls `visit(channel, value)` for the pixels that count on a grid of at most `side` by `side`.
template <class Visit>
void visit_pixel_grid(const TileSource& source, std::int64_t side, Visit visit) {
  const Shape& shape = source.layout().shape;
  const int channels = source.layout().channels;
  const std::int64_t rows = std::min(side, shape.height);
  const std::int64_t columns = std::min(side, shape.width);
  std::vector<double> buffer(shape.width * channels);
  Scratch scratch;
  for (std::int64_t row = 0; row < rows; ++row) {
    scratch.reset();
    const std::int64_t y = (2 * row + 1) * shape.height / (2 * rows);
    const Tile tile = source.read({.y = y, .height = 1, .width = shape.width}, scratch);
    const double* values = as_doubles(tile, 0, buffer.size(), buffer.data());
    for (std::int64_t column = 0; column < columns; ++column) {
      const std::int64_t x =
          columns == shape.width ? column : (2 * column + 1) * shape.width / (2 * columns);
      if (tile.valid != nullptr && tile.valid[x] == 0) continue;
      for (int c = 0; c < channels; ++c) visit(c, values[x * channels + c]);
    }
  }
}

ValueRange range_without_outliers(std::vector<double>& values) {
  if (values.empty()) return {};
  const auto kept = static_cast<std::ptrdiff_t>(values.size() / values_per_outlier + 1);
  std::ranges::partial_sort(values, values.begin() + kept);
  const double lowest = values[kept - 1];
  std::ranges::partial_sort(values, values.begin() + kept, std::greater{});
  return {lowest, values[kept - 1]};
}

}  // namespace

UnitRange::UnitRange(const TileSource& source) {
  const int channels = source.layout().channels;
  const bool shared = channels == 3;
  std::vector<std::vector<double>> samples(shared ? 1 : channels);
  visit_pixel_grid(source, range_sample_side,
                   [&](int c, double value) { samples[shared ? 0 : c].push_back(value); });
  std::vector<ValueRange> ranges(samples.size());
  std::ranges::transform(samples, ranges.begin(), range_without_outliers);

  // The sample may have missed a small object on a plain background.
  const auto is_flat = [](const ValueRange& range) { return !(range.highest > range.lowest); };
  if (std::ranges::any_of(ranges, is_flat)) {
    std::vector<ValueRange> whole(ranges.size(), {HUGE_VAL, -HUGE_VAL});
    visit_pixel_grid(source, INT64_MAX, [&](int c, double value) {
      ValueRange& range = whole[shared ? 0 : c];
      range = {std::min(range.lowest, value), std::max(range.highest, value)};
    });
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (is_flat(ranges[i]) && !is_flat(whole[i])) ranges[i] = whole[i];
    }
  }
  for (int c = 0; c < channels; ++c) {
    const ValueRange& range = ranges[shared ? 0 : c];
    const double gain = 1 / (range.highest / 2 - range.lowest / 2);
    half_lows_.push_back(range.lowest / 2);
    gains_.push_back(std::isfinite(gain) ? gain : 0);
  }
}

void UnitRange::convert(const Tile& tile, std::size_t first, std::size_t count,
                        std::span<float* const> planes) const {
  constexpr std::size_t buffer_size = 4 * max_channels;
  double buffer[buffer_size];
  const std::size_t channels = planes.size();
  for (std::size_t done = 0; done < count; done += buffer_size / channels) {
    const std::size_t size = std::min(buffer_size / channels, count - done);
    const double* values = as_doubles(tile, (first + done) * channels, size * channels, buffer);
    for (std::size_t c = 0; c < channels; ++c) {
      const double half_low = half_lows_[c];
      const double gain = gains_[c];
      float* out = planes[c] + done;
      for (std::size_t i = 0; i < size; ++i) {
        const double value = (values[i * channels + c] / 2 - half_low) * gain;
        out[i] = std::min<float>(highest_unit_value,
                                 std::max<float>(lowest_unit_value, static_cast<float>(value)));
      }
      if (tile.valid != nullptr)
        clear_left_out(tile.valid + first + done, size, out, sizeof(float));
    }
  }
}

}  // namespace isopleth
