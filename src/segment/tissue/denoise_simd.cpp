#include <algorithm>

#include "image/simd.hpp"
#include "segment/tissue/denoise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/tissue/denoise_simd.cpp"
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
HWY_INLINE void weigh_neighbors(const Planes& values, const Grid<float>* guide,
                                const Likeness& likeness, std::int64_t pixel, std::int64_t offset,
                                std::int64_t count, float nearness, float* HWY_RESTRICT room,
                                float* HWY_RESTRICT weights) {
  for (std::size_t c = 0; c < values.channels.size(); ++c) {
    use_up_room(&values.channels[c][pixel], offset, likeness.of_values[c], count, c == 0, weights);
    use_up_room(&guide[c][pixel], offset, likeness.of_guide[c], count, c == 0, room);
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const float alike = room[i] > 0 ? room[i] : 0;
    weights[i] = nearness * (weights[i] > 0 ? weights[i] : 0) * (alike * alike);
  }
  if (values.valid.empty()) return;
  const std::uint8_t* HWY_RESTRICT valid = &values.valid[pixel + offset];
  for (std::int64_t i = 0; i < count; ++i) weights[i] *= static_cast<float>(valid[i]);
}

// The pixels of a row from `begin` to `end`; `out` holds zeros there. `scratch` has three rows.
void average_alike_in_row(const Planes& values, const Grid<float>* guide, const Likeness& likeness,
                          std::span<const Neighbor> stencil, std::int64_t row, std::int64_t begin,
                          std::int64_t end, float* scratch, Grid<float>* out) {
  const Shape shape = out->shape();
  float* HWY_RESTRICT totals = scratch;
  float* HWY_RESTRICT weights = scratch + shape.width;
  std::fill(totals + begin, totals + end, own_pixel_weight);
  for (const Neighbor& to : stencil) {
    if (!lies_in(shape, row / shape.height + to.z, row % shape.height + to.y, 0)) continue;
    const std::int64_t first = std::max(begin, -to.x);
    const std::int64_t count = std::min(end, shape.width - to.x) - first;
    if (count <= 0) continue;
    const std::int64_t pixel = row * shape.width + first;
    const std::int64_t offset = (to.z * shape.height + to.y) * shape.width + to.x;
    weigh_neighbors(values, guide, likeness, pixel, offset, count, to.weight,
                    scratch + 2 * shape.width, weights);
    for (std::int64_t i = 0; i < count; ++i) totals[first + i] += weights[i];
    for (std::size_t c = 0; c < values.channels.size(); ++c) {
      const float* HWY_RESTRICT own = &values.channels[c][pixel];
      float* HWY_RESTRICT pulls = &out[c][pixel];
      for (std::int64_t i = 0; i < count; ++i) pulls[i] += weights[i] * (own[i + offset] - own[i]);
    }
  }
  for (std::size_t c = 0; c < values.channels.size(); ++c) {
    const float* HWY_RESTRICT own = values.channels[c].row(row);
    float* HWY_RESTRICT means = out[c].row(row);
    for (std::int64_t x = begin; x < end; ++x) means[x] = own[x] + means[x] / totals[x];
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

std::vector<Grid<float>> average_alike(const Planes& values, std::span<const Grid<float>> guide,
                                       const Likeness& likeness, std::span<const Neighbor> stencil,
                                       const Execution& execution) {
  std::vector<Grid<float>> means;
  means.reserve(values.channels.size());
  for (const Grid<float>& channel : values.channels) means.emplace_back(channel.shape());
  const std::int64_t width = means[0].width();
  for_ranges(means[0].rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    std::vector<float> scratch(3 * width);
    for (std::int64_t row = first; row < last; ++row) {
      for (Grid<float>& channel : means) std::fill_n(channel.row(row), width, 0.0F);
      std::int64_t begin = 0;
      std::int64_t end = width;
      if (!values.valid.empty()) {
        const std::string_view valid(reinterpret_cast<const char*>(values.valid.row(row)), width);
        begin = static_cast<std::int64_t>(valid.find('\1'));
        if (begin < 0) continue;
        end = static_cast<std::int64_t>(valid.rfind('\1')) + 1;
      }
      ISOPLETH_DISPATCH(average_alike_in_row)
      (values, guide.data(), likeness, stencil, row, begin, end, scratch.data(), means.data());
    }
  });
  return means;
}

}  // namespace isopleth
#endif
