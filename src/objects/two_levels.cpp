#include "objects/two_levels.hpp"

#include "grid/components.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "objects/polarity.hpp"

namespace isopleth {
namespace {

using LevelPair = std::pair<double, double>;

// The lower and the higher value, which may be equal; nothing if there are more.
template <class T>
std::optional<LevelPair> at_most_two_values(const T* values, std::size_t count) {
  constexpr std::size_t block = 4096;
  if (count == 0) return LevelPair{};
  const T first = values[0];
  T second = first;
  for (std::size_t start = 0; start < count;) {
    const std::span<const T> part(values + start, std::min(block, count - start));
    std::uint8_t others = 0;
    for (const T value : part)
      others |= static_cast<int>(value != first) & static_cast<int>(value != second);
    if (others == 0) {
      start += block;
    } else if (second == first) {
      second = *std::ranges::find_if(part, [first](T value) { return value != first; });
    } else {
      return std::nullopt;
    }
  }
  return std::minmax<double>({static_cast<double>(first), static_cast<double>(second)});
}

Mask pixels_equal_to(const Tile& tile, double value) {
  Mask mask({.depth = tile.box.depth, .height = tile.box.height, .width = tile.box.width});
  visit_type(tile.type, [&]<class T>(T) {
    std::transform(tile.values<T>(), tile.values<T>() + mask.size(), mask.begin(), [value](T own) {
      if constexpr (sizeof(T) < sizeof(double)) return own == static_cast<T>(value);
      return static_cast<double>(own) == value;
    });
  });
  clear_left_out(tile.valid, mask.size(), mask.data(), 1);
  return mask;
}

bool is_bright_page(const Runs& bright, const Tile& tile, std::size_t counted) {
  constexpr double least_area_share = 0.55;
  constexpr double least_border_share = 0.75;
  if (static_cast<double>(label_sizes(bright).back()) <=
      least_area_share * static_cast<double>(counted))
    return false;
  Mask mask(bright.shape, 0);
  add_runs(bright, mask);
  Mask valid;
  if (tile.valid != nullptr)
    std::copy_n(tile.valid, mask.size(), (valid = Mask(bright.shape)).data());
  return border_share(mask, valid) > least_border_share;
}

}  // namespace

std::optional<MaskPixels> pixels_of_mask(const ImageView& frame, std::optional<bool> bright,
                                         const Execution& execution) {
  if (frame.channels != 1) return std::nullopt;
  const bool boolean = frame.type == PixelType::boolean;
  ImageView view = frame;
  // As bytes they need no copy, and any but 0 is true.
  if (boolean && view.mask.data == nullptr && !view.nodata) view.type = PixelType::uint8;
  Scratch scratch;
  const Tile tile = tile_of(view, scratch);
  const Tile counted = tile.valid == nullptr ? tile : valid_pixels(tile, scratch);
  const std::optional<LevelPair> levels =
      boolean ? LevelPair{0, 1} : visit_type(tile.type, [&]<class T>(T) {
        return at_most_two_values(counted.values<T>(), counted.box.pixels());
      });
  if (!levels) return std::nullopt;
  const double low = levels->first;
  const double high = levels->second;
  if (low == high) return MaskPixels{make_runs(frame.shape)};

  const auto pixels_of = [&](bool higher) -> MaskPixels {
    const double value = higher ? high : low;
    if (tile.type == PixelType::uint8 && low == 0 && tile.valid == nullptr)
      return {runs_of(tile.values<std::uint8_t>(), frame.shape, higher, execution), higher};
    return {runs_of(pixels_equal_to(tile, value), true, execution), higher};
  };
  MaskPixels pixels = pixels_of(bright.value_or(true));
  if (bright || (low == 0 && high == 1) || !is_bright_page(pixels.runs, tile, counted.box.pixels()))
    return pixels;
  return pixels_of(false);
}

Runs runs_of_value(const ImageView& frame, double value, const Execution& execution) {
  Scratch scratch;
  return runs_of(pixels_equal_to(tile_of(frame, scratch), value), true, execution);
}

}  // namespace isopleth
