#include <algorithm>
#include <cmath>

#include "filter/window.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"
#include "segment/smoothing.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/smoothing_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

// Takes the squared, scaled differences from the pixels `offset` further on off `room`.
HWY_INLINE void use_up_room(const float* HWY_RESTRICT values, std::int64_t offset, float scale,
                            std::int64_t count, bool first, float* HWY_RESTRICT room) {
  for (std::int64_t i = 0; i < count; ++i) {
    const float difference = (values[i + offset] - values[i]) * scale;
    room[i] = (first ? 1 : room[i]) - difference * difference;
  }
}

// For `count` pixels from `pixel` on, the weights of their neighbors `offset` further on.
HWY_INLINE void weigh_neighbors(const FloatTile& tile, std::int64_t pixel, std::int64_t offset,
                                std::int64_t count, float nearness, float* HWY_RESTRICT room,
                                float* HWY_RESTRICT weights) {
  for (std::size_t c = 0; c < tile.channels; ++c) {
    const std::size_t first = c * tile.shape.pixels() + pixel;
    use_up_room(tile.values + first, offset, tile.value_scales[c], count, c == 0, weights);
    use_up_room(tile.guide + first, offset, tile.guide_scales[c], count, c == 0, room);
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const float alike = room[i] > 0 ? room[i] : 0;
    weights[i] = nearness * (weights[i] > 0 ? weights[i] : 0) * (alike * alike);
  }
  if (tile.valid == nullptr) return;
  const std::uint8_t* HWY_RESTRICT valid = tile.valid + pixel + offset;
  for (std::int64_t i = 0; i < count; ++i) weights[i] *= static_cast<float>(valid[i] != 0);
}

