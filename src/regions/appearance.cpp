#include "regions/appearance.hpp"

#include <cmath>

#include "filter/pointwise.hpp"
#include "grid/grid.hpp"
#include "grid/separable.hpp"
#include "image/view_source.hpp"

namespace isopleth {
namespace {

constexpr float lightness_range = 100;
// Shading changes the lightness within an object; its hue changes more often between objects.
constexpr float chroma_weight = 2.2F;
constexpr double gradient_sigma = 0.8;
constexpr float curvature_unit = 2;

Features weighted_lab(const Features& rgb, const Execution& execution) {
  Image pixels(PixelType::float32, rgb[0].shape(), 3);
  float* values = pixels.values<float>().data();
  for (std::size_t i = 0, count = rgb[0].size(); i < count; ++i) {
    for (int c = 0; c < 3; ++c) values[3 * i + c] = rgb[c][i];
  }
  Features lab =
      read_planes(*to_lab(std::make_shared<ViewSource>(pixels.view()), 1), execution).channels;
  for (const int c : {1, 2}) {
    for (float& value : lab[c]) value *= chroma_weight;
  }
  return lab;
}

// Combines each block of 2x2; a last odd row or column counts twice.
template <class T, class Combine>
Grid<T> combine_blocks(const Grid<T>& grid, Combine combine) {
  Grid<T> coarse(coarse_shape(grid.shape()));
  const std::int64_t last = grid.width() - 1;
  for (std::int64_t y = 0; y < coarse.height(); ++y) {
    const T* upper = grid.row(2 * y);
    const T* lower = grid.row(std::min(2 * y + 1, grid.height() - 1));
    T* out = coarse.row(y);
    for (std::int64_t x = 0; x < (last + 1) / 2; ++x)
      out[x] = combine(upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]);
    if (last % 2 == 0) out[last / 2] = combine(upper[last], upper[last], lower[last], lower[last]);
  }
  return coarse;
}

// Calls `visit(left, x, right)` along a row whose ends repeat; the middle is vectorized.
template <class Visit>
void along_row(std::int64_t width, Visit visit) {
  visit(0, 0, std::min(1L, width - 1));
  for (std::int64_t x = 1; x < width - 1; ++x) visit(x - 1, x, x + 1);
  if (width > 1) visit(width - 2, width - 1, width - 1);
}

}  // namespace

Appearance::Appearance(const Planes& planes, const Execution& execution) {
  const bool rgb = planes.channels.size() == 3;
  const float band_weight = 1 / std::sqrt(static_cast<float>(planes.channels.size()));
  if (rgb) {
    colors = weighted_lab(planes.channels, execution);
  } else {
    for (const Grid<float>& band : planes.channels) {
      for (float& value : colors.emplace_back(band.clone())) value *= lightness_range * band_weight;
    }
  }
  for (const Grid<float>& color : colors) {
    coarse_colors.push_back(combine_blocks(
        color, [](float a, float b, float c, float d) { return ((a + b) + (c + d)) / 4; }));
  }
  coarse_lightness = rgb ? coarse_colors[0].clone() : Grid<float>(coarse_colors[0].shape(), 0);
  for (std::size_t c = 0; !rgb && c < colors.size(); ++c) {
    std::ranges::transform(coarse_lightness, coarse_colors[c], coarse_lightness.begin(),
                           [=](float sum, float value) { return sum + band_weight * value; });
  }
  if (planes.valid.empty()) return;
  coarse_valid =
      combine_blocks(planes.valid, [](int a, int b, int c, int d) { return a | b | c | d; });
}

Grid<float> color_gradient(const Features& colors, const Execution& execution) {
  Grid<float> gradient(colors[0].shape(), 0);
  for (const Grid<float>& color : colors) {
    const Grid<float> smooth = gaussian_blur(color, gradient_sigma, execution);
    for (std::int64_t y = 0; y < smooth.height(); ++y) {
      const float* above = smooth.row(std::max(y - 1, 0L));
      const float* middle = smooth.row(y);
      const float* below = smooth.row(std::min(y + 1, smooth.height() - 1));
      float* squares = gradient.row(y);
      along_row(smooth.width(), [=](std::int64_t left, std::int64_t x, std::int64_t right) {
        const float across = middle[right] - middle[left];
        const float down = below[x] - above[x];
        squares[x] += across * across + down * down;
      });
    }
  }
  for (float& value : gradient) value = std::sqrt(value) / 2;
  return gradient;
}

Features texture_of(const Grid<float>& lightness) {
  Features texture;
  for (const auto& [down, across] : {std::pair{0, 1}, {1, 0}, {1, 1}, {-1, 1}}) {
    Grid<float>& curvature = texture.emplace_back(lightness.shape());
    const std::int64_t last = lightness.height() - 1;
    for (std::int64_t y = 0; y <= last; ++y) {
      const float* before = lightness.row(std::clamp(y - down, 0L, last));
      const float* middle = lightness.row(y);
      const float* after = lightness.row(std::clamp(y + down, 0L, last));
      float* out = curvature.row(y);
      const bool sideways = across != 0;
      along_row(lightness.width(), [=](std::int64_t left, std::int64_t x, std::int64_t right) {
        const float ends = sideways ? before[left] + after[right] : before[x] + after[x];
        out[x] = rough_log(1 + std::abs(ends - 2 * middle[x]) / curvature_unit);
      });
    }
  }
  return texture;
}

}  // namespace isopleth
