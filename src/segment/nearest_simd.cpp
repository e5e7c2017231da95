#include <algorithm>
#include <cfloat>
#include <cmath>

#include "cluster/clustering.hpp"
#include "image/pixel_type.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"
#include "segment/labelers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/nearest_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef ISOPLETH_NEAREST_SHARED
#define ISOPLETH_NEAREST_SHARED
namespace isopleth {
/// The classes in floats, counted from an origin among them.
struct FloatClasses {
  int k = 0;
  int channels = 0;
  std::vector<double> origin;
  std::vector<float> centers;
  std::vector<float> penalties;
  /// The nearest class is beyond doubt if the next is further than `relative` times it, plus
  /// `absolute`.
  float relative = 1;
  float absolute = 0;
};
}  // namespace isopleth
#endif

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Gives the pixels in doubt label 0, and returns whether there are any. Channels is 0 for any
// number.
template <int Channels, bool Penalized>
bool search_planes(const float* planes, const FloatClasses& classes, LabelChunk& chunk,
                   float* HWY_RESTRICT errors) {
  const hn::ScalableTag<float> d;
  // Scores are not negative, so their bits order them, and more of the processor's units compare
  // integers than floats. NaN comes last.
  const hn::RebindToUnsigned<decltype(d)> du;
  const hn::RebindToSigned<decltype(d)> di;
  using V = hn::Vec<decltype(d)>;
  using Bits = hn::Vec<decltype(du)>;
  // Two vectors at a time share each center's loads, and hide each other's latency.
  constexpr std::size_t group = 2;
  const std::size_t lanes = hn::Lanes(d);
  const int channels = Channels > 0 ? Channels : classes.channels;
  bool doubts = false;
  for (std::size_t i = 0; i < chunk.size; i += group * lanes) {
    Bits best[group];
    Bits second[group];
    V label[group];
    V error[group];
    for (std::size_t g = 0; g < group; ++g) {
      error[g] = hn::Set(d, FLT_MAX);
      best[g] = second[g] = hn::BitCast(du, error[g]);
      label[g] = hn::Zero(d);
    }
    const float* center = classes.centers.data();
    Bits own_label = hn::Zero(du);
    for (int j = 0; j < classes.k; ++j, center += channels) {
      own_label = hn::Add(own_label, hn::Set(du, 1));
      V distance[group];
      for (std::size_t g = 0; g < group; ++g) {
        const V gap = hn::Sub(hn::LoadU(d, planes + i + g * lanes), hn::Set(d, center[0]));
        distance[g] = hn::Mul(gap, gap);
      }
      for (int c = 1; c < channels; ++c) {
        for (std::size_t g = 0; g < group; ++g) {
          const V value = hn::LoadU(d, planes + c * chunk_plane_size + i + g * lanes);
          const V gap = hn::Sub(value, hn::Set(d, center[c]));
          distance[g] = hn::Add(distance[g], hn::Mul(gap, gap));
        }
      }
      for (std::size_t g = 0; g < group; ++g) {
        const Bits score = hn::BitCast(
            du, Penalized ? hn::Add(distance[g], hn::Set(d, classes.penalties[j])) : distance[g]);
        second[g] = hn::Min(second[g], hn::Max(best[g], score));
        best[g] = hn::Min(best[g], score);
        const auto nearest = hn::RebindMask(d, hn::Eq(score, best[g]));
        label[g] = hn::IfThenElse(nearest, hn::BitCast(d, own_label), label[g]);
        if (Penalized) error[g] = hn::IfThenElse(nearest, distance[g], error[g]);
      }
    }
    for (std::size_t g = 0; g < group; ++g) {
      const V least = hn::BitCast(d, best[g]);
      const V bound =
          hn::Add(hn::Mul(least, hn::Set(d, classes.relative)), hn::Set(d, classes.absolute));
      const auto sure = hn::Gt(hn::BitCast(d, second[g]), bound);
      doubts |= !hn::AllTrue(d, sure);
      hn::StoreU(hn::BitCast(di, hn::IfThenElseZero(sure, label[g])), di,
                 chunk.labels + i + g * lanes);
      hn::StoreU(Penalized ? error[g] : least, d, errors + i + g * lanes);
    }
  }
  return doubts;
}

