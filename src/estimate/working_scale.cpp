#include "estimate/working_scale.hpp"

#include <cmath>

#include "filter/pointwise.hpp"
#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "summary/summary.hpp"

namespace isopleth {
namespace {

// Calls `map(value, channel)` for each value of an image.
template <class Out, class Map>
SourcePtr map_each_value(const SourcePtr& image, Map map) {
  const auto map_tile = [map](const Tile& tile, void* out) {
    const std::size_t channels = tile.channels;
    constexpr std::size_t chunk = 1024;
    std::vector<double> buffer(chunk * channels);
    for (std::size_t first = 0; first < tile.box.pixels(); first += chunk) {
      const std::size_t count = std::min(chunk, tile.box.pixels() - first) * channels;
      const double* values = as_doubles(tile, first * channels, count, buffer.data());
      Out* mapped = static_cast<Out*>(out) + first * channels;
      for (std::size_t c = 0; c < channels; ++c) {
        for (std::size_t i = c; i < count; i += channels)
          mapped[i] = static_cast<Out>(map(values[i], c));
      }
    }
  };
  return map_pixels(image, pixel_type_of<Out>(), image->layout().channels, map_tile);
}

class PlaneSource : public TileSource {
 public:
  PlaneSource(const Layout& layout, std::vector<Planes> frames)
      : TileSource(layout), frames_(std::move(frames)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Planes& planes = frames_[box.frame];
    const int channels = layout().channels;
    auto* values = scratch.take<float>(box.pixels() * channels);
    for (int c = 0; c < channels; ++c) copy_box(planes.channels[c], box, values + c, channels);
    if (planes.valid.empty()) return {box, PixelType::float32, channels, values};
    auto* valid = scratch.take<std::uint8_t>(box.pixels());
    copy_box(planes.valid, box, valid, 1);
    return {box, PixelType::float32, channels, values, valid};
  }

 private:
  template <class T>
  static void copy_box(const Grid<T>& grid, const Box& box, T* out, int channels) {
    const Shape shape{1, box.depth, box.height, box.width};
    copy_pixels(&grid.at(box.z, box.y, box.x), Strides::dense(grid.shape(), 1, sizeof(T)), out,
                Strides::dense(shape, channels, sizeof(T)), shape, 1, sizeof(T));
  }

  std::vector<Planes> frames_;
};

}  // namespace

WorkingScale::WorkingScale(const TileSource& image, const Execution& execution)
    : origins_(image.layout().channels),
      as_they_are_(is_small_integer(image.layout().type)),
      result_type_(as_they_are_ || image.layout().type == PixelType::float32 ? PixelType::float32
                                                                             : PixelType::float64) {
  constexpr double tail_share = 0.01;
  if (as_they_are_) return;
  Summary summary = summarize(image, {}, execution);
  if (summary.pixels == 0) return;
  const Points points = take_points(summary);
  double spread = 0;
  for (std::size_t c = 0; c < origins_.size(); ++c) {
    std::vector<std::pair<double, double>> ranked;
    for (std::size_t i = 0; i < points.size(); ++i)
      ranked.emplace_back(points[i][c], points.weights[i]);
    if (points.channels > 1) std::ranges::sort(ranked);
    Points channel;
    for (const auto& [value, weight] : ranked) {
      channel.values.push_back(value);
      channel.weights.push_back(weight);
    }
    const auto [lowest, low, high, highest] = tail_limits(channel, tail_share);
    // Floats lose nothing unless the values are far from 0.
    origins_[c] = std::clamp(0.0, low, high);
    spread = std::max(spread, high > low ? high / 2 - low / 2 : highest / 2 - lowest / 2);
  }
  if (std::isnormal(spread)) unit_ = std::ldexp(1, std::ilogb(spread));
}

std::vector<double> WorkingScale::zero() const {
  std::vector<double> zero;
  zero.reserve(origins_.size());
  for (const double origin : origins_) zero.push_back(-origin / unit_);
  return zero;
}

Planes WorkingScale::read(const SourcePtr& image, std::int64_t frame,
                          const Execution& execution) const {
  if (as_they_are_) return read_planes(*image, execution, frame);
  const auto map = [origins = origins_, scale = 1 / unit_](double value, std::size_t channel) {
    constexpr double furthest = 1e15;
    return std::min(furthest, std::max(-furthest, (value - origins[channel]) * scale));
  };
  return read_planes(*map_each_value<float>(image, map), execution, frame);
}

SourcePtr WorkingScale::image_of(std::vector<Planes> frames) const {
  Layout layout{frames[0].channels[0].shape(), PixelType::float32,
                static_cast<int>(origins_.size())};
  layout.shape.frames = std::ssize(frames);
  SourcePtr planes = std::make_shared<PlaneSource>(layout, std::move(frames));
  if (as_they_are_) return planes;
  const auto map = [scale = *this](double value, std::size_t c) {
    return scale.to_image(c, value);
  };
  return result_type_ == PixelType::float32 ? map_each_value<float>(planes, map)
                                            : map_each_value<double>(planes, map);
}

}  // namespace isopleth
