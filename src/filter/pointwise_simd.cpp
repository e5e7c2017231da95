#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "filter/pointwise.hpp"
#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/pointwise_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Whole weights keep the sum exact, so that a half is rounded as a half.
constexpr std::uint32_t red_weight = 298936;
constexpr std::uint32_t green_weight = 587043;
constexpr std::uint32_t blue_weight = 114021;
constexpr std::uint32_t all_weights = red_weight + green_weight + blue_weight;

template <class T>
T store_gray(double value, bool round_floats) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(round_floats ? std::floor(value + 0.5) : value);
  } else if constexpr (sizeof(T) == 8) {
    constexpr T highest = std::numeric_limits<T>::max();
    return value >= static_cast<double>(highest) ? highest
                                                 : static_cast<T>(std::floor(value + 0.5));
  } else {
    return static_cast<T>(std::floor(value + 0.5));
  }
}

template <class T>
void gray_values(const T* HWY_RESTRICT in, std::size_t pixels, int channels, bool round_floats,
                 T* HWY_RESTRICT out) {
  if (channels != 3) {
    for (std::size_t i = 0; i < pixels; ++i) {
      double sum = 0;
      for (int c = 0; c < channels; ++c) sum += static_cast<double>(in[i * channels + c]);
      out[i] = store_gray<T>(sum / channels, round_floats);
    }
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    for (std::size_t i = 0; i < pixels; ++i) {
      const std::uint32_t sum =
          red_weight * in[3 * i] + green_weight * in[3 * i + 1] + blue_weight * in[3 * i + 2];
      out[i] = static_cast<T>((sum + all_weights / 2) / all_weights);
    }
  } else {
    for (std::size_t i = 0; i < pixels; ++i) {
      // Counted from green, so that three equal channels give that very value.
      const auto green = static_cast<double>(in[3 * i + 1]);
      const double rest = red_weight * (static_cast<double>(in[3 * i]) - green) +
                          blue_weight * (static_cast<double>(in[3 * i + 2]) - green);
      out[i] = store_gray<T>(green + rest / all_weights, round_floats);
    }
  }
}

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

class PixelMap : public TileSource {
 public:
  PixelMap(const Layout& layout, SourcePtr input, PixelFunction function)
      : TileSource(layout), input_(std::move(input)), function_(std::move(function)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Tile tile = input_->read(box, scratch);
    void* out = scratch.take_bytes(box.pixels() * layout().channels * size_of(layout().type));
    function_(tile, out);
    return {box, layout().type, layout().channels, out, tile.valid};
  }

 private:
  SourcePtr input_;
  PixelFunction function_;
};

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

SourcePtr map_pixels(SourcePtr input, PixelType type, int channels, PixelFunction function) {
  Layout layout = input->layout();
  layout.type = type;
  layout.channels = channels;
  return std::make_shared<PixelMap>(layout, std::move(input), std::move(function));
}

SourcePtr pick_channels(const SourcePtr& input, const std::vector<int>& channels) {
  const auto count = static_cast<int>(channels.size());
  return map_pixels(input, input->layout().type, count, [=](const Tile& tile, void* out) {
    const Shape row{.height = 1, .width = static_cast<std::int64_t>(tile.box.pixels())};
    const std::size_t size = size_of(tile.type);
    for (int c = 0; c < count; ++c) {
      copy_pixels(tile.values<std::byte>() + channels[c] * size,
                  Strides::dense(row, tile.channels, size), static_cast<std::byte*>(out) + c * size,
                  Strides::dense(row, count, size), row, 1, size);
    }
  });
}

SourcePtr to_gray(const SourcePtr& input, bool round_floats) {
  return map_pixels(input, input->layout().type, 1, [=](const Tile& tile, void* out) {
    visit_type(tile.type, [&]<class T>(T) {
      const auto convert = ISOPLETH_DISPATCH(gray_values<T>);
      convert(tile.values<T>(), tile.box.pixels(), tile.channels, round_floats,
              static_cast<T*>(out));
    });
  });
}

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