// The pixels of a row from `begin` to `end`; `out` holds zeros there. `scratch` has three rows.
void average_alike_in_row(const FloatTile& tile, const Stencil& stencil, std::int64_t row,
                          std::int64_t begin, std::int64_t end, float* scratch, float* out) {
  const Shape shape = tile.shape;
  float* HWY_RESTRICT totals = scratch;
  float* HWY_RESTRICT weights = scratch + shape.width;
  std::fill(totals + begin, totals + end, own_pixel_weight);
  for (std::size_t n = 0; n < stencil.offsets.size(); ++n) {
    const auto [z, y, x] = stencil.offsets[n];
    if (!lies_in(shape, row / shape.height + z, row % shape.height + y, 0)) continue;
    const std::int64_t first = std::max(begin, -x);
    const std::int64_t count = std::min(end, shape.width - x) - first;
    if (count <= 0) continue;
    const std::int64_t pixel = row * shape.width + first;
    const std::int64_t offset = (z * shape.height + y) * shape.width + x;
    weigh_neighbors(tile, pixel, offset, count, stencil.weights[n], scratch + 2 * shape.width,
                    weights);
    for (std::int64_t i = 0; i < count; ++i) totals[first + i] += weights[i];
    for (std::size_t c = 0; c < tile.channels; ++c) {
      const float* HWY_RESTRICT own = tile.values + c * shape.pixels() + pixel;
      float* HWY_RESTRICT pulls = out + c * shape.pixels() + pixel;
      for (std::int64_t i = 0; i < count; ++i) pulls[i] += weights[i] * (own[i + offset] - own[i]);
    }
  }
  for (std::size_t c = 0; c < tile.channels; ++c) {
    const float* HWY_RESTRICT own = tile.values + c * shape.pixels() + row * shape.width;
    float* HWY_RESTRICT means = out + c * shape.pixels() + row * shape.width;
    for (std::int64_t x = begin; x < end; ++x) means[x] = own[x] + means[x] / totals[x];
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

// In noise sigmas, for one channel. The guide is blurred, so it shows fainter edges.
constexpr double value_range = 10;
constexpr double guide_range = 2;
// Passes for each unit of noise variance over signal variance.
constexpr double passes_per_noise = 6;
constexpr double most_denoising_passes = 6;

// The first makes the guide.
int denoising_passes(const Noise& noise) {
  const double wanted = passes_per_noise * noise.share / (1 - noise.share);
  return noise.clean() ? 0
                       : 1 + static_cast<int>(std::ceil(std::min(wanted, most_denoising_passes)));
}

// Noise alone puts pixels further apart the more channels they have.
std::vector<float> inverse_ranges(const Noise& noise, double sigmas) {
  constexpr double growth_per_channel = 0.15;
  const double range = sigmas * std::sqrt(1 + growth_per_channel * (noise.sigmas.size() - 1));
  std::vector<float> inverses;
  inverses.reserve(noise.sigmas.size());
  for (const double sigma : noise.sigmas)
    inverses.push_back(sigma > 0 ? static_cast<float>(std::min(1e15, noise.unit / (range * sigma)))
                                 : 0);
  return inverses;
}

// Pixels that are left out become 0.
float* safe_planes(const Tile& tile, const Noise& noise, Scratch& scratch) {
  constexpr double furthest = 1e15;
  const std::size_t pixels = tile.box.pixels();
  const std::size_t width = tile.box.width;
  const std::size_t channels = tile.channels;
  auto* planes = scratch.take<float>(pixels * channels);
  auto* buffer = scratch.take<double>(width * channels);
  const double scale = 1 / noise.unit;
  for (std::size_t first = 0; first < pixels; first += width) {
    const double* values = as_doubles(tile, first * channels, width * channels, buffer);
    for (std::size_t c = 0; c < channels; ++c) {
      float* row = planes + c * pixels + first;
      const double origin = noise.origins[c];
      for (std::size_t x = 0; x < width; ++x)
        row[x] = static_cast<float>(
            std::min(furthest, std::max(-furthest, (values[x * channels + c] - origin) * scale)));
    }
  }
  for (std::size_t c = 0; c < channels; ++c)
    clear_left_out(tile.valid, pixels, planes + c * pixels, sizeof(float));
  return planes;
}

template <class T>
class Denoised : public TileSource {
 public:
  Denoised(const Layout& layout, SourcePtr input, std::vector<Noise> noise, const PerAxis& spacing)
      : TileSource(layout), input_(std::move(input)), noise_(std::move(noise)), spacing_(spacing) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Noise& noise = noise_[box.frame];
    const Stencil stencil(layout().shape, spacing_, noise.lag);
    const Tile tile =
        input_->read(grown(box, stencil.reach(denoising_passes(noise)), layout().shape), scratch);
    const std::size_t channels = tile.channels;
    auto* out = scratch.take<T>(box.pixels() * channels);
    if (noise.clean()) {
      const std::size_t count = box.pixels() * channels;
      std::copy_n(as_doubles(tile, 0, count, scratch.take<double>(count)), count, out);
      return {box, layout().type, tile.channels, out, tile.valid};
    }
    const float* planes = filter(tile, box, noise, stencil, scratch);
    for (std::int64_t row = 0; row < box.depth * box.height; ++row) {
      const std::size_t first =
          tile.box.index(box.z + row / box.height, box.y + row % box.height, box.x);
      for (std::size_t c = 0; c < channels; ++c) {
        const float* values = planes + c * tile.box.pixels() + first;
        T* own = out + row * box.width * channels + c;
        for (std::int64_t x = 0; x < box.width; ++x)
          own[x * channels] = static_cast<T>(noise.origins[c] + values[x] * noise.unit);
      }
    }
    return {box, layout().type, tile.channels, out, valid_within(tile, box, scratch)};
  }

 private:
  static const float* filter(const Tile& tile, Box box, const Noise& noise, const Stencil& stencil,
                             Scratch& scratch) {
    const std::size_t channels = tile.channels;
    float* values = safe_planes(tile, noise, scratch);
    auto* guide = scratch.take<float>(tile.box.pixels() * channels);
    auto* means = scratch.take<float>(tile.box.pixels() * channels);
    FloatTile planes{tile.box.shape(),
                     channels,
                     values,
                     tile.valid,
                     values,
                     inverse_ranges(noise, value_range),
                     std::vector<float>(channels)};
    box.z -= tile.box.z;
    box.y -= tile.box.y;
    box.x -= tile.box.x;
    // Each pass covers only what the later ones will read.
    int left = denoising_passes(noise) - 1;
    average_alike(planes, stencil, grown(box, stencil.reach(left), planes.shape), guide);
    planes.guide = guide;
    planes.guide_scales = inverse_ranges(noise, guide_range);
    while (left-- > 0) {
      average_alike(planes, stencil, grown(box, stencil.reach(left), planes.shape), means);
      std::swap(values, means);
      planes.values = planes.guide = values;
    }
    return values;
  }

  SourcePtr input_;
  std::vector<Noise> noise_;
  PerAxis spacing_;
};

}  // namespace

