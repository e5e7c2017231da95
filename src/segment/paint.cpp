// From a painted image to strokes, and from those back onto labels.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <map>
#include <utility>

#include "image/describe.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "isopleth/error.hpp"
#include "segment/strokes.hpp"

namespace isopleth {
namespace {

// Until all are known, a gray is its level, and any other color this bit and 0xRRGGBB.
constexpr int paint_color_bit = 1 << 24;
constexpr int white_class = 7;

const double* numbers_of_row(const Tile& tile, std::size_t first, double* buffer) {
  if (tile.channels == 1) return as_doubles(tile, first, tile.box.width, buffer);
  const std::uint8_t* rgb = tile.values<std::uint8_t>() + 3 * first;
  for (std::int64_t x = 0; x < tile.box.width; ++x, rgb += 3) {
    const bool gray = rgb[0] == rgb[1] && rgb[1] == rgb[2];
    buffer[x] = gray ? rgb[0] : paint_color_bit | rgb[0] << 16 | rgb[1] << 8 | rgb[2];
  }
  return buffer;
}

// By the nearest corner of the color cube, so that a color has one number in all files of a study.
int class_of_color(int color) {
  if (color < paint_color_bit) return white_class;
  const int red = color >> 16 & 255;
  const int green = color >> 8 & 255;
  const int blue = color & 255;
  const int half = std::max({red, green, blue}) / 2;
  constexpr int classes[] = {0, 1, 2, 4, 3, 5, 6, white_class};
  return classes[(red > half ? 1 : 0) + (green > half ? 2 : 0) + (blue > half ? 4 : 0)];
}

void number_colors(Strokes& strokes) {
  std::map<int, int> colors;
  for (auto& [box, label] : strokes) {
    const int color = std::exchange(label, class_of_color(label));
    if (colors.emplace(label, color).first->second != color) {
      throw Error(
          "the strokes have colors that are too alike; paint with a hard brush in red, green, "
          "blue, yellow, magenta, cyan or white on black, or save class numbers");
    }
  }
}

// The edge of a soft brush makes many rare numbers, which lie right beside others.
void refuse_soft_edges(const Strokes& strokes) {
  constexpr int most_slivers = 5;
  std::map<int, std::int64_t> contacts;
  for (std::size_t i = 1; i < strokes.size(); ++i) {
    PaintedRun after = strokes[i - 1];
    after.box.x += after.box.width;
    if (after.label == strokes[i].label || reading_place(after) != reading_place(strokes[i]))
      continue;
    ++contacts[after.label];
    ++contacts[strokes[i].label];
  }
  const std::map<int, std::int64_t> sizes = painted_sizes(strokes);
  std::int64_t largest = 0;
  for (const auto& [label, size] : sizes) largest = std::max(largest, size);
  const auto slivers = std::ranges::count_if(sizes, [&](const auto& own) {
    return 4 * own.second < largest && 2 * contacts[own.first] > own.second;
  });
  if (slivers > most_slivers && 2 * slivers > std::ssize(sizes)) {
    throw Error(fmt::format(
        "the strokes hold {} numbers, most of them in slivers, as at the edge of a soft brush; "
        "paint with a hard one, and resize without interpolation",
        sizes.size()));
  }
}

// Of an 8-bit picture, of which so many pixels are transparent.
void read_as_picture(Strokes& strokes, std::int64_t pixels, std::int64_t transparent) {
  const bool colors =
      std::ranges::any_of(strokes, [](const auto& run) { return run.label >= paint_color_bit; });
  if (colors) number_colors(strokes);
  std::map<int, std::int64_t> sizes = painted_sizes(strokes);
  if (2 * sizes[colors ? white_class : UINT8_MAX] > pixels)
    throw Error("the strokes lie on a white or gray page; make it black or transparent");
  std::int64_t black = pixels - transparent;
  for (const auto& [label, size] : sizes) black -= size;
  if (colors && black > 0 && black < transparent)
    throw Error("some strokes are black, which stands for unpainted; give them another color");
  refuse_soft_edges(strokes);
}

void add_painted_runs(std::span<const double> numbers, const std::uint8_t* valid, const Box& row,
                      bool colors, Strokes& strokes) {
  for (std::int64_t x = 0; x < row.width; ++x) {
    const double number = numbers[x];
    if (number == 0 || (valid != nullptr && valid[x] == 0)) continue;
    if (number < 0 || (number > max_classes && !colors) || number != std::floor(number)) {
      throw Error(fmt::format("the strokes hold {}; classes are whole numbers from 1 to {}", number,
                              max_classes));
    }
    const std::int64_t first = x;
    while (x + 1 < row.width && numbers[x + 1] == number && (valid == nullptr || valid[x + 1] != 0))
      ++x;
    strokes.push_back(
        {{row.frame, row.z, row.y, row.x + first, 1, 1, x + 1 - first}, static_cast<int>(number)});
  }
}

class PaintedOver : public TileSource {
 public:
  PaintedOver(SourcePtr labels, Strokes strokes)
      : TileSource(labels->layout()), labels_(std::move(labels)), strokes_(std::move(strokes)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    Tile tile = labels_->read(box, scratch);
    tile.data = tile.type == PixelType::uint8 ? paint<std::uint8_t>(tile, scratch)
                                              : paint<std::uint16_t>(tile, scratch);
    return tile;
  }

