#include "malaria/field_of_view.hpp"

#include "malaria/statistics.hpp"
#include "spatial/components.hpp"

namespace isopleth::smear {
namespace {

// As shares of the brightest light.
constexpr float black_level = 0.2F;
constexpr float white_level = 0.985F;
constexpr std::int64_t rim_pixels = 2;

// White padding lies only at the ends of rows. A white background also shows between the cells.
void remove_white_padding(const Colors& colors, Mask& view) {
  constexpr double most_white_between = 0.02;
  const std::array<float, 3> tops{std::ranges::max(colors[red]), std::ranges::max(colors[green]),
                                  std::ranges::max(colors[blue])};
  const Mask white = mask_where(view.shape(), [&](std::size_t i) {
    return colors[red][i] >= white_level * tops[red] &&
           colors[green][i] >= white_level * tops[green] &&
           colors[blue][i] >= white_level * tops[blue];
  });
  Mask trimmed = view.clone();
  std::int64_t between = 0;
  std::int64_t kept = 0;
  for (std::int64_t y = 0; y < view.height(); ++y) {
    const std::uint8_t* row = white.row(y);
    std::int64_t first = 0;
    std::int64_t last = view.width();
    while (first < last && row[first] != 0) trimmed.row(y)[first++] = 0;
    while (first < last && row[last - 1] != 0) trimmed.row(y)[--last] = 0;
    between += std::count(row + first, row + last, 1);
    kept += last - first;
  }
  // The brightest corner of an unevenly lit field is not padding either: that ends in a step.
  const std::vector<float> inside = values_inside(colors[green], trimmed, 13);
  const bool step = quantile(inside, 0.98) < white_level * white_level * tops[green] ||
                    quantile(values_inside(colors[red], trimmed, 13), 0.98) <
                        white_level * white_level * tops[red];
  if (step && static_cast<double>(between) < most_white_between * static_cast<double>(kept))
    view = std::move(trimmed);
}

}  // namespace

Mask without_black_surround(const Colors& colors) {
  Grid<float> brightest(colors[red].shape());
  for (std::size_t i = 0, size = brightest.size(); i < size; ++i)
    brightest[i] = std::max({colors[red][i], colors[green][i], colors[blue][i]});
  const float black =
      black_level * quantile(values_inside(brightest, Mask(brightest.shape(), 1), 13), 0.98);
  Mask lit = mask_where(brightest.shape(), [&](std::size_t i) { return brightest[i] > black; });
  fill_holes(lit);
  return lit;
}

Mask find_field_of_view(const Colors& colors) {
  Mask view = without_black_surround(colors);
  remove_white_padding(colors, view);
  if (std::ranges::find(view, 0) == view.end()) return view;
  return shrunk(view, rim_pixels);
}

}  // namespace isopleth::smear
