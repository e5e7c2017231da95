#include <algorithm>

#include "filter/pixel_map.hpp"
#include "filter/tone.hpp"
#include "image/convert.hpp"
#include "image/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/tone_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

void level_values(const double* HWY_RESTRICT values, std::size_t count, double offset, double step,
                  std::uint8_t* HWY_RESTRICT levels) {
  for (std::size_t i = 0; i < count; ++i) {
    double level = (values[i] - offset) / step + 0.5;
    level = level > 0 ? level : 0;
    levels[i] = static_cast<std::uint8_t>(static_cast<int>(level < 255 ? level : 255));
  }
}

void piece_values(const double* HWY_RESTRICT values, std::size_t count,
                  std::span<const double> from, std::span<const double> to,
                  double* HWY_RESTRICT out) {
  namespace hn = hwy::HWY_NAMESPACE;
  for (std::size_t piece = 0; piece + 1 < from.size(); ++piece) {
    const double start = from[piece];
    const double base = to[piece];
    const double slope = (to[piece + 1] - base) / (from[piece + 1] - start);
    const auto map = [=](auto d, std::size_t i) HWY_ATTR {
      const auto value = hn::LoadU(d, values + i);
      auto mapped =
          hn::Add(hn::Set(d, base), hn::Mul(hn::Sub(value, hn::Set(d, start)), hn::Set(d, slope)));
      if (piece > 0)
        mapped = hn::IfThenElse(hn::Ge(value, hn::Set(d, start)), mapped, hn::LoadU(d, out + i));
      hn::StoreU(mapped, d, out + i);
    };
    const hn::ScalableTag<double> wide;
    std::size_t i = 0;
    for (; i + hn::Lanes(wide) <= count; i += hn::Lanes(wide)) map(wide, i);
    for (; i < count; ++i) map(hn::CappedTag<double, 1>(), i);
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

// Calls `function(values, count, first)` on all of the tile's values, a few at a time.
template <class Function>
void for_double_chunks(const Tile& tile, Function function) {
  constexpr std::size_t chunk = 1024;
  double buffer[chunk];
  const std::size_t total = tile.box.pixels() * tile.channels;
  for (std::size_t first = 0; first < total; first += chunk) {
    const std::size_t count = std::min(chunk, total - first);
    function(as_doubles(tile, first, count, buffer), count, first);
  }
}

template <class T>
void subtract_exactly(const Tile& tile, double offset, double* out) {
  __extension__ using Int128 = __int128;
  std::transform(tile.values<T>(), tile.values<T>() + tile.box.pixels() * tile.channels, out,
                 [whole = static_cast<Int128>(offset)](T value) {
                   return static_cast<double>(value - whole);
                 });
}

}  // namespace

SourcePtr subtract_offset(const SourcePtr& input, double offset) {
  const int channels = input->layout().channels;
  return map_pixels(input, PixelType::float64, channels, [offset](const Tile& tile, void* memory) {
    auto* out = static_cast<double*>(memory);
    if (tile.type == PixelType::int64) return subtract_exactly<std::int64_t>(tile, offset, out);
    if (tile.type == PixelType::uint64) return subtract_exactly<std::uint64_t>(tile, offset, out);
    for_double_chunks(tile, [&](const double* values, std::size_t count, std::size_t first) {
      for (std::size_t i = 0; i < count; ++i) out[first + i] = values[i] - offset;
    });
  });
}

SourcePtr to_levels(const SourcePtr& input, double offset, double step) {
  if (input->layout().type == PixelType::uint8 && offset == 0 && step == 1) return input;
  const int channels = input->layout().channels;
  return map_pixels(input, PixelType::uint8, channels, [=](const Tile& tile, void* out) {
    for_double_chunks(tile, [&](const double* values, std::size_t count, std::size_t first) {
      const auto convert = ISOPLETH_DISPATCH(level_values);
      convert(values, count, offset, step, static_cast<std::uint8_t*>(out) + first);
    });
  });
}

double follow_pieces(double value, std::span<const double> from, std::span<const double> to) {
  double mapped = value;
  ISOPLETH_DISPATCH(piece_values)(&value, 1, from, to, &mapped);
  return mapped;
}

SourcePtr map_pieces(const SourcePtr& input, const std::vector<double>& from,
                     const std::vector<double>& to) {
  const int channels = input->layout().channels;
  return map_pixels(input, PixelType::float64, channels, [=](const Tile& tile, void* out) {
    for_double_chunks(tile, [&](const double* values, std::size_t count, std::size_t first) {
      ISOPLETH_DISPATCH(piece_values)(values, count, from, to, static_cast<double*>(out) + first);
    });
  });
}

}  // namespace isopleth
#endif
