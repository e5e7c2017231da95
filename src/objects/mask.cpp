#include "objects/mask.hpp"

#include "estimate/statistics.hpp"
#include "grid/components.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"

namespace isopleth::detection {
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

// The share of the pixels on the outer faces that are in the runs. Where pixels are left out, the
// first and the last one that count in each row stand for its ends.
double border_share(const Runs& runs, const std::uint8_t* valid) {
  const std::int64_t height = runs.shape.height;
  const std::int64_t width = runs.shape.width;
  double inside = 0;
  double all = 0;
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    const auto counts = [&, start = row * width](std::int64_t x) {
      return valid == nullptr || valid[start + x] != 0;
    };
    const auto add = [&](std::int64_t x) {
      if (!counts(x)) return;
      const auto run = std::ranges::upper_bound(runs.row(row), x, {}, &Run::end);
      inside += run != runs.row(row).end() && run->begin <= x ? 1 : 0;
      ++all;
    };
    std::int64_t first = 0;
    std::int64_t last = width - 1;
    while (first < last && !counts(first)) ++first;
    while (first < last && !counts(last)) --last;
    const bool on_face = row % height == 0 || (row + 1) % height == 0;
    for (std::int64_t x = first; x < last; x = on_face ? x + 1 : last) add(x);
    add(last);
  }
  return all > 0 ? inside / all : 0;
}

bool is_bright_page(const Runs& bright, const Tile& tile, std::size_t counted) {
  constexpr double least_area_share = 0.55;
  constexpr double least_border_share = 0.75;
  return static_cast<double>(label_sizes(bright).back()) >
             least_area_share * static_cast<double>(counted) &&
         border_share(bright, tile.valid) > least_border_share;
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

std::optional<MaskPixels> lone_dots(const ImageView& frame, std::optional<bool> bright,
                                    const Execution& execution) {
  constexpr std::int64_t stretch = 8;
  constexpr double least_lone_share = 0.9;
  if (frame.channels != 1 || frame.shape.width < stretch) return std::nullopt;
  Scratch scratch;
  const auto values_of = [&](const Tile& tile, std::size_t first, std::size_t count) {
    return visit_type(tile.type, [&]<class T>(T) {
      return std::vector<double>(tile.values<T>() + first, tile.values<T>() + first + count);
    });
  };
  const std::vector<double> corner =
      values_of(tile_of(crop(frame, {.height = 1, .width = stretch}), scratch), 0, stretch);
  if (std::ranges::count(corner, corner[0]) < stretch) return std::nullopt;
  const Tile tile = tile_of(frame, scratch);
  Mask others = pixels_equal_to(tile, corner[0]);
  for (std::uint8_t& pixel : others) pixel ^= 1;
  clear_left_out(tile.valid, others.size(), others.data(), 1);
  MaskPixels dots{runs_of(others, true, execution)};
  std::vector<double> heights;
  for (std::int64_t row = 0; row < dots.runs.rows(); ++row) {
    for (const Run& run : dots.runs.row(row)) {
      if (run.end - run.begin > stretch) return std::nullopt;
      heights.push_back(values_of(tile, row * frame.shape.width + run.begin, 1)[0] - corner[0]);
    }
  }
  Runs parts = dots.runs;
  connect_runs(parts, Connectivity::corners, execution);
  const double height = median(std::move(heights));
  dots.bright = height > 0;
  // Single counts are the noise of a dark frame.
  if (static_cast<double>(std::ranges::count(label_sizes(parts), 1)) <=
          least_lone_share * static_cast<double>(label_sizes(dots.runs).back()) ||
      std::abs(height) == 1 || dots.bright != bright.value_or(dots.bright))
    return std::nullopt;
  return dots;
}

Runs runs_of_value(const ImageView& frame, double value, const Execution& execution) {
  Scratch scratch;
  return runs_of(pixels_equal_to(tile_of(frame, scratch), value), true, execution);
}

}  // namespace isopleth::detection
