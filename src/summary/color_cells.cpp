#include "summary/color_cells.hpp"

#include <algorithm>
#include <bit>

namespace isopleth {
namespace {

// For each number of channels, a byte with its bits that far apart.
constexpr auto spread_bytes = [] {
  std::array<std::array<std::uint32_t, 256>, max_grid_channels + 1> table{};
  for (int channels = 1; channels <= max_grid_channels; ++channels) {
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      for (int bit = 0; bit < 8; ++bit)
        table[channels][byte] |= (byte >> bit & 1) << bit * channels;
    }
  }
  return table;
}();

void drop_bits(ColorCells& grid, int dropped_bits) {
  const std::uint64_t kept = ~std::uint64_t{0} << dropped_bits;
  std::size_t size = 0;
  for (ColorCell cell : grid.cells) {
    cell.key &= kept;
    if (size == 0 || grid.cells[size - 1].key != cell.key) {
      grid.cells[size++] = cell;
      continue;
    }
    ColorCell& joined = grid.cells[size - 1];
    joined.count += cell.count;
    for (int c = 0; c < max_grid_channels; ++c) joined.sums[c] += cell.sums[c];
    joined.least = std::min(joined.least, cell.least);
  }
  grid.cells.resize(size);
  grid.dropped_bits = dropped_bits;
}

int fewest_dropped_bits(const ColorCells& grid, int at_least) {
  // Two neighbors share a cell once the highest bit in which they differ is dropped.
  std::array<std::size_t, 66> cells_left{};
  for (std::size_t i = 1; i < grid.cells.size(); ++i) {
    ++cells_left[std::bit_width(grid.cells[i].key ^ grid.cells[i - 1].key)];
  }
  std::size_t left = grid.cells.size();
  for (std::size_t& count : cells_left) count = left -= count;

  int bits = at_least;
  if (grid.is_rgb8 && !grid.keeps_least &&
      cells_left[rgb8_block_bits] > rgb8_block_limit(grid.capacity)) {
    bits = std::max(bits, rgb8_block_bits);
  }
  while (cells_left[bits] > grid.capacity) ++bits;
  return bits;
}

}  // namespace

std::uint64_t interleave_bits(std::uint64_t color, int channels) {
  const auto& spread = spread_bytes[channels];
  std::uint64_t key = 0;
  for (int c = 0; c < channels; ++c) {
    const std::uint64_t value = unpack_channel(color, c);
    key |= (spread[value & 0xFF] | std::uint64_t{spread[value >> 8]} << 8 * channels) << c;
  }
  return key;
}

std::uint64_t kept_bits(int dropped_bits, int channels) {
  std::uint64_t kept = ~std::uint64_t{0};
  for (int bit = 0; bit < dropped_bits; ++bit) {
    kept &= ~(std::uint64_t{1} << (16 * (bit % channels) + bit / channels));
  }
  return kept;
}

void merge(ColorCells& cells, ColorCells other) {
  // From the back, so that the longer list can stay where it is.
  std::vector<ColorCell>& kept = cells.cells;
  if (kept.size() < other.cells.size()) std::swap(kept, other.cells);
  std::size_t left = kept.size();
  kept.resize(left + other.cells.size());
  for (std::size_t right = other.cells.size(); right > 0;) {
    const std::size_t place = left + right - 1;
    const bool take_left = left > 0 && kept[left - 1].key > other.cells[right - 1].key;
    kept[place] = take_left ? kept[--left] : other.cells[--right];
  }
  drop_bits(cells, fewest_dropped_bits(cells, std::max(cells.dropped_bits, other.dropped_bits)));
}

Points to_points(const ColorCells& cells) {
  Points points{.channels = cells.channels};
  points.weights.reserve(cells.cells.size());
  points.values.reserve(cells.cells.size() * cells.channels);
  for (const ColorCell& cell : cells.cells) {
    const auto count = static_cast<double>(cell.count);
    points.weights.push_back(count);
    for (int c = 0; c < cells.channels; ++c) {
      points.values.push_back(static_cast<double>(cell.sums[c]) / count - cells.bias);
      if (!cells.keeps_least) continue;
      points.members.push_back(static_cast<double>(unpack_channel(cell.least, c)) - cells.bias);
    }
  }
  return points;
}

}  // namespace isopleth
