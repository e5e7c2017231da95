#include "malaria/cell_color.hpp"

#include "malaria/refusals.hpp"
#include "malaria/statistics.hpp"
#include "summary/quantile.hpp"

namespace isopleth::smear {

std::array<float, 3> cell_color(const Colors& absorbed, const Mask& in_cells) {
  const std::size_t step = in_cells.size() > 100'000 ? 31 : 1;
  constexpr float least_colorfulness = 0.015F;
  const auto sample = [&](int channel) { return values_inside(absorbed[channel], in_cells, step); };
  const std::array samples{sample(red), sample(green), sample(blue)};
  std::vector<float> colorfulness;
  for (std::size_t i = 0; i < samples[red].size(); ++i) {
    const auto [least, most] = std::minmax({samples[red][i], samples[green][i], samples[blue][i]});
    colorfulness.push_back(most - least);
  }
  if (quantile(std::move(colorfulness), 0.9) < least_colorfulness)
    refuse_as_no_smear("its cells are gray, and parasites are told by their color");

  const std::array color{median(samples[red]), median(samples[green]), median(samples[blue])};
  const auto [least, most] = std::ranges::minmax(color);
  if (least < -most / 4) refuse_as_no_smear("its cells are brighter than their background");
  if (color[green] < most / 2) refuse_as_no_smear("its cells are not pink, purple or slate blue");
  return color;
}

float ink_level_of(const std::array<float, 3>& color) {
  // Of the light that a cell would pass.
  constexpr float passed_by_ink = 0.55F;
  return 1 - passed_by_ink * (1 - std::ranges::min(color));
}

}  // namespace isopleth::smear
