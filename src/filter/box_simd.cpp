#include <algorithm>
#include <cstring>

#include "filter/box.hpp"
#include "filter/window.hpp"
#include "image/simd.hpp"
#include "image/validity.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/box_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

// The quarter keeps each quotient further from a whole number than a float can err.
void divide_sums(const std::int32_t* HWY_RESTRICT sums, std::size_t count, int area,
                 std::uint8_t* HWY_RESTRICT means) {
  const float half = static_cast<float>(area) / 2 + 0.25F;
  const float inverse = 1 / static_cast<float>(area);
  for (std::size_t i = 0; i < count; ++i) {
    means[i] = static_cast<int>((static_cast<float>(sums[i]) + half) * inverse);
  }
}

void divide_masked_sums(const std::int32_t* HWY_RESTRICT sums,
                        const std::int32_t* HWY_RESTRICT missing, std::size_t count, int area,
                        std::uint8_t* HWY_RESTRICT means) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto counted = static_cast<float>(std::max(1, area - missing[i]));
    means[i] = static_cast<int>((static_cast<float>(sums[i]) + (counted / 2 + 0.25F)) / counted);
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

class BoxMeans : public TileSource {
 public:
  BoxMeans(const Layout& layout, SourcePtr input, int side)
      : TileSource(layout), input_(std::move(input)), side_(side) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Tile tile = input_->read(box.grown(side_ / 2, layout().shape), scratch);
    const Windows windows(box, tile.box, side_, Windows::Padding::zeros, scratch);
    auto* means = scratch.take<std::uint8_t>(box.pixels());
    const int area = side_ * side_;
    if (tile.valid == nullptr) {
      windows.sum(tile.values<std::uint8_t>(), [&](std::size_t first, const std::int32_t* sums) {
        ISOPLETH_DISPATCH(divide_sums)(sums, box.width, area, means + first);
      });
      return {box, PixelType::uint8, 1, means};
    }

    const std::size_t count = tile.box.pixels();
    auto* bytes = scratch.take<std::uint8_t>(count);
    auto* missing = scratch.take<std::int32_t>(box.pixels());
    std::transform(tile.valid, tile.valid + count, bytes, [](auto valid) { return valid == 0; });
    windows.sum(bytes, [&](std::size_t first, const std::int32_t* sums) {
      std::copy_n(sums, box.width, missing + first);
    });
    std::memcpy(bytes, tile.data, count);
    clear_left_out(tile.valid, count, bytes, 1);
    windows.sum(bytes, [&](std::size_t first, const std::int32_t* sums) {
      ISOPLETH_DISPATCH(divide_masked_sums)(sums, missing + first, box.width, area, means + first);
    });
    return {box, PixelType::uint8, 1, means, valid_within(tile, box, scratch)};
  }

 private:
  SourcePtr input_;
  int side_;
};

}  // namespace

SourcePtr box_filter(const SourcePtr& input, int side) {
  if (side == 1) return input;
  Layout layout = input->layout();
  layout.border += side / 2;
  return std::make_shared<BoxMeans>(layout, input, side);
}

}  // namespace isopleth
#endif
