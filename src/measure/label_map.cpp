#include "measure/label_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "image/pixel_type.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

constexpr int most_color_channels = 4;

template <class T>
void number_colors(const Tile& tile, std::uint64_t* numbers) {
  // Five digits for each of four channels would not fit.
  const bool deep = sizeof(T) == 2 && tile.channels < most_color_channels;
  const std::uint64_t base = deep ? 100'000 : 1000;
  const T* pixel = tile.values<T>();
  for (std::size_t i = 0; i < tile.box.pixels(); ++i, pixel += tile.channels) {
    numbers[i] = 1;
    if (tile.valid != nullptr && tile.valid[i] == 0) continue;
    bool gray = true;
    for (int c = 0; c < tile.channels; ++c) {
      const auto part = static_cast<double>(pixel[c]);
      if (!std::is_same_v<T, std::uint8_t> && !(part >= 0 && part < base && part == int(part))) {
        throw Error(fmt::format(
            "a label map with {} channels is taken as color-coded, but {} is not part of a color; "
            "give one channel of labels",
            tile.channels, part));
      }
      numbers[i] = numbers[i] * base + static_cast<std::uint64_t>(pixel[c]);
      gray &= pixel[c] == pixel[0];
    }
    // Files that hold only grays are read as gray, and their classes must keep their names.
    if (gray) numbers[i] = static_cast<std::uint64_t>(+pixel[0]);
  }
}

template <class T>
void mark_changes(const T* __restrict values, std::size_t count, std::uint8_t* __restrict marks) {
  for (std::size_t i = 1; i < count; ++i) marks[i] |= values[i] != values[i - 1];
}

const std::uint8_t* valid_in_both(const std::uint8_t* first, const std::uint8_t* second,
                                  std::size_t count, Scratch& scratch) {
  if (first == nullptr || second == nullptr) return first == nullptr ? second : first;
  auto* both = scratch.take<std::uint8_t>(count);
  for (std::size_t i = 0; i < count; ++i) both[i] = (first[i] != 0) & (second[i] != 0);
  return both;
}

// The keys of these pixels of a tile from `LabelMap::read`.
const std::uint64_t* keys_at(const Tile& tile, std::span<const std::uint32_t> places,
                             Scratch& scratch) {
  auto* keys = scratch.take<std::uint64_t>(places.size());
  visit_type(tile.type, [&]<class T>(T) {
    std::ranges::transform(places, keys, [values = tile.values<T>()](std::uint32_t place) {
      if constexpr (std::is_floating_point_v<T>) {
        // Adding 0 turns -0 into 0.
        return std::bit_cast<std::uint64_t>(values[place] + 0.0);
      } else {
        return static_cast<std::uint64_t>(values[place]);
      }
    });
  });
  return keys;
}

}  // namespace

LabelMap::LabelMap(SourcePtr source, const std::vector<double>& ignored)
    : source_(std::move(source)),
      key_type_(layout().channels > 1 ? PixelType::uint64 : layout().type) {
  if (layout().channels > most_color_channels) {
    throw Error(
        fmt::format("a label map has {} channels; it needs one, or a color", layout().channels));
  }
  // 0.1 should name the float that is nearest to it.
  for (const double value : ignored)
    ignored_.emplace_back(key_type_ == PixelType::float32 ? static_cast<float>(value) : value);
}

Tile LabelMap::read(const Box& box, Scratch& scratch) const {
  const Tile tile = source_->read(box, scratch);
  if (tile.channels == 1) return tile;
  auto* numbers = scratch.take<std::uint64_t>(box.pixels());
  visit_type(tile.type, [&]<class T>(T) { number_colors<T>(tile, numbers); });
  return {box, PixelType::uint64, 1, numbers, tile.valid};
}

Label LabelMap::value_of(std::uint64_t key) const {
  if (is_float(key_type_)) return std::bit_cast<double>(key);
  if (key_type_ == PixelType::uint64) return key;
  return static_cast<std::int64_t>(key);
}

bool LabelMap::ignores(std::uint64_t key) const {
  return ignores_any() && std::ranges::find(ignored_, value_of(key)) != ignored_.end();
}

LabelRuns::LabelRuns(std::span<const LabelMap* const> maps, const Box& box,
                     const std::uint8_t* valid, Scratch& scratch)
    : box_(box), valid_(valid) {
  constexpr std::size_t word = sizeof(std::uint64_t);
  const std::size_t count = box.pixels();
  auto* marks = scratch.take<std::uint8_t>(count + word);
  std::memset(marks, 0, count + word);
  std::vector<Tile> tiles;
  for (const LabelMap* map : maps) {
    const Tile& tile = tiles.emplace_back(map->read(box, scratch));
    visit_type(tile.type, [&]<class T>(T) { mark_changes(tile.values<T>(), count, marks); });
    valid_ = valid_in_both(valid_, tile.valid, count, scratch);
  }
  if (valid_ != nullptr) mark_changes(valid_, count, marks);
  for (std::size_t i = 0; i < count; i += box.width) marks[i] = 1;

  auto* starts = scratch.take<std::uint32_t>(count + word);
  std::size_t runs = 0;
  for (std::size_t first = 0; first < count; first += word) {
    std::uint64_t any = 0;
    std::memcpy(&any, marks + first, word);
    if (any == 0) continue;
    for (std::size_t i = 0; i < word; ++i) {
      starts[runs] = first + i;
      runs += marks[first + i];
    }
  }
  starts[runs] = count;
  starts_ = starts;
  for (const Tile& tile : tiles) keys_.push_back(keys_at(tile, {starts, runs}, scratch));
}

}  // namespace isopleth
