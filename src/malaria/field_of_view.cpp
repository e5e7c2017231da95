#include "malaria/field_of_view.hpp"

#include <cmath>

#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "malaria/statistics.hpp"
#include "summary/quantile.hpp"

namespace isopleth::smear {
namespace {

// Shares of the brightest light, and of a corner's.
constexpr float black_level = 0.2F;
constexpr float padding_tolerance = 0.015F;
constexpr float flat_tolerance = 0.002F;

// Padding has its corner's color without any noise, and lies only at the ends of rows. A
// background of one color also shows between the cells.
void remove_padding(const Colors& colors, std::size_t corner, float tolerance, Mask& view) {
  constexpr double most_between = 0.02;
  constexpr double least_flat = 0.7;
  const float light = std::max({colors[red][corner], colors[green][corner], colors[blue][corner]});
  const Grid<float> difference = grid_of(view.shape(), [&](std::size_t i) {
    const auto in = [&](int c) { return std::abs(colors[c][i] - colors[c][corner]); };
    return std::max({in(red), in(green), in(blue)});
  });
  const auto alike = [&](float value) { return value <= tolerance * light; };
  const auto equal = [&](float value) { return value <= flat_tolerance * light; };

  Mask trimmed(view.shape(), 0);
  double kept = 0;
  double between = 0;
  double flat = 0;
  for (std::int64_t y = 0; y < view.height(); ++y) {
    const float* row = difference.row(y);
    const float* end = row + view.width();
    const float* first = std::find_if_not(row, end, alike);
    const float* last = end;
    while (last != first && alike(last[-1])) --last;
    std::copy_n(view.row(y) + (first - row), last - first, trimmed.row(y) + (first - row));
    kept += static_cast<double>(last - first);
    between += static_cast<double>(std::count_if(first, last, alike));
    flat += static_cast<double>(std::count_if(row, first, equal) + std::count_if(last, end, equal));
  }
  const double padding = static_cast<double>(view.size()) - kept;
  if (flat > static_cast<double>(view.width()) && flat > least_flat * padding &&
      between < most_between * kept)
    view = std::move(trimmed);
}

}  // namespace

Mask without_black_surround(const Colors& colors, const Mask& view) {
  const Grid<float> brightest = grid_of(view.shape(), [&](std::size_t i) {
    return std::max({colors[red][i], colors[green][i], colors[blue][i]});
  });
  const float black = black_level * quantile(values_inside(brightest, view, 13), 0.98);
  Mask lit =
      mask_where(view.shape(), [&](std::size_t i) { return view[i] != 0 && brightest[i] > black; });
  fill_holes(lit, INT64_MAX, one_thread);
  return lit;
}

Mask find_field_of_view(const Colors& colors) {
  Mask view(colors[green].shape(), 1);
  for (const std::size_t corner : {std::size_t{0}, view.size() - 1}) {
    // The second try is for a background of nearly the padding's color.
    for (const float tolerance : {padding_tolerance, flat_tolerance}) {
      if (view[corner] != 0) remove_padding(colors, corner, tolerance, view);
    }
  }
  // Shrinking first also takes the padding's blurred rim, which would wall in a black surround.
  view = eroded(view, {0, 1, 1}, one_thread);
  return eroded(without_black_surround(colors, view), {0, 1, 1}, one_thread);
}

}  // namespace isopleth::smear
