#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "image/pixel_type.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"
#include "segment/labelers.hpp"
#include "summary/sorting.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/thresholds_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef ISOPLETH_THRESHOLDS_SHARED
#define ISOPLETH_THRESHOLDS_SHARED
namespace isopleth {
template <class T>
struct ClassOnLine {
  /// The highest value of the class below.
  T above;
  /// The center is the sum of these two.
  T center;
  T rest;
};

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

template <std::size_t Vectors, class D, class T>
HWY_INLINE void compare_vectors(D d, const T* values, std::span<const ClassOnLine<T>> classes,
                                std::int32_t* labels, T* gaps) {
  constexpr bool has_rest = sizeof(T) == 4;
  const hn::Rebind<std::int32_t, D> di;
  hn::Vec<D> value[Vectors];
  hn::Vec<D> label[Vectors];
  hn::Vec<D> center[Vectors];
  hn::Vec<D> rest[Vectors];
  for (std::size_t v = 0; v < Vectors; ++v) {
    __builtin_prefetch(values + v * hn::Lanes(d) + LabelChunk::capacity);
    value[v] = hn::LoadU(d, values + v * hn::Lanes(d));
    label[v] = hn::Set(d, 1);
    center[v] = hn::Set(d, classes[0].center);
    rest[v] = hn::Set(d, has_rest ? classes[0].rest : 0);
  }
  auto next_label = hn::Set(d, 1);
  for (const ClassOnLine<T>& next : classes.subspan(1)) {
    next_label = hn::Add(next_label, hn::Set(d, 1));
    for (std::size_t v = 0; v < Vectors; ++v) {
      const auto above = hn::Gt(value[v], hn::Set(d, next.above));
      label[v] = hn::IfThenElse(above, next_label, label[v]);
      center[v] = hn::IfThenElse(above, hn::Set(d, next.center), center[v]);
      if (has_rest) rest[v] = hn::IfThenElse(above, hn::Set(d, next.rest), rest[v]);
    }
  }
  for (std::size_t v = 0; v < Vectors; ++v) {
    const auto finite = hn::IsFinite(value[v]);
    const auto own = hn::IfThenElseZero(finite, label[v]);
    if constexpr (has_rest) {
      hn::StoreU(hn::ConvertTo(di, own), di, labels + v * hn::Lanes(d));
    } else {
      hn::StoreU(hn::DemoteTo(di, own), di, labels + v * hn::Lanes(d));
    }
    hn::StoreU(hn::IfThenElseZero(finite, hn::Sub(hn::Sub(value[v], center[v]), rest[v])), d,
               gaps + v * hn::Lanes(d));
  }
}

// With no more classes than lanes, counting the thresholds below and looking the center up is
// quicker. Returns how many values it took.
std::size_t look_up_floats(const float* values, std::span<const ClassOnLine<float>> classes,
                           LabelChunk& chunk, float* gaps) {
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> di;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  constexpr std::size_t vectors = 4;
  if (classes.size() > lanes) return 0;
  float centers[lanes] = {};
  float rests[lanes] = {};
  for (std::size_t j = 0; j < classes.size(); ++j) {
    centers[j] = classes[j].center;
    rests[j] = classes[j].rest;
  }
  const std::size_t count = chunk.size - chunk.size % (vectors * lanes);
  for (std::size_t i = 0; i < count; i += vectors * lanes) {
    hn::Vec<decltype(d)> value[vectors];
    hn::Vec<decltype(di)> below[vectors];
    for (std::size_t v = 0; v < vectors; ++v) {
      __builtin_prefetch(values + i + v * lanes + LabelChunk::capacity);
      value[v] = hn::LoadU(d, values + i + v * lanes);
      below[v] = hn::Zero(di);
    }
    for (const ClassOnLine<float>& next : classes.subspan(1)) {
      for (std::size_t v = 0; v < vectors; ++v) {
        const auto above = hn::RebindMask(di, hn::Gt(value[v], hn::Set(d, next.above)));
        below[v] = hn::Sub(below[v], hn::VecFromMask(di, above));
      }
    }
    for (std::size_t v = 0; v < vectors; ++v) {
      const auto own = hn::IndicesFromVec(d, below[v]);
      const auto gap = hn::Sub(hn::Sub(value[v], hn::TableLookupLanes(hn::LoadU(d, centers), own)),
                               hn::TableLookupLanes(hn::LoadU(d, rests), own));
      const auto finite = hn::IsFinite(value[v]);
      hn::StoreU(hn::IfThenElseZero(hn::RebindMask(di, finite), hn::Add(below[v], hn::Set(di, 1))),
                 di, chunk.labels + i + v * lanes);
      hn::StoreU(hn::IfThenElseZero(finite, gap), d, gaps + i + v * lanes);
    }
  }
  return count;
}

// False if a search would be faster. Floats never say so, as their errors round differently.
template <class T>
bool compare_values(const T* values, std::span<const ClassOnLine<T>> classes, LabelChunk& chunk) {
  const hn::ScalableTag<T> wide;
  if (sizeof(T) == 8 && classes.size() > 5 * hn::Lanes(wide)) return false;
  constexpr std::size_t vectors = HWY_TARGET == HWY_AVX3 || sizeof(T) == 8 ? 4 : 2;
  const std::size_t count = chunk.size;
  alignas(64) T gaps[LabelChunk::capacity];
  std::size_t i = 0;
  if constexpr (sizeof(T) == 4) i = look_up_floats(values, classes, chunk, gaps);
  for (; i + vectors * hn::Lanes(wide) <= count; i += vectors * hn::Lanes(wide)) {
    compare_vectors<vectors>(wide, values + i, classes, chunk.labels + i, gaps + i);
  }
  for (; i < count; ++i) {
    compare_vectors<1>(hn::CappedTag<T, 1>(), values + i, classes, chunk.labels + i, gaps + i);
  }
  for (i = 0; i < count; ++i) chunk.errors[i] = double{gaps[i]} * gaps[i];
  return true;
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
std::vector<ClassOnLine<float>> thresholds_in_floats(const Model::Classes& classes) {
  constexpr std::size_t most_compared = 48;
  const auto is_usual = [](double value) {
    return value == 0 || (std::abs(value) < 1e30 && std::abs(value) > 1e-25);
  };
  std::vector<ClassOnLine<float>> floats;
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

void search_values(const double* values, const SortedIndex& thresholds,
                   const ClassOnLine<double>* classes, LabelChunk& HWY_RESTRICT chunk) {
  for (std::size_t i = 0; i < chunk.size; ++i) {
    const int below = thresholds.count_below(values[i]);
    const double gap = values[i] - classes[below].center;
    const bool finite = std::isfinite(values[i]);
    chunk.labels[i] = finite ? below + 1 : 0;
    chunk.errors[i] = finite ? gap * gap : 0;
  }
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
  constexpr std::ptrdiff_t slices_per_class = 32;
  std::vector<ClassOnLine<double>> doubles(classes.centers.size());
  for (std::size_t j = 0; j < doubles.size(); ++j) {
    doubles[j] = {j > 0 ? classes.thresholds[j - 1] : 0, classes.centers[j][0], 0};
  }
  return [doubles, floats = thresholds_in_floats(classes),
          index = SortedIndex(classes.thresholds, slices_per_class * std::ssize(doubles))](
             const Tile& tile, void* labels, Tally* tally) {
    LabelChunk chunk;
    double buffer[LabelChunk::capacity];
    for (; chunk.first < tile.box.pixels(); chunk.first += LabelChunk::capacity) {
      chunk.size = std::min(LabelChunk::capacity, tile.box.pixels() - chunk.first);
      if (tile.type == PixelType::float32 && !floats.empty()) {
        ISOPLETH_DISPATCH(compare_values<float>)(tile.values<float>() + chunk.first, floats, chunk);
      } else if (const double* values = as_doubles(tile, chunk.first, chunk.size, buffer);
                 !ISOPLETH_DISPATCH(compare_values<double>)(values, doubles, chunk)) {
        search_values(values, index, doubles.data(), chunk);
      }
      store_chunk(chunk, tile.valid, static_cast<int>(doubles.size()), labels, tally);
    }
  };
}

}  // namespace isopleth
#endif