bool search_chunk(const float* planes, const FloatClasses& classes, LabelChunk& chunk) {
  alignas(64) float errors[LabelChunk::capacity];
  const bool plain = classes.penalties.empty();
  const auto search = classes.channels == 3
                          ? (plain ? search_planes<3, false> : search_planes<3, true>)
                          : (plain ? search_planes<0, false> : search_planes<0, true>);
  const bool doubts = search(planes, classes, chunk, errors);
  for (std::size_t i = 0; i < chunk.size; ++i) chunk.errors[i] = errors[i];
  return doubts;
}

void drop_left_out_doubts(const std::uint8_t* HWY_RESTRICT valid, std::size_t count,
                          std::int32_t* HWY_RESTRICT labels) {
  for (std::size_t i = 0; i < count; ++i) labels[i] |= valid[i] == 0 ? 1 : 0;
}

std::size_t next_doubt(const LabelChunk& chunk, std::size_t from) {
  const hn::ScalableTag<std::int32_t> d;
  for (; from + hn::Lanes(d) <= chunk.size; from += hn::Lanes(d)) {
    if (!hn::AllFalse(d, hn::Eq(hn::LoadU(d, chunk.labels + from), hn::Zero(d)))) break;
  }
  while (from < chunk.size && chunk.labels[from] != 0) ++from;
  return from;
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

FloatClasses in_floats(const Model::Classes& classes, PixelType type) {
  const std::vector<double>& middle = classes.centers[classes.centers.size() / 2];
  FloatClasses floats{static_cast<int>(classes.centers.size()), static_cast<int>(middle.size()),
                      middle};
  for (double& value : floats.origin) {
    if (is_small_integer(type)) value = std::round(std::clamp(value, -65536.0, 65536.0));
    if (type == PixelType::float32)
      value = static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX));
  }
  double reach = 0;
  for (const std::vector<double>& center : classes.centers) {
    for (std::size_t c = 0; c < center.size(); ++c) {
      floats.centers.push_back(static_cast<float>(center[c] - floats.origin[c]));
    }
    reach = std::max(reach, squared_gap(center, floats.origin));
  }
  const double lowest_penalty = classes.penalties.empty() ? 0 : std::ranges::min(classes.penalties);
  for (const double penalty : classes.penalties) {
    floats.penalties.push_back(static_cast<float>(penalty - lowest_penalty));
  }
  // Rounding moves a pixel and a center by at most E = 2^-23 sqrt(reach) in all, which changes a
  // squared distance D by under 2^-15 D + 2^15 E^2. The sum's own rounding adds under 2^-15 D.
  floats.relative = 1 + 0x1p-12F;
  floats.absolute = static_cast<float>(0x1p-29 * reach) + 0x1p10F * FLT_MIN;
  return floats;
}

}  // namespace

Labeler nearest_labeler(const Model::Classes& classes, PixelType type) {
  return
      [classes, floats = in_floats(classes, type)](const Tile& tile, void* labels, Tally* tally) {
        const std::size_t channels = tile.channels;
        std::vector<float> memory(channels * chunk_plane_size + 16);
        float* planes =
            memory.data() + (-reinterpret_cast<std::uintptr_t>(memory.data()) % 64) / sizeof(float);
        std::vector<double> pixel(channels);
        LabelChunk chunk;
        for (; chunk.first < tile.box.pixels(); chunk.first += LabelChunk::capacity) {
          chunk.size = std::min(LabelChunk::capacity, tile.box.pixels() - chunk.first);
          as_float_planes(tile, chunk.first, chunk.size, floats.origin.data(), planes,
                          chunk_plane_size);
          if (ISOPLETH_DISPATCH(search_chunk)(planes, floats, chunk)) {
            if (tile.valid != nullptr) {
              ISOPLETH_DISPATCH(drop_left_out_doubts)
              (tile.valid + chunk.first, chunk.size, chunk.labels);
            }
            const auto next = ISOPLETH_DISPATCH(next_doubt);
            for (std::size_t i = next(chunk, 0); i < chunk.size; i = next(chunk, i + 1)) {
              const double* values =
                  as_doubles(tile, (chunk.first + i) * channels, channels, pixel.data());
              const NearestClass nearest = nearest_class(classes, {values, channels});
              chunk.labels[i] = static_cast<std::int32_t>(nearest.index + 1);
              chunk.errors[i] = nearest.squared_distance;
            }
          }
          store_chunk(chunk, tile.valid, floats.k, labels, tally);
        }
      };
}

}  // namespace isopleth
#endif
