#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "image/convert.hpp"
#include "image/simd.hpp"
#include "image/validity.hpp"
#include "segment/thresholds.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/thresholds_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef ISOPLETH_THRESHOLDS_SHARED
#define ISOPLETH_THRESHOLDS_SHARED
namespace isopleth {
struct FloatClass {
  /// The highest float of the class below.
  float above;
  /// The center is the sum of these two.
  float center;
  float rest;
};
using FloatThresholds = std::vector<FloatClass>;
}  // namespace isopleth
#endif

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Levels are compared as signed numbers, which every target can do; `flip` makes them so.
// Returns how many pixels it labeled: none if a table would be faster.
template <class Level>
std::size_t compare_levels(const Level* values, std::size_t count, Level flip,
                           std::span<const Level> limits, int lowest_label, std::uint8_t* labels) {
  const hn::ScalableTag<Level> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  const std::size_t lanes = hn::Lanes(d);
  if (limits.size() >= lanes || lanes == 1) return 0;
  const auto store = [&](auto label, std::size_t place) HWY_ATTR {
    if constexpr (sizeof(Level) == 1) {
      hn::StoreU(hn::BitCast(bytes, label), bytes, labels + place);
    } else {
      hn::StoreU(hn::DemoteTo(bytes, label), bytes, labels + place);
    }
  };
  std::size_t i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    const auto first = hn::Xor(hn::LoadU(d, values + i), hn::Set(d, flip));
    const auto second = hn::Xor(hn::LoadU(d, values + i + lanes), hn::Set(d, flip));
    auto first_label = hn::Set(d, static_cast<Level>(lowest_label));
    auto second_label = first_label;
    for (const Level level : limits) {
      const auto limit = hn::Set(d, level);
      first_label = hn::Sub(first_label, hn::VecFromMask(d, hn::Gt(first, limit)));
      second_label = hn::Sub(second_label, hn::VecFromMask(d, hn::Gt(second, limit)));
    }
    store(first_label, i);
    store(second_label, i + lanes);
  }
  return i;
}

// Returns how many pixels it labeled: none if a binary search would be faster.
std::size_t compare_values(const double* values, std::span<const double> thresholds,
                           const double* centers, LabelChunk& chunk) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<std::int32_t, decltype(d)> labels;
  const std::size_t lanes = hn::Lanes(d);
  if (thresholds.size() > 6 * lanes) return 0;
  const auto one = hn::Set(d, 1.0);
  const std::size_t count = chunk.size;
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto value = hn::LoadU(d, values + i);
    auto label = one;
    auto center = hn::Set(d, centers[0]);
    for (std::size_t j = 0; j < thresholds.size(); ++j) {
      const auto above = hn::Gt(value, hn::Set(d, thresholds[j]));
      label = hn::IfThenElse(above, hn::Add(label, one), label);
      center = hn::IfThenElse(above, hn::Set(d, centers[j + 1]), center);
    }
    const auto error = hn::Sub(value, center);
    const auto finite = hn::IsFinite(value);
    hn::StoreU(hn::DemoteTo(labels, hn::IfThenElseZero(finite, label)), labels, chunk.labels + i);
    hn::StoreU(hn::IfThenElseZero(finite, hn::Mul(error, error)), d, chunk.errors + i);
  }
  return i;
}

// The same for floats, twice as many at a time.
template <std::size_t Vectors, class D>
HWY_INLINE void compare_float_vectors(D d, const float* values, std::span<const FloatClass> classes,
                                      std::int32_t* labels, float* gaps) {
  const hn::RebindToSigned<D> di;
  hn::Vec<D> value[Vectors];
  hn::Vec<D> label[Vectors];
  hn::Vec<D> center[Vectors];
  hn::Vec<D> rest[Vectors];
  for (std::size_t v = 0; v < Vectors; ++v) {
    __builtin_prefetch(values + v * hn::Lanes(d) + LabelChunk::capacity);
    value[v] = hn::LoadU(d, values + v * hn::Lanes(d));
    label[v] = hn::BitCast(d, hn::Set(di, 1));
    center[v] = hn::Set(d, classes[0].center);
    rest[v] = hn::Set(d, classes[0].rest);
  }
  for (std::size_t j = 1; j < classes.size(); ++j) {
    for (std::size_t v = 0; v < Vectors; ++v) {
      const auto above = hn::Gt(value[v], hn::Set(d, classes[j].above));
      label[v] =
          hn::IfThenElse(above, hn::BitCast(d, hn::Set(di, static_cast<int>(j + 1))), label[v]);
      center[v] = hn::IfThenElse(above, hn::Set(d, classes[j].center), center[v]);
      rest[v] = hn::IfThenElse(above, hn::Set(d, classes[j].rest), rest[v]);
    }
  }
  for (std::size_t v = 0; v < Vectors; ++v) {
    const auto finite = hn::IsFinite(value[v]);
    hn::StoreU(hn::BitCast(di, hn::IfThenElseZero(finite, label[v])), di,
               labels + v * hn::Lanes(d));
    hn::StoreU(hn::IfThenElseZero(finite, hn::Sub(hn::Sub(value[v], center[v]), rest[v])), d,
               gaps + v * hn::Lanes(d));
  }
}

