#include "report/pictures.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "filter/pointwise.hpp"
#include "grid/moments.hpp"
#include "image/pixel_type.hpp"
#include "image/tile.hpp"
#include "image/view_source.hpp"
#include "io/grid.hpp"
#include "io/palette.hpp"
#include "report/display.hpp"

namespace isopleth {
namespace {

// Of 256: how much of an overlay's pixel is its label's color.
constexpr int tint_strength = 120;

template <class Function>
void with_label_values(const Image& labels, Function function) {
  if (labels.type() == PixelType::uint8) return function(labels.values<std::uint8_t>());
  function(labels.values<std::uint16_t>());
}

template <class T>
T nearest_value_of_type(double value) {
  if constexpr (std::is_integral_v<T>) {
    if (value >= static_cast<double>(std::numeric_limits<T>::max()))
      return std::numeric_limits<T>::max();
    value =
        std::max(std::floor(value + 0.5), static_cast<double>(std::numeric_limits<T>::lowest()));
  }
  return static_cast<T>(value);
}

Image tint(const ImageView& image, const Image& labels, const Execution& execution) {
  const Image gray = [&] {
    Image shown = display_image(image, execution);
    if (shown.channels() == 1) return shown;
    return render(*to_gray(std::make_shared<ViewSource>(shown.view()), false), execution);
  }();
  Image picture(PixelType::uint8, gray.shape(), 3);
  with_label_values(labels, [&](auto values) {
    std::vector<Color> colors(std::size_t{std::ranges::max(values)} + 1);
    for (std::size_t label = 0; label < colors.size(); ++label) colors[label] = label_color(label);
    const std::int64_t width = gray.shape().width;
    for_ranges(gray.shape().height, width, execution, [&](std::int64_t first, std::int64_t last) {
      const std::uint8_t* brightness = &gray.values<std::uint8_t>()[first * width];
      std::uint8_t* out = &picture.values<std::uint8_t>()[3 * first * width];
      const Color* palette = colors.data();
      for (const auto label : values.subspan(first * width, (last - first) * width)) {
        const int kept = *brightness++ * (256 - tint_strength);
        for (const int part : palette[label]) *out++ = (kept + part * tint_strength) >> 8;
      }
    });
  });
  return picture;
}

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
      const T* above = labels + std::max<std::int64_t>(y - thickness, 0) * width;
      const T* below = labels + std::min(y + thickness, height - 1) * width;
      for (std::int64_t x = 0; x < width; ++x) {
        const T label = row[x];
        if (label == 0) continue;
        if (above[x] != label || below[x] != label ||
            row[std::max<std::int64_t>(x - thickness, 0)] != label ||
            row[std::min(x + thickness, width - 1)] != label)
          std::ranges::copy(colors[(label - 1) % colors.size()], pixels + 3 * (y * width + x));
      }
    }
  });
}