 private:
  template <class Label>
  const void* paint(const Tile& tile, Scratch& scratch) const {
    const Box& box = tile.box;
    auto* labels = scratch.take<Label>(box.pixels());
    std::copy_n(tile.values<Label>(), box.pixels(), labels);
    for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
      const auto from_row = [&](std::int64_t y) {
        return std::ranges::lower_bound(strokes_, reading_place({{box.frame, z, y}}), {},
                                        reading_place);
      };
      for (const auto& [run, label] : std::span(from_row(box.y), from_row(box.y + box.height))) {
        const std::int64_t end = std::min(run.x + run.width, box.x + box.width);
        for (std::int64_t x = std::max(run.x, box.x); x < end; ++x) {
          if (Label& own = labels[box.index(z, run.y, x)]; own != 0) own = label;
        }
      }
    }
    return labels;
  }

  SourcePtr labels_;
  Strokes strokes_;
};

}  // namespace

std::map<int, std::int64_t> painted_sizes(const Strokes& strokes) {
  std::map<int, std::int64_t> sizes;
  for (const auto& [box, label] : strokes) sizes[label] += box.width;
  return sizes;
}

Strokes find_strokes(const TileSource& painted, const Shape& image, const Execution& execution) {
  const Layout& layout = painted.layout();
  if (layout.shape != image) {
    throw Error(fmt::format("the image's shape is {}, but that of the strokes is {}",
                            describe(image), describe(layout.shape)));
  }
  const bool colors = layout.channels == 3 && layout.type == PixelType::uint8;
  if (layout.channels != 1 && !colors) {
    throw Error(fmt::format("the strokes have {} channels; save them as class numbers in one",
                            layout.channels));
  }
  std::atomic<std::int64_t> transparent = 0;
  const auto scan = [&](Strokes& strokes, const Box& box, Scratch& scratch) {
    const Tile tile = painted.read(box, scratch);
    if (tile.valid != nullptr) transparent += std::count(tile.valid, tile.valid + box.pixels(), 0);
    auto* buffer = scratch.take<double>(box.width);
    const std::size_t size = size_of(layout.type) * layout.channels;
    const std::vector<std::byte> unpainted(box.width * size);
    for (std::size_t first = 0; first < box.pixels(); first += box.width) {
      if (std::memcmp(tile.values<std::byte>() + first * size, unpainted.data(),
                      unpainted.size()) == 0)
        continue;
      const std::int64_t row = first / box.width;
      add_painted_runs(
          {numbers_of_row(tile, first, buffer), static_cast<std::size_t>(box.width)},
          tile.valid == nullptr ? nullptr : tile.valid + first,
          {box.frame, box.z + row / box.height, box.y + row % box.height, box.x, 1, 1, box.width},
          colors, strokes);
    }
  };
  Strokes all;
  const Execution quietly{.threads = execution.threads};
  for (const Strokes& part : TilePass(layout, quietly).scan([] { return Strokes(); }, scan))
    all.insert(all.end(), part.begin(), part.end());
  std::ranges::sort(all, {}, reading_place);
  if (layout.type == PixelType::uint8) read_as_picture(all, image.pixels(), transparent);
  return all;
}

SourcePtr keep_painted(const SourcePtr& labels, Strokes strokes) {
  return strokes.empty() ? labels : std::make_shared<PaintedOver>(labels, std::move(strokes));
}

}  // namespace isopleth
