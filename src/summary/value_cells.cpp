#include "summary/value_cells.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace isopleth {
namespace {

constexpr int lowest_grid = -1074;
constexpr int highest_grid = 1023;

int last_place_exponent(std::uint64_t bits) {
  return std::max(1, static_cast<int>(bits >> 52 & 0x7FF)) - 1075;
}

// Adds cell `index` of `from`, which lies at or above all of `cells` and is no wider than they.
void append_cell(ValueCells& cells, const ValueCells& from, std::size_t index) {
  const auto bits = std::bit_cast<std::uint64_t>(from.edges[index]);
  const std::uint64_t cleared = cells.grid ? bits & cleared_bits(bits, *cells.grid) : 0;
  if (cells.size() == 0 || std::bit_cast<std::uint64_t>(cells.edges.back()) != bits - cleared) {
    cells.edges.push_back(std::bit_cast<double>(bits - cleared));
    cells.counts.push_back(0);
    if (cells.grid) cells.excess.push_back(0);
    if (cells.grid && cells.keeps_least) cells.least.push_back(HUGE_VAL);
  }
  cells.counts.back() += from.counts[index];
  if (cells.grid) {
    cells.excess.back() += UInt128{cleared} * static_cast<std::uint64_t>(from.counts[index]) +
                           (from.grid ? from.excess[index] : 0);
    if (cells.keeps_least) {
      cells.least.back() =
          std::min(cells.least.back(), (from.grid ? from.least : from.edges)[index]);
    }
  }
}

ValueCells join_cells(const ValueCells& a, const ValueCells& b, std::optional<int> grid) {
  ValueCells joined{.capacity = a.capacity, .grid = grid, .keeps_least = a.keeps_least};
  joined.edges.reserve(a.size() + b.size());
  joined.counts.reserve(a.size() + b.size());
  if (grid) joined.excess.reserve(a.size() + b.size());
  const auto key = [](double edge) { return ascending_key(std::bit_cast<std::uint64_t>(edge)); };
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    if (j == b.size() || (i < a.size() && key(a.edges[i]) <= key(b.edges[j]))) {
      append_cell(joined, a, i++);
    } else {
      append_cell(joined, b, j++);
    }
  }
  return joined;
}

}  // namespace

int finest_grid(const std::vector<double>& edges, std::size_t capacity) {
  // Two neighbors share a cell from the grid that clears the highest bit in which they differ.
  std::vector<std::uint32_t> joins_at(highest_grid - lowest_grid + 1);
  for (std::size_t i = 1; i < edges.size(); ++i) {
    const auto bits = std::bit_cast<std::uint64_t>(edges[i]);
    const auto width =
        static_cast<int>(std::bit_width(bits ^ std::bit_cast<std::uint64_t>(edges[i - 1])));
    if (width <= 52) ++joins_at[last_place_exponent(bits) + width - lowest_grid];
  }
  int grid = lowest_grid;
  for (std::size_t left = edges.size() - joins_at[0]; left > capacity && grid < highest_grid;) {
    left -= joins_at[++grid - lowest_grid];
  }
  return grid;
}

void merge(ValueCells& cells, ValueCells other) {
  if (cells.size() == 0 && other.size() > 0 && cells.grid <= other.grid) {
    other.capacity = cells.capacity;
    other.keeps_least = cells.keeps_least;
    cells = std::move(other);
  } else if (other.size() > 0 || other.grid > cells.grid) {
    cells = join_cells(cells, other, std::max(cells.grid, other.grid));
  }
  if (cells.size() > std::max(cells.capacity, cells.grid ? 0 : exact_value_limit)) {
    cells = join_cells(cells, {}, finest_grid(cells.edges, cells.capacity));
  }
}

Points to_points(ValueCells cells) {
  Points points{.values = std::move(cells.edges),
                .weights = std::move(cells.counts),
                .members = std::move(cells.least)};
  for (std::size_t i = 0; i < cells.excess.size(); ++i) {
    const auto bits = std::bit_cast<std::uint64_t>(points.values[i]);
    const auto count = static_cast<std::uint64_t>(points.weights[i]);
    const auto mean_excess = static_cast<std::uint64_t>(cells.excess[i] / count);
    points.values[i] = std::bit_cast<double>(bits + mean_excess);
  }
  return points;
}

}  // namespace isopleth
