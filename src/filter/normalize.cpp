#include <algorithm>
#include <cfloat>
#include <cmath>

#include "filter/pointwise.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"

namespace isopleth {
namespace {

/// Calls `visit(index, values)` for each pixel.
void for_each_pixel_as_doubles(const Tile& tile, auto visit) {
  const std::size_t channels = tile.channels;
  const std::size_t chunk = divide_up(std::size_t{1024}, channels);
  std::vector<double> buffer(chunk * channels);
  for (std::size_t first = 0; first < tile.box.pixels(); first += chunk) {
    const std::size_t count = std::min(chunk, tile.box.pixels() - first);
    const double* values = as_doubles(tile, first * channels, count * channels, buffer.data());
    for (std::size_t i = 0; i < count; ++i)
      visit(first + i, std::span(values + i * channels, channels));
  }
}

class WithinRange : public TileSource {
 public:
  WithinRange(SourcePtr input, double lowest, double highest)
      : TileSource(input->layout()), input_(std::move(input)), lowest_(lowest), highest_(highest) {
    // A pixel of 0.1f lies above 0.1, but is meant by it.
    if (layout().type != PixelType::float32) return;
    for (double* bound : {&lowest_, &highest_}) {
      if (std::abs(*bound) < FLT_MAX) *bound = static_cast<float>(*bound);
    }
  }

  Tile read(const Box& box, Scratch& scratch) const override {
    Tile tile = input_->read(box, scratch);
    auto* valid = scratch.take<std::uint8_t>(box.pixels());
    for_each_pixel_as_doubles(tile, [&](std::size_t i, std::span<const double> pixel) {
      bool counts = tile.valid == nullptr || tile.valid[i] != 0;
      for (const double value : pixel) counts &= value >= lowest_ && value <= highest_;
      valid[i] = counts;
    });
    tile.valid = valid;
    return tile;
  }

 private:
  SourcePtr input_;
  double lowest_;
  double highest_;
};

template <class Float>
PixelFunction z_scoring(const std::vector<double>& means, const std::vector<double>& deviations) {
  // Repeated for many pixels, so that one loop of vectors serves any number of channels.
  constexpr std::size_t least_values = 1024;
  std::vector<double> middles;
  std::vector<double> units;
  while (middles.size() < least_values) {
    middles.insert(middles.end(), means.begin(), means.end());
    units.insert(units.end(), deviations.begin(), deviations.end());
  }
  return [middles, units](const Tile& tile, void* out) {
    std::vector<double> buffer(middles.size());
    const std::size_t size = tile.box.pixels() * tile.channels;
    for (std::size_t first = 0; first < size; first += buffer.size()) {
      const std::size_t count = std::min(buffer.size(), size - first);
      const double* values = as_doubles(tile, first, count, buffer.data());
      Float* scores = static_cast<Float*>(out) + first;
      for (std::size_t i = 0; i < count; ++i) {
        const double score = (values[i] - middles[i]) / units[i];
        scores[i] = static_cast<Float>(std::clamp<double>(score, -FLT_MAX, FLT_MAX));
      }
    }
  };
}

}  // namespace

SourcePtr keep_range(const SourcePtr& input, double lowest, double highest) {
  return std::make_shared<WithinRange>(input, lowest, highest);
}

SourcePtr to_z_scores(const SourcePtr& input, const std::vector<double>& means,
                      const std::vector<double>& deviations) {
  const Layout& layout = input->layout();
  if (is_small_integer(layout.type))
    return map_pixels(input, PixelType::float32, layout.channels,
                      z_scoring<float>(means, deviations));
  return map_pixels(input, PixelType::float64, layout.channels,
                    z_scoring<double>(means, deviations));
}

SourcePtr to_unit_length(const SourcePtr& input) {
  const auto divide = [](const Tile& tile, void* out) {
    for_each_pixel_as_doubles(tile, [&](std::size_t i, std::span<const double> pixel) {
      // Squares of the values themselves could overflow.
      double greatest = DBL_MIN;
      for (const double value : pixel) greatest = std::max(greatest, std::abs(value));
      const double unit = 1 / greatest;
      double sum = 0;
      for (const double value : pixel) sum += (value * unit) * (value * unit);
      const double factor = sum > 0 ? 1 / std::sqrt(sum) : 0;
      for (std::size_t c = 0; c < pixel.size(); ++c)
        static_cast<float*>(out)[i * pixel.size() + c] =
            static_cast<float>(pixel[c] * unit * factor);
    });
  };
  return map_pixels(input, PixelType::float32, input->layout().channels, divide);
}

}  // namespace isopleth
