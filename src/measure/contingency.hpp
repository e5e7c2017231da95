#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "measure/label_map.hpp"

namespace isopleth {

/// The box around some pixels along (z, y, x), from `low` up to `high`. It starts empty.
struct Extent {
  std::array<std::int32_t, 3> low{INT32_MAX, INT32_MAX, INT32_MAX};
  std::array<std::int32_t, 3> high{};

  void include(const Extent& other) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], other.low[axis]);
      high[axis] = std::max(high[axis], other.high[axis]);
    }
  }
};

double box_iou(const Extent& first, const Extent& second);

/// How many pixels each label shares with each class of a truth.
///
/// Labels and classes are in the order of their first pixels, so nothing that is computed
/// from the table depends on their names: neither the outcome of a tie, nor the last bit of a sum.
struct Contingency {
  struct Class {
    Label value = 0;
    std::int64_t pixels = 0;
    Extent extent;
    std::uint64_t key = 0;
  };
  struct Cell {
    std::uint32_t label = 0;
    std::uint32_t truth = 0;
    std::int64_t pixels = 0;
  };

  std::vector<Class> labels;
  std::vector<Class> truths;
  /// Only those that are not 0, by label and then by class.
  std::vector<Cell> cells;
  std::int64_t pixels = 0;
};

/// Two maps of one shape. A pixel counts unless one ignores it, or one or the image leaves it out.
struct MapPair {
  const LabelMap& labels;
  const LabelMap& truth;
  const TileSource* image = nullptr;
};

Contingency count_overlaps(const MapPair& pair, const Execution& execution);

struct PaintedPair {
  Image labels;
  Image truth;
};

/// The pair with these numbers for its table's labels and classes, and 0 where it does not count.
PaintedPair paint_pair(const MapPair& pair, const Contingency& table,
                       std::span<const std::uint32_t> label_numbers,
                       std::span<const std::uint32_t> truth_numbers, const Execution& execution);

std::vector<std::uint32_t> numbers_from_one(std::size_t count);

}  // namespace isopleth