void compare_floats(const float* values, std::span<const FloatClass> classes, LabelChunk& chunk) {
  const hn::ScalableTag<float> wide;
  constexpr std::size_t vectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;
  const std::size_t count = chunk.size;
  alignas(64) float gaps[LabelChunk::capacity];
  std::size_t i = 0;
  for (; i + vectors * hn::Lanes(wide) <= count; i += vectors * hn::Lanes(wide)) {
    compare_float_vectors<vectors>(wide, values + i, classes, chunk.labels + i, gaps + i);
  }
  for (; i < count; ++i)
    compare_float_vectors<1>(hn::CappedTag<float, 1>(), values + i, classes, chunk.labels + i,
                             gaps + i);
  for (i = 0; i < count; ++i) chunk.errors[i] = double{gaps[i]} * gaps[i];
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

// `Level` is the signed type of the pixels' size.
template <class Level, class Label>
Labeler labeler_of_levels(const std::vector<double>& thresholds, bool is_signed) {
  constexpr int highest = (1 << (8 * sizeof(Level) - 1)) - 1;
  constexpr int lowest = -highest - 1;
  int lowest_label = 1;
  std::vector<Level> limits;
  auto table = std::make_shared<std::vector<Label>>();
  table->reserve(highest - lowest + 1);
  for (const double threshold : thresholds) {
    const double limit = std::floor(threshold) + (is_signed ? 0 : lowest);
    if (limit < lowest) {
      ++lowest_label;
    } else if (limit < highest) {
      table->resize(static_cast<std::size_t>(limit - lowest + 1), lowest_label + limits.size());
      limits.push_back(static_cast<Level>(limit));
    }
  }
  table->resize(highest - lowest + 1, lowest_label + limits.size());

  const auto flip = static_cast<Level>(is_signed ? 0 : lowest);
  return [=](const Tile& tile, void* memory, Tally*) {
    const Level* values = tile.values<Level>();
    const std::size_t count = tile.box.pixels();
    auto* labels = static_cast<Label*>(memory);
    std::size_t done = 0;
    if constexpr (sizeof(Label) == 1) {
      done = ISOPLETH_DISPATCH(compare_levels<Level>)(values, count, flip, limits, lowest_label,
                                                      labels);
    }
    const Label* by_level = table->data() - lowest;
    std::transform(values + done, values + count, labels + done,
                   [by_level, flip](Level value) { return by_level[value ^ flip]; });
    clear_left_out(tile.valid, count, labels, sizeof(Label));
  };
}

// Nothing for many classes, or if a distance from a center could overflow or vanish as a float.
FloatThresholds thresholds_in_floats(const Model::Classes& classes) {
  constexpr std::size_t most_compared = 64;
  const auto is_usual = [](double value) {
    return value == 0 || (std::abs(value) < 1e30 && std::abs(value) > 1e-25);
  };
  FloatThresholds floats;
  for (std::size_t j = 0; j < classes.centers.size(); ++j) {
    const double center = classes.centers[j][0];
    const double threshold = j > 0 ? classes.thresholds[j - 1] : 0;
    if (j == most_compared || !is_usual(center) || !is_usual(threshold)) return {};
    auto above = static_cast<float>(threshold);
    if (above > threshold) above = std::nextafter(above, -HUGE_VALF);
    const auto rounded = static_cast<float>(center);
    floats.push_back({above, rounded, static_cast<float>(center - rounded)});
  }
  return floats;
}

}  // namespace

Labeler level_labeler(const Model::Classes& classes, PixelType type) {
  const bool is_signed = type == PixelType::int8 || type == PixelType::int16;
  const bool narrow = label_type(static_cast<int>(classes.centers.size())) == PixelType::uint8;
  const auto make = size_of(type) == 1 ? (narrow ? labeler_of_levels<std::int8_t, std::uint8_t>
                                                 : labeler_of_levels<std::int8_t, std::uint16_t>)
                                       : (narrow ? labeler_of_levels<std::int16_t, std::uint8_t>
                                                 : labeler_of_levels<std::int16_t, std::uint16_t>);
  return make(classes.thresholds, is_signed);
}

Labeler threshold_labeler(const Model::Classes& classes) {
  std::vector<double> centers;
  centers.reserve(classes.centers.size());
  for (const std::vector<double>& center : classes.centers) centers.push_back(center[0]);
  // Filled up to a power of two, so that the search needs no branch.
  std::vector<double> padded = classes.thresholds;
  padded.resize(std::bit_ceil(centers.size()), HUGE_VAL);

  return [centers, padded, floats = thresholds_in_floats(classes)](const Tile& tile, void* labels,
                                                                   Tally* tally) {
    LabelChunk chunk;
    double buffer[LabelChunk::capacity];
    const std::span<const double> thresholds(padded.data(), centers.size() - 1);
    for (; chunk.first < tile.box.pixels(); chunk.first += LabelChunk::capacity) {
      chunk.size = std::min(LabelChunk::capacity, tile.box.pixels() - chunk.first);
      if (tile.type == PixelType::float32 && !floats.empty()) {
        ISOPLETH_DISPATCH(compare_floats)(tile.values<float>() + chunk.first, floats, chunk);
        store_chunk(chunk, tile.valid, static_cast<int>(centers.size()), labels, tally);
        continue;
      }
      const double* values = as_doubles(tile, chunk.first, chunk.size, buffer);
      const std::size_t done =
          ISOPLETH_DISPATCH(compare_values)(values, thresholds, centers.data(), chunk);
      for (std::size_t i = done; i < chunk.size; ++i) {
        std::size_t below = 0;
        for (std::size_t step = padded.size() / 2; step > 0; step /= 2) {
          below += step * static_cast<std::size_t>(values[i] > padded[below + step - 1]);
        }
        const bool finite = std::isfinite(values[i]);
        chunk.labels[i] = finite ? static_cast<std::int32_t>(below + 1) : 0;
        chunk.errors[i] = finite ? (values[i] - centers[below]) * (values[i] - centers[below]) : 0;
      }
      store_chunk(chunk, tile.valid, static_cast<int>(centers.size()), labels, tally);
    }
  };
}

}  // namespace isopleth
#endif
