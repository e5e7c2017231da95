#include "report/outlines.hpp"

#include <algorithm>

#include "grid/grid.hpp"
#include "report/display.hpp"

namespace isopleth {
namespace {

constexpr std::array<Color, 7> bright_outline_colors{{{255, 214, 0},
                                                      {0, 229, 255},
                                                      {255, 82, 82},
                                                      {105, 240, 100},
                                                      {234, 128, 252},
                                                      {255, 145, 0},
                                                      {100, 150, 255}}};

// Lines grow by a pixel for each such length of the picture, to stay visible on a screen.
constexpr std::int64_t picture_length_per_line_pixel = 1500;

template <class T>
void draw_outlines(const T* labels, std::span<const Color> colors, Image& picture,
                   const Execution& execution) {
  const std::int64_t height = picture.shape().height;
  const std::int64_t width = picture.shape().width;
  const std::int64_t thickness = 1 + std::max(height, width) / picture_length_per_line_pixel;
  std::uint8_t* pixels = picture.values<std::uint8_t>().data();
  for_ranges(height, width, execution, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t y = first; y < last; ++y) {
      const T* row = labels + y * width;
      const T* above = labels + std::max(y - thickness, 0L) * width;
      const T* below = labels + std::min(y + thickness, height - 1) * width;
      for (std::int64_t x = 0; x < width; ++x) {
        const T label = row[x];
        if (label == 0) continue;
        if (above[x] != label || below[x] != label || row[std::max(x - thickness, 0L)] != label ||
            row[std::min(x + thickness, width - 1)] != label)
          std::ranges::copy(colors[(label - 1) % colors.size()], pixels + 3 * (y * width + x));
      }
    }
  });
}

Image outline_plane(const ImageView& image, const Image& labels, std::span<const Color> colors,
                    const Execution& execution) {
  const Image shown = display_image(image, execution);
  Image picture(PixelType::uint8, shown.shape(), 3);
  std::uint8_t* out = picture.values<std::uint8_t>().data();
  const int copies = 3 / shown.channels();
  for (const std::uint8_t value : shown.values<std::uint8_t>())
    out = std::fill_n(out, copies, value);

  if (size_of(labels.type()) == 1) {
    draw_outlines(labels.values<std::uint8_t>().data(), colors, picture, execution);
  } else if (size_of(labels.type()) == 2) {
    draw_outlines(labels.values<std::uint16_t>().data(), colors, picture, execution);
  } else {
    draw_outlines(labels.values<std::uint32_t>().data(), colors, picture, execution);
  }
  return picture;
}

}  // namespace

Image outline_picture(const Image& image, const Image& labels, std::span<const Color> colors,
                      const Execution& execution) {
  if (colors.empty()) colors = bright_outline_colors;
  if (image.shape().depth * image.shape().frames == 1)
    return outline_plane(image.view(), labels, colors, execution);
  return outline_plane(middle_slices(image.view(), image.geometry).view(),
                       middle_slices(labels.view(), image.geometry), colors, execution);
}

}  // namespace isopleth
