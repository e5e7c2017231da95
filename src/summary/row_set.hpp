#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "summary/points.hpp"

namespace isopleth {

std::uint64_t hash_of_row(std::span<const double> row);

/// Distinct pixels with their weights, in the order in which they first came.
class RowSet {
 public:
  explicit RowSet(int channels = 1) : points_{.channels = channels} {}

  void reserve(std::size_t count);
  /// Returns the place of the row.
  std::size_t add(std::span<const double> row, double weight);
  void add_weight(std::size_t place, double weight) { points_.weights[place] += weight; }

  const Points& points() const& { return points_; }
  Points points() && { return std::move(points_); }

 private:
  std::uint32_t& slot_for(std::span<const double> row);

  Points points_;
  /// A point's place, counted from 1.
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64);
};

}  // namespace isopleth
