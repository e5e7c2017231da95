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
    hn::StoreU(hn::DemoteTo(labels, label), labels, chunk.labels + i);
    hn::StoreU(hn::Mul(error, error), d, chunk.errors + i);
  }
  return i;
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

  return [centers, padded](const Tile& tile, void* labels, Tally* tally) {
    LabelChunk chunk;
    double buffer[LabelChunk::capacity];
    const std::span<const double> thresholds(padded.data(), centers.size() - 1);
    for (; chunk.first < tile.box.pixels(); chunk.first += LabelChunk::capacity) {
      chunk.size = std::min(LabelChunk::capacity, tile.box.pixels() - chunk.first);
      const double* values = as_doubles(tile, chunk.first, chunk.size, buffer);
      const std::size_t done =
          ISOPLETH_DISPATCH(compare_values)(values, thresholds, centers.data(), chunk);
      for (std::size_t i = done; i < chunk.size; ++i) {
        std::size_t below = 0;
        for (std::size_t step = padded.size() / 2; step > 0; step /= 2) {
          below += step * static_cast<std::size_t>(values[i] > padded[below + step - 1]);
        }
        chunk.labels[i] = static_cast<std::int32_t>(below + 1);
        chunk.errors[i] = (values[i] - centers[below]) * (values[i] - centers[below]);
      }
      store_chunk(chunk, tile.valid, static_cast<int>(centers.size()), labels, tally);
    }
  };
}

}  // namespace isopleth
#endif
