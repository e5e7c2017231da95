#include "summary/value_counter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "image/tile_values.hpp"
#include "summary/sorting.hpp"

namespace isopleth {
namespace {

constexpr std::size_t opening_size = exact_value_limit + exact_value_limit / 8;
// While values repeat less often than this, they may soon be too many to keep apart.
constexpr std::size_t few_repeats = 3;
constexpr int seen_bits = 20;
// Below this many values, sorting them beats a hash map.
constexpr std::size_t sorting_limit = 16384;

std::uint64_t bits_of(double value) {
  // Adding 0 turns -0 into 0.
  return std::bit_cast<std::uint64_t>(value + 0.0);
}

// Every `step`th value, exactly.
ValueCells count_by_sorting(std::span<const double> values, std::size_t step, ValueCells cells) {
  std::vector<KeyedIndex> sorted(divide_up(values.size(), step));
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const std::uint64_t bits = bits_of(values[i * step]);
    sorted[i] = {ascending_key(bits), bits};
  }
  radix_sort(sorted);
  cells.edges.reserve(sorted.size());
  cells.counts.reserve(sorted.size());
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i > 0 && sorted[i].key == sorted[i - 1].key) {
      ++cells.counts.back();
    } else {
      cells.edges.push_back(std::bit_cast<double>(sorted[i].index));
      cells.counts.push_back(1);
    }
  }
  return cells;
}

}  // namespace

ValueCounter::ValueCounter(PixelType type, std::size_t capacity, bool keeps_least)
    : long_values_(type != PixelType::float32),
      cells_{.capacity = capacity, .keeps_least = keeps_least} {}

void ValueCounter::add(const Tile& row) {
  double buffer[ValueWindow::chunk];
  const std::size_t pixels = row.box.pixels();
  if (!counting_)
    opening_.reserve(pixels < sorting_limit / 2 ? pixels : few_repeats * opening_size);
  for (std::size_t first = 0; first < pixels; first += ValueWindow::chunk) {
    const std::size_t count = std::min(ValueWindow::chunk, pixels - first);
    if (long_values_) {
      take_chunk<double>({as_doubles(row, first, count, buffer), count});
    } else {
      take_chunk<float>({row.values<float>() + first, count});
    }
  }
}

template <class T>
void ValueCounter::take_chunk(std::span<const T> values) {
  if (std::memcmp(values.data(), values.data() + 1, values.size_bytes() - sizeof(T)) == 0) {
    add_to_map(values.first(1), values.size());
  } else if (counting_) {
    add_chunk(values);
  } else {
    const auto added = opening_.insert(opening_.end(), values.begin(), values.end());
    const auto end =
        std::remove_if(added, opening_.end(), [](double v) { return !std::isfinite(v); });
    non_finite_ += opening_.end() - end;
    opening_.erase(end, opening_.end());
    if (opening_.size() >= opening_size) {
      const std::size_t distinct = distinct_at_least();
      if (distinct > exact_limit() || distinct * few_repeats < opening_.size()) start_counting();
    }
  }
  if (exact_map_.size() + grid_map_.size() > exact_value_limit) settle();
}

std::size_t ValueCounter::distinct_at_least() {
  seen_.resize((1 << seen_bits) / 64);
  std::size_t distinct = distinct_seen_;
  for (const double value : std::span(opening_).subspan(values_seen_)) {
    const std::uint64_t bits = bits_of(value);
    const std::uint64_t hash = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15 >> (64 - seen_bits);
    const std::uint64_t word = seen_[hash / 64];
    distinct += ~word >> hash % 64 & 1;
    seen_[hash / 64] = word | std::uint64_t{1} << hash % 64;
  }
  values_seen_ = opening_.size();
  return distinct_seen_ = distinct;
}

void ValueCounter::start_counting() {
  counting_ = true;
  // Part of the values never needs a coarser grid than all of them, so it is safe to start there.
  if (distinct_at_least() > exact_limit()) {
    const std::size_t step = std::max<std::size_t>(1, opening_.size() / (2 * cells_.capacity));
    ValueCells part = count_by_sorting(opening_, step, {});
    part.grid = finest_grid(part.edges, cells_.capacity);
    settle();
    merge(cells_,
          {.capacity = cells_.capacity, .grid = part.grid, .keeps_least = cells_.keeps_least});
    part.capacity = cells_.capacity;
    part.keeps_least = cells_.keeps_least;
    if (cells_.grid == part.grid) window_ = ValueWindow(part, long_values_);
  }
  const std::vector<double> values = std::move(opening_);
  for (std::size_t first = 0; first < values.size(); first += ValueWindow::chunk) {
    const std::span part(values.data() + first,
                         std::min(ValueWindow::chunk, values.size() - first));
    if (long_values_) {
      add_chunk(part);
    } else {
      const std::vector<float> floats(part.begin(), part.end());
      add_chunk<float>(floats);
    }
  }
}

template <class T>
void ValueCounter::add_chunk(std::span<const T> values) {
  T buffer[ValueWindow::chunk];
  const std::span<const T> missed = window_.add(values, buffer);
  add_to_map(missed, 1);
  misses_ += missed.size();
  if (misses_ > patience_ || window_.full()) settle();
}

template <class T>
void ValueCounter::add_to_map(std::span<const T> values, std::uint64_t repeats) {
  const auto counts = [&](double value) {
    if (!std::isfinite(value)) non_finite_ += static_cast<std::int64_t>(repeats);
    return std::isfinite(value);
  };
  if (!cells_.grid) {
    for (const double value : values) {
      if (counts(value)) exact_map_[bits_of(value)].count += repeats;
    }
    return;
  }
  for (const double value : values) {
    if (!counts(value)) continue;
    const std::uint64_t bits = bits_of(value);
    const std::uint64_t cleared = bits & cleared_bits(bits, *cells_.grid);
    WideCell& cell = grid_map_[bits - cleared];
    cell.least = cell.count == 0 ? value + 0.0 : std::min(cell.least, value + 0.0);
    cell.count += repeats;
    cell.excess += UInt128{cleared} * repeats;
  }
}

void ValueCounter::settle() {
  ValueCells mapped{
      .capacity = cells_.capacity, .grid = cells_.grid, .keeps_least = cells_.keeps_least};
  const auto append = [&](const auto& cell, std::uint64_t) {
    mapped.edges.push_back(std::bit_cast<double>(cell.key));
    mapped.counts.push_back(static_cast<double>(cell.count));
  };
  exact_map_.drain_sorted(ascending_key, append);
  grid_map_.drain_sorted(ascending_key, [&](const WideCell& cell, std::uint64_t order) {
    append(cell, order);
    mapped.excess.push_back(cell.excess);
    if (mapped.keeps_least) mapped.least.push_back(cell.least);
  });
  merge(mapped, window_.take_cells());
  merge(cells_, std::move(mapped));
  window_ = counting_ ? ValueWindow(cells_, long_values_) : ValueWindow();
  if (misses_ > patience_) patience_ *= 4;
  misses_ = 0;
}

ValueCells ValueCounter::finish() {
  if (!counting_ && opening_.size() > sorting_limit &&
      (distinct_at_least() < opening_.size() / 4 || distinct_at_least() > exact_limit())) {
    start_counting();
  }
  ValueCells opening = count_by_sorting(
      opening_, 1, {.capacity = cells_.capacity, .keeps_least = cells_.keeps_least});
  counting_ = false;
  settle();
  merge(cells_, std::move(opening));
  return std::move(cells_);
}

}  // namespace isopleth
