#include "summary/color_cells.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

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

constexpr std::size_t color_chunk = 1024;
constexpr std::uint64_t even_channels = 0x0000FFFF0000FFFF;
constexpr std::uint64_t full_count = 1 << 16;

template <int Channels, class T>
void pack_colors(const T* values, std::size_t count, std::uint64_t sign_bits,
                 std::uint64_t* colors) {
  std::size_t i = 0;
  if constexpr (sizeof(T) == 2 && std::endian::native == std::endian::little) {
    // One load takes a pixel, and a part of the next.
    for (; i + 1 < count; ++i) {
      __builtin_prefetch(values + (i + color_chunk) * Channels);
      std::uint64_t word = 0;
      std::memcpy(&word, values + i * Channels, sizeof word);
      colors[i] = (word & ~std::uint64_t{0} >> (64 - 16 * Channels)) ^ sign_bits;
    }
  }
  for (; i < count; ++i) {
    std::uint64_t color = 0;
    for (int c = 0; c < Channels; ++c) color |= std::uint64_t{values[i * Channels + c]} << 16 * c;
    colors[i] = color ^ sign_bits;
  }
}

template <class T>
void pack_any_colors(const T* values, int channels, std::size_t count, int bias,
                     std::uint64_t* colors) {
  // Flipping the sign bit of a signed value adds the bias.
  const std::uint64_t sign_bits =
      (0x0001000100010001 >> (64 - 16 * channels)) * std::uint64_t(bias);
  if (channels == 2) return pack_colors<2>(values, count, sign_bits, colors);
  if (channels == 3) return pack_colors<3>(values, count, sign_bits, colors);
  pack_colors<4>(values, count, sign_bits, colors);
}

template <class MapCell>
ColorCell widen_cell(const MapCell& cell, std::uint64_t key) {
  ColorCell wide{key,
                 cell.count,
                 {cell.even_sums & 0xFFFFFFFF, cell.odd_sums & 0xFFFFFFFF, cell.even_sums >> 32,
                  cell.odd_sums >> 32}};
  if constexpr (requires { cell.least; }) wide.least = cell.least;
  return wide;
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

template <class MapCell>
void ColorCounter::spill(MapCell& cell) {
  spilled_.push_back(widen_cell(cell, interleave_bits(cell.key, cells_.channels)));
  cell.count = cell.even_sums = cell.odd_sums = 0;
}

template <class MapCell>
void ColorCounter::add_colors(CellMap<MapCell>& map, const std::uint64_t* colors,
                              std::size_t count) {
  const std::uint64_t kept = kept_bits(cells_.dropped_bits, cells_.channels);
  const auto add_color = [&](std::uint64_t color) {
    MapCell& cell = map[color & kept];
    if (cell.count == full_count) [[unlikely]] {
      spill(cell);
    }
    if constexpr (requires { cell.least; }) {
      cell.least = cell.count == 0 ? color : std::min(cell.least, color);
    }
    ++cell.count;
    cell.even_sums += color & even_channels;
    cell.odd_sums += color >> 16 & even_channels;
  };
  // Neighbors often share a cell and would wait for each other, so two halves take turns.
  for (std::size_t i = 0; i < count / 2; ++i) {
    add_color(colors[i]);
    add_color(colors[count / 2 + i]);
  }
  if (count % 2 == 1) add_color(colors[count - 1]);

  // The first grid is many steps away, and sorting finds it at once.
  if ((map.size() > cells_.capacity && cells_.dropped_bits == 0) ||
      spilled_.size() > cells_.capacity) {
    settle();
  }
  while (map.size() > cells_.capacity) drop_bit(map);
}

template <class MapCell>
void ColorCounter::drop_bit(CellMap<MapCell>& map) {
  const std::uint64_t kept = kept_bits(++cells_.dropped_bits, cells_.channels);
  map.rekey([kept](std::uint64_t color) { return color & kept; },
            [&](MapCell& cell, MapCell& other) {
              if (cell.count + other.count > full_count) return spill(other);
              if constexpr (requires { cell.least; })
                cell.least = std::min(cell.least, other.least);
              cell.count += other.count;
              cell.even_sums += other.even_sums;
              cell.odd_sums += other.odd_sums;
            });
}

void ColorCounter::add(const Tile& row) {
  std::uint64_t colors[color_chunk];
  const std::size_t pixels = row.box.pixels();
  const int channels = cells_.channels;
  for (std::size_t first = 0; first < pixels; first += color_chunk) {
    const std::size_t count = std::min(color_chunk, pixels - first);
    if (size_of(row.type) == 1) {
      pack_any_colors(row.values<std::uint8_t>() + first * channels, channels, count, cells_.bias,
                      colors);
    } else {
      pack_any_colors(row.values<std::uint16_t>() + first * channels, channels, count, cells_.bias,
                      colors);
    }
    if (cells_.keeps_least) {
      add_colors(least_map_, colors, count);
    } else {
      add_colors(map_, colors, count);
    }
  }
}

void ColorCounter::settle() {
  ColorCells mapped{.dropped_bits = cells_.dropped_bits};
  const auto drain = [&](auto& map) {
    const auto key = [&](std::uint64_t color) { return interleave_bits(color, cells_.channels); };
    mapped.cells.reserve(map.size());
    map.drain_sorted(key, [&](const auto& cell, std::uint64_t wide_key) {
      mapped.cells.push_back(widen_cell(cell, wide_key));
    });
  };
  drain(map_);
  drain(least_map_);
  std::ranges::sort(spilled_, {}, &ColorCell::key);
  const auto middle = mapped.cells.insert(mapped.cells.end(), spilled_.begin(), spilled_.end());
  std::ranges::inplace_merge(mapped.cells, middle, {}, &ColorCell::key);
  spilled_.clear();
  merge(cells_, std::move(mapped));
}

ColorCells ColorCounter::finish() {
  settle();
  return std::move(cells_);
}

}  // namespace isopleth
