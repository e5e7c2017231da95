#include "summary/row_set.hpp"

#include <algorithm>
#include <bit>

namespace isopleth {

std::uint64_t hash_of_row(std::span<const double> row) {
  std::uint64_t hash = 0;
  for (const double value : row) {
    // Adding 0 turns -0 into 0.
    hash = (std::rotl(hash, 29) ^ std::rotl(std::bit_cast<std::uint64_t>(value + 0.0), 32)) *
           0x9E3779B97F4A7C15;
  }
  return hash;
}

std::uint32_t& RowSet::slot_for(std::span<const double> row) {
  for (std::size_t slot = hash_of_row(row) >> 36;; ++slot) {
    std::uint32_t& place = slots_[slot & (slots_.size() - 1)];
    if (place == 0 || std::ranges::equal(points_[place - 1], row)) return place;
  }
}

void RowSet::reserve(std::size_t count) {
  // A collision reads another row, so the table stays sparse.
  constexpr std::size_t slots_per_row = 4;
  if (count * slots_per_row <= slots_.size()) return;
  slots_.assign(std::bit_ceil(count * slots_per_row), 0);
  for (std::size_t i = 0; i < points_.size(); ++i) slot_for(points_[i]) = i + 1;
  points_.values.reserve(count * points_.channels);
  points_.weights.reserve(count);
}

std::size_t RowSet::add(std::span<const double> row, double weight) {
  if (points_.size() >= slots_.size() / 2) reserve(2 * points_.size());
  std::uint32_t& place = slot_for(row);
  if (place == 0) {
    std::vector<double>& values = points_.values;
    for (auto added = values.insert(values.end(), row.begin(), row.end()); added != values.end();) {
      *added++ += 0.0;
    }
    points_.weights.push_back(0);
    place = points_.size();
  }
  add_weight(place - 1, weight);
  return place - 1;
}

}  // namespace isopleth
