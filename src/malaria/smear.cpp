#include "malaria/smear.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cluster/algorithms.hpp"
#include "estimate/lattice.hpp"
#include "estimate/statistics.hpp"
#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "isopleth/error.hpp"

namespace isopleth::smear {

std::vector<float> values_inside(const Grid<float>& grid, const Mask& mask, std::size_t step) {
  std::vector<float> values;
  for (std::size_t i = 0, size = grid.size(); i < size; i += step) {
    if (mask[i] != 0) values.push_back(grid[i]);
  }
  return values;
}

Colors resample_colors(const Colors& colors, const Shape& shape, const Execution& execution) {
  return {resample(colors[red], shape, execution), resample(colors[green], shape, execution),
          resample(colors[blue], shape, execution)};
}

Mask without_black_surround(const Colors& colors, const Mask& view) {
  const Grid<float> brightest = grid_of(view.shape(), [&](std::size_t i) {
    return std::max({colors[red][i], colors[green][i], colors[blue][i]});
  });
  const float black =
      parameters.black_level *
      quantile(lattice_values(brightest, view, image_sample_size), parameters.brightest_quantile);
  Mask lit =
      mask_where(view.shape(), [&](std::size_t i) { return view[i] != 0 && brightest[i] > black; });
  fill_holes(lit, INT64_MAX, one_thread);
  return lit;
}

TwoClasses split_in_two(std::span<const float> values, float ceiling, std::string_view method) {
  constexpr int levels = 256;
  if (values.empty()) return {};
  const float lowest = std::ranges::min(values);
  const float step = (ceiling - lowest) / (levels - 1);
  if (!(step > 0)) return {lowest, lowest};
  std::array<double, levels> counts{};
  for (const float value : values)
    ++counts[static_cast<std::size_t>((std::min(value, ceiling) - lowest + step / 2) / step)];

  Points points;
  for (int level = 0; level < levels; ++level) {
    if (counts[level] == 0) continue;
    points.values.push_back(level);
    points.weights.push_back(counts[level]);
  }
  if (points.size() < 2) return {lowest, lowest};
  const FitSettings settings{.k = 2, .execution = {.threads = 1}};
  Centers centers = kmeans_start(points, settings);
  if (method == "fcm") centers = solve_fcm(points, centers, settings).centers;
  const auto [low, high] = std::minmax(centers.front()[0], centers.back()[0]);
  return {lowest + step * static_cast<float>(low), lowest + step * static_cast<float>(high)};
}

std::array<float, 3> cell_color(const Colors& absorbed, const Mask& in_cells) {
  const auto sample = [&](int channel) {
    return lattice_values(absorbed[channel], in_cells, image_sample_size);
  };
  const std::array samples{sample(red), sample(green), sample(blue)};
  std::vector<float> colorfulness;
  for (std::size_t i = 0; i < samples[red].size(); ++i) {
    const auto [least, most] = std::minmax({samples[red][i], samples[green][i], samples[blue][i]});
    colorfulness.push_back(most - least);
  }
  if (quantile(std::move(colorfulness), parameters.colorfulness_quantile) <
      parameters.least_colorfulness)
    refuse_as_no_smear("its cells are gray, and parasites are told by their color");

  const std::array color{median(samples[red]), median(samples[green]), median(samples[blue])};
  const auto [least, most] = std::ranges::minmax(color);
  if (least < -most / parameters.absorbed_over_gained)
    refuse_as_no_smear("its cells are brighter than their background");
  if (color[green] < most / parameters.absorbed_over_green)
    refuse_as_no_smear("its cells are not pink, purple or slate blue");
  return color;
}

void refuse_as_no_cell(std::string_view reason) {
  throw Error(fmt::format("this is no picture of one stained cell: {}", reason));
}

void refuse_as_no_smear(std::string_view reason) {
  throw Error(fmt::format("this is no stained thin smear: {}", reason));
}

void refuse_as_no_field(std::string_view reason) {
  refuse_as_no_smear(fmt::format("{}; for a picture of one cell, use the option cropped", reason));
}

}  // namespace isopleth::smear
