#include "summary/color_counter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace isopleth {
namespace {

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
