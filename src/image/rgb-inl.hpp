// Included once for each instruction set, hence the guard that toggles.
#if defined(ISOPLETH_RGB_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOPLETH_RGB_INL
#undef ISOPLETH_RGB_INL
#else
#define ISOPLETH_RGB_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Calls `take(d, i, red, green, blue)` with int32 vectors of the 8-bit RGB pixels from i on.
/// The compiler's own way to take three channels apart is four times as slow.
template <class Take>
HWY_INLINE void for_rgb_vectors(const std::uint8_t* rgb, std::size_t count, Take take) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::int32_t> d;
  const hn::Repartition<std::uint8_t, decltype(d)> bytes;
  // Each 16 bytes get their four pixels, and then one channel is spread over their lanes.
  alignas(64) constexpr std::int32_t words[] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
  alignas(16) constexpr std::int32_t red_bytes[] = {-0x7F7F8000, -0x7F7F7FFD, -0x7F7F7FFA,
                                                    -0x7F7F7FF7};
  const auto spread = hn::SetTableIndices(d, words);
  const auto red = hn::LoadDup128(d, red_bytes);
  // A load reaches a third further than its pixels. The next call's pixels arrive meanwhile.
  for (; 3 * i + hn::Lanes(bytes) <= 3 * count; i += hn::Lanes(d)) {
    __builtin_prefetch(rgb + 3 * (i + count));
    const auto pixels = hn::TableLookupLanes(hn::BitCast(d, hn::LoadU(bytes, rgb + 3 * i)), spread);
    const auto channel = [&](int c) HWY_ATTR {
      return hn::TableLookupBytesOr0(pixels, hn::Add(red, hn::Set(d, c)));
    };
    take(d, i, channel(0), channel(1), channel(2));
  }
#endif
  const hn::CappedTag<std::int32_t, 1> one;
  for (; i < count; ++i) {
    take(one, i, hn::Set(one, rgb[3 * i]), hn::Set(one, rgb[3 * i + 1]),
         hn::Set(one, rgb[3 * i + 2]));
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