Image outline_plane(const ImageView& image, const Image& labels, std::span<const Color> colors,
                    const Execution& execution) {
  const Image shown = brightened_image(image, execution);
  Image picture(PixelType::uint8, shown.shape(), 3);
  const std::int64_t width = shown.shape().width;
  for_ranges(shown.shape().height, width, execution, [&](std::int64_t first, std::int64_t last) {
    const auto values = shown.values<std::uint8_t>().subspan(
        first * width * shown.channels(), (last - first) * width * shown.channels());
    std::uint8_t* out = &picture.values<std::uint8_t>()[3 * first * width];
    if (shown.channels() == 3) {
      std::ranges::copy(values, out);
    } else {
      for (const std::uint8_t value : values) out = std::fill_n(out, 3, value);
    }
  });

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

Image overlay_picture(const Image& image, const Image& labels, const Execution& execution) {
  if (image.shape().depth * image.shape().frames == 1) return tint(image.view(), labels, execution);
  return tint(middle_slices(image.view(), image.geometry).view(),
              middle_slices(labels.view(), image.geometry), execution);
}

Image quantized_image(const Image& labels, const Centers& centers, PixelType type) {
  const std::size_t channels = centers.empty() ? 1 : centers[0].size();
  Image quantized(type, labels.shape(), static_cast<int>(channels));
  visit_type(type, [&]<class T>(T) {
    std::vector<T> table(channels, std::numeric_limits<T>::quiet_NaN());
    for (const std::vector<double>& center : centers) {
      for (const double value : center) table.push_back(nearest_value_of_type<T>(value));
    }
    with_label_values(labels, [&](auto values) {
      T* out = quantized.values<T>().data();
      for (const std::size_t label : values) {
        for (std::size_t c = 0; c < channels; ++c) *out++ = table[label * channels + c];
      }
    });
  });
  return quantized;
}

Image class_mask(const Image& labels, int label) {
  Image mask(PixelType::uint8, labels.shape());
  with_label_values(labels, [&](auto values) {
    std::ranges::transform(values, mask.values<std::uint8_t>().data(),
                           [label](int value) { return value == label ? 255 : 0; });
  });
  return mask;
}

Image outline_picture(const Image& image, const Image& labels, std::span<const Color> colors,
                      const Execution& execution) {
  if (colors.empty()) colors = bright_outline_colors;
  if (image.shape().depth * image.shape().frames == 1)
    return outline_plane(image.view(), labels, colors, execution);
  return outline_plane(middle_slices(image.view(), image.geometry).view(),
                       middle_slices(labels.view(), image.geometry), colors, execution);
}

Image object_picture(const Image& image, const Image& mask, const Execution& execution) {
  const Geometry& geometry = image.geometry;
  if (image.shape().depth == 1) return outline_picture(image, mask, {}, execution);
  if (!geometry.slice_positions.empty()) {
    return object_picture(on_even_slices(image.view(), geometry),
                          on_even_slices(mask.view(), geometry), execution);
  }
  const Shape& shape = mask.shape();
  const Runs runs = runs_of(mask.values<std::uint8_t>().data(), shape, true, execution);
  if (runs.all.empty()) return outline_picture(image, mask, {}, execution);

  // The centroid of a bent object may lie outside it, so the nearest of its voxels is taken.
  const Moments moments = moments_of(runs)[1];
  const auto mean = [&](int axis) { return std::llround(moments.sums[axis] / moments.size); };
  std::array<std::int64_t, 3> voxel{};
  std::int64_t least = INT64_MAX;
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    for (const Run& run : runs.row(row)) {
      const std::array at{row / shape.height, row % shape.height,
                          std::clamp<std::int64_t>(mean(2), run.begin, run.end - 1)};
      const std::int64_t gap =
          std::abs(at[0] - mean(0)) + std::abs(at[1] - mean(1)) + std::abs(at[2] - mean(2));
      if (gap < least) std::tie(least, voxel) = std::pair(gap, at);
    }
  }
  Box shown = bounds_of(runs);
  const auto widen = [](std::int64_t& first, std::int64_t& side, std::int64_t length) {
    const std::int64_t room = std::max<std::int64_t>(side, length / 8);
    const std::int64_t end = std::min(first + side + room, length);
    first = std::max<std::int64_t>(first - room, 0);
    side = end - first;
  };
  widen(shown.z, shown.depth, shape.depth);
  widen(shown.y, shown.height, shape.height);
  widen(shown.x, shown.width, shape.width);
  voxel = {voxel[0] - shown.z, voxel[1] - shown.y, voxel[2] - shown.x};
  return outline_plane(middle_slices(crop(image.view(), shown), geometry, voxel).view(),
                       middle_slices(crop(mask.view(), shown), geometry, voxel),
                       bright_outline_colors, execution);
}

Reduction::Reduction(const Layout& layout, const Geometry& geometry, std::int64_t most_pixels) {
  const Shape& full = layout.shape;
  Shape shape{1, full.depth, full.height, full.width};
  while (shape.pixels() > most_pixels) {
    // A volume of a few large slices keeps them all.
    if (shape.depth > std::max(shape.height, shape.width)) {
      ++steps_[0];
    } else {
      steps_[2] = ++steps_[1];
    }
    shape = {1, divide_up(full.depth, steps_[0]), divide_up(full.height, steps_[1]),
             divide_up(full.width, steps_[2])};
  }
  image_ = Image(layout.type, shape, layout.channels);
  image_.ensure_mask();
  auto& spacing = image_.geometry.spacing = geometry.spacing.value_or(std::array{1.0, 1.0, 1.0});
  for (int axis = 0; axis < 3; ++axis) (*spacing)[axis] *= static_cast<double>(steps_[axis]);
}

void Reduction::add(const Tile& tile) {
  const Box& box = tile.box;
  if (box.frame != 0) return;
  const Box kept{.height = image_.shape().height, .width = image_.shape().width};
  const std::size_t size = tile.channels * size_of(tile.type);
  std::byte* pixels = image_.bytes().data();
  std::uint8_t* mask = image_.ensure_mask().data();
  const auto [z_step, y_step, x_step] = steps_;
  for (std::int64_t z = divide_up(box.z, z_step); z * z_step < box.z + box.depth; ++z) {
    for (std::int64_t y = divide_up(box.y, y_step); y * y_step < box.y + box.height; ++y) {
      for (std::int64_t x = divide_up(box.x, x_step); x * x_step < box.x + box.width; ++x) {
        const std::size_t from = box.index(z * z_step, y * y_step, x * x_step);
        std::memcpy(pixels + kept.index(z, y, x) * size, tile.values<std::byte>() + from * size,
                    size);
        if (tile.valid != nullptr) mask[kept.index(z, y, x)] = tile.valid[from];
      }
    }
  }
}

}  // namespace isopleth
