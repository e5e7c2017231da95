#include "summary/value_cells.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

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

constexpr std::size_t byte_levels = 256;
constexpr std::size_t word_levels = 65536;
// Increments of one counter wait for each other, so neighboring pixels use different copies.
// The padding keeps a level's copies out of each other's cache sets.
constexpr std::size_t byte_copies = 4;
constexpr std::size_t copy_stride = byte_levels + 16;
// Counting two pixels with one increment repays its large table from this size on.
constexpr std::int64_t pair_counting_pixels = 1 << 20;
constexpr std::size_t pending_limit = std::size_t{1} << 31;
constexpr std::size_t run_bytes = 64;

std::uint64_t load_word(const void* place) {
  std::uint64_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

// Flat backgrounds are common, and are the slowest thing to count one by one.
bool repeats_16_bits(const std::uint8_t* run) {
  const std::uint64_t first = load_word(run);
  if (first != load_word(run + run_bytes - 8) || first != (first << 16 | first >> 48)) return false;
  std::uint64_t differences = 0;
  for (std::size_t i = 8; i < run_bytes - 8; i += 8) differences |= load_word(run + i) ^ first;
  return differences == 0;
}

// Counts whole runs only, and returns the number of bytes that they cover.
std::size_t count_16_bits(const std::uint8_t* bytes, std::size_t size, std::uint32_t* table) {
  std::size_t done = 0;
  for (; done + run_bytes <= size; done += run_bytes) {
    const std::uint8_t* run = bytes + done;
    __builtin_prefetch(run + 2048);
    if (repeats_16_bits(run)) {
      table[load_word(run) & 0xFFFF] += run_bytes / 2;
      continue;
    }
    // The counters keep the processor's loads busy, so one load brings four values.
    for (std::size_t i = 0; i < run_bytes; i += 8) {
      const std::uint64_t values = load_word(run + i);
      for (int shift = 0; shift < 64; shift += 16) ++table[values >> shift & 0xFFFF];
    }
  }
  return done;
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

LevelCounter::LevelCounter(PixelType type, std::int64_t pixels)
    : type_(type),
      counts_pairs_(size_of(type) == 1 && pixels >= pair_counting_pixels),
      table_(size_of(type) == 2 || counts_pairs_ ? word_levels : 0),
      bytes_(size_of(type) == 1 ? byte_copies * copy_stride : 0),
      cells_{.capacity = exact_value_limit} {}

void LevelCounter::add(const Tile& row) {
  const std::size_t count = row.box.pixels();
  if (pending_ + count > pending_limit) merge(cells_, take_cells());
  pending_ += count;
  if (size_of(type_) == 1) {
    add_bytes(row.values<std::uint8_t>(), count);
  } else {
    add_words(row.values<std::uint16_t>(), count);
  }
}

void LevelCounter::add_bytes(const std::uint8_t* values, std::size_t count) {
  std::size_t done = counts_pairs_ ? count_16_bits(values, count, table_.data()) : 0;
  std::uint32_t* copies = bytes_.data();
  for (; done + run_bytes <= count; done += run_bytes) {
    const std::uint8_t* run = values + done;
    if (repeats_16_bits(run)) {
      copies[run[0]] += run_bytes / 2;
      copies[run[1]] += run_bytes / 2;
      continue;
    }
#pragma GCC unroll 64
    for (std::size_t i = 0; i < run_bytes; ++i) ++copies[i % byte_copies * copy_stride + run[i]];
  }
  for (; done < count; ++done) ++copies[values[done]];
}

void LevelCounter::add_words(const std::uint16_t* values, std::size_t count) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(values);
  for (std::size_t i = count_16_bits(bytes, count * 2, table_.data()) / 2; i < count; ++i) {
    ++table_[values[i]];
  }
}

ValueCells LevelCounter::take_cells() {
  const bool is_byte = size_of(type_) == 1;
  if (is_byte) {
    for (std::size_t copy = 1; copy < byte_copies; ++copy) {
      for (std::size_t i = 0; i < byte_levels; ++i) bytes_[i] += bytes_[copy * copy_stride + i];
    }
    for (std::size_t high = 0; high * byte_levels < table_.size(); ++high) {
      std::uint32_t total = 0;
      for (std::size_t low = 0; low < byte_levels; ++low) {
        total += table_[high * byte_levels + low];
        bytes_[low] += table_[high * byte_levels + low];
      }
      bytes_[high] += total;
    }
  }
  const std::uint32_t* counts = is_byte ? bytes_.data() : table_.data();
  const auto levels = static_cast<int>(is_byte ? byte_levels : word_levels);
  const int lowest = type_ == PixelType::int8 || type_ == PixelType::int16 ? -levels / 2 : 0;

  constexpr int block = 64;
  std::vector<int> used_blocks;
  std::size_t used = 0;
  for (int start = lowest; start < lowest + levels; start += block) {
    const std::uint32_t* first = counts + (start & (levels - 1));
    std::uint32_t in_block = 0;
    for (int i = 0; i < block; ++i) in_block += first[i] != 0;
    if (in_block > 0) used_blocks.push_back(start);
    used += in_block;
  }
  // One spare place lets the loop below write before it knows whether the level occurs.
  ValueCells cells{.capacity = exact_value_limit,
                   .edges = std::vector<double>(used + 1),
                   .counts = std::vector<double>(used + 1)};
  std::size_t next = 0;
  for (const int start : used_blocks) {
    for (int level = start; level < start + block; ++level) {
      const std::uint32_t count = counts[level & (levels - 1)];
      cells.edges[next] = level;
      cells.counts[next] = count;
      next += count != 0;
    }
  }
  cells.edges.pop_back();
  cells.counts.pop_back();

  std::ranges::fill(table_, 0);
  std::ranges::fill(bytes_, 0);
  pending_ = 0;
  return cells;
}

ValueCells LevelCounter::finish() {
  merge(cells_, take_cells());
  return std::move(cells_);
}

}  // namespace isopleth
