#include "malaria/lighting.hpp"

#include <cmath>

#include "grid/separable.hpp"
#include "summary/quantile.hpp"

namespace isopleth::smear {
namespace {

constexpr double lighting_samples = 12000;
// The degree rises as the slide's pixels become better known.
constexpr std::array lighting_degrees{2, 2, 2, 4, 4};
// Pixels this far from the slide's class toward the cells' are partly cell.
constexpr float bare_limit = 0.3F;

// Nuclei and dirt are few but dark, and would take the cells' class for themselves, so the darkest
// pixels are capped. In a nearly empty field, though, those are the cells.
float darkest_cell(const std::vector<float>& absorbed) {
  constexpr float most_times_a_cell = 6;
  const float common = quantile(absorbed, 0.96);
  const float rare = quantile(absorbed, 0.998);
  return rare > most_times_a_cell * common ? rare : common;
}

}  // namespace

Lighting measure_lighting(const Colors& colors, const Mask& view, std::string_view method) {
  const auto in_view = static_cast<double>(std::ranges::count(view, 1));
  const Shape shape =
      scaled_shape(view.shape(), std::sqrt(lighting_samples / std::max(in_view, lighting_samples)));
  const Mask inside = resample_nearest(view, shape);
  const Grid<float> greens = resample_nearest(colors[green], shape);
  Grid<float> bare(shape);
  std::ranges::copy(inside, bare.begin());

  Lighting lighting;
  for (const int degree : lighting_degrees) {
    lighting.background[green] = fit_surface(greens, bare, degree);
    const Grid<float> absorbed = absorption(greens, lighting.background[green], inside);
    const std::vector<float> values = values_inside(absorbed, inside);
    lighting.absorbed = split_in_two(values, darkest_cell(values), method);
    const float limit = lighting.absorbed.between(bare_limit);
    for (std::size_t i = 0; i < bare.size(); ++i)
      bare[i] = inside[i] != 0 && absorbed[i] <= limit ? 1 : 0;
  }
  for (const int channel : {red, blue}) {
    lighting.background[channel] =
        fit_surface(resample_nearest(colors[channel], shape), bare, lighting_degrees.back());
  }
  return lighting;
}

Grid<float> absorption(const Grid<float>& plane, const Surface& background, const Mask& view) {
  Grid<float> result = evaluate_surface(background, plane.shape(), one_thread);
  float* light = result.data();
  const float* seen = plane.data();
  const std::uint8_t* inside = view.data();
  for (std::size_t i = 0, size = result.size(); i < size; ++i) {
    const float absorbed = std::min(std::max(1 - seen[i] / light[i], -1.0F), 1.0F);
    light[i] = ((inside[i] != 0) & (light[i] > 0)) ? absorbed : 0;
  }
  return result;
}

Grid<float> cell_opacity(const Grid<float>& green_plane, const Lighting& lighting,
                         const Mask& view) {
  Grid<float> opacity = absorption(green_plane, lighting.background[green], view);
  const TwoClasses classes = lighting.absorbed;
  for (float& value : opacity) value = (value - classes.low) / classes.gap();
  return opacity;
}

}  // namespace isopleth::smear