Stencil::Stencil(const Shape& shape, const PerAxis& spacing, std::int64_t lag) {
  constexpr double least_weight = 0.1;
  const Position lengths{shape.depth, shape.height, shape.width};
  double finest = HUGE_VAL;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (lengths[axis] > 1) finest = std::min(finest, spacing[axis]);
  }
  const double radius = finest * static_cast<double>(lag);
  Position steps{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    steps[axis] =
        lengths[axis] > 1 ? std::max<std::int64_t>(1, std::lround(radius / spacing[axis])) : 1;

  for (int place = 0; place < 27; ++place) {
    const Position offset{(place / 9 - 1) * steps[0], (place / 3 % 3 - 1) * steps[1],
                          (place % 3 - 1) * steps[2]};
    const auto zeros = std::ranges::count(offset, 0);
    if (zeros == 0 || zeros == 3) continue;
    if (!lies_in(shape, std::abs(offset[0]), std::abs(offset[1]), std::abs(offset[2]))) continue;
    double squared = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double distance = static_cast<double>(offset[axis]) * spacing[axis] / radius;
      squared += distance * distance;
    }
    if (1 / squared < least_weight) continue;
    offsets.push_back(offset);
    weights.push_back(static_cast<float>(1 / squared));
  }
}

Position Stencil::reach(std::int64_t passes) const {
  Position reach = reach_of(offsets);
  for (std::int64_t& length : reach) length *= passes;
  return reach;
}

Layout in_blocks(Layout layout, const Position& border) {
  // With its border, and at some 25 bytes for each.
  constexpr double most_values = 1 << 20;
  constexpr std::int64_t usual_side = 256;
  const Position lengths{layout.shape.depth, layout.shape.height, layout.shape.width};
  const std::int64_t widest = std::max<std::int64_t>(1, std::ranges::max(border));
  const auto length_along = [&](std::size_t axis, std::int64_t side) {
    if (axis == 0 && border[0] == 0) side = 1;
    return std::max<std::int64_t>(
        1, divide_up(lengths[axis], std::max<std::int64_t>(1, divide_up(lengths[axis], side))));
  };
  const auto values = [&](std::int64_t side) {
    double product = layout.channels;
    for (std::size_t axis = 0; axis < 3; ++axis)
      product *= std::min(lengths[axis], length_along(axis, side) + 2 * border[axis]);
    return product;
  };
  std::int64_t side = std::max(usual_side, 16 * widest);
  while (side > widest && values(side) > most_values) --side;
  layout.grain = {1, length_along(0, side), length_along(1, side), length_along(2, side)};
  return layout;
}

void average_alike(const FloatTile& tile, const Stencil& stencil, const Box& part, float* means) {
  const std::int64_t width = tile.shape.width;
  std::vector<float> scratch(3 * width);
  for (std::int64_t i = 0; i < part.depth * part.height; ++i) {
    const std::int64_t row =
        (part.z + i / part.height) * tile.shape.height + part.y + i % part.height;
    for (std::size_t c = 0; c < tile.channels; ++c)
      std::fill_n(means + c * tile.shape.pixels() + row * width, width, 0.0F);
    std::int64_t begin = part.x;
    std::int64_t end = part.x + part.width;
    if (tile.valid != nullptr) {
      const std::string_view valid(reinterpret_cast<const char*>(tile.valid + row * width), end);
      begin = static_cast<std::int64_t>(valid.find_first_not_of('\0', begin));
      if (begin < 0) continue;
      end = static_cast<std::int64_t>(valid.find_last_not_of('\0')) + 1;
    }
    ISOPLETH_DISPATCH(average_alike_in_row)(tile, stencil, row, begin, end, scratch.data(), means);
  }
}

Position denoising_border(const Noise& noise, const Shape& shape, const PerAxis& spacing) {
  return Stencil(shape, spacing, noise.lag).reach(denoising_passes(noise));
}

SourcePtr denoise(const SourcePtr& image, std::vector<Noise> noise, const PerAxis& spacing,
                  PixelType type) {
  std::vector<Position> borders;
  borders.reserve(noise.size());
  for (const Noise& frame : noise)
    borders.push_back(denoising_border(frame, image->layout().shape, spacing));
  Layout layout = in_blocks(image->layout(), reach_of(borders));
  layout.type = type;
  if (type == PixelType::float32)
    return std::make_shared<Denoised<float>>(layout, image, std::move(noise), spacing);
  return std::make_shared<Denoised<double>>(layout, image, std::move(noise), spacing);
}

}  // namespace isopleth
#endif
