#pragma once

// What the examinations of a field and of a single cell share.

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "estimate/statistics.hpp"
#include "grid/grid.hpp"
#include "isopleth/malaria.hpp"
#include "malaria/cells.hpp"

namespace isopleth::smear {

/// For the steps on reduced grids, which are too short to share out.
inline const Execution one_thread{.threads = 1};

/// Enough pixels for the quantiles of a whole picture.
inline constexpr std::int64_t image_sample_size = 1 << 13;

/// The standard deviation of a Gaussian over its median absolute deviation.
inline constexpr float deviations_per_median = 1.48F;

template <class T>
Grid<T> cut_out(const Grid<T>& grid, const Box& box) {
  Grid<T> part({.height = box.height, .width = box.width});
  for (std::int64_t y = 0; y < box.height; ++y)
    std::copy_n(grid.row(box.y + y) + box.x, box.width, part.row(y));
  return part;
}

/// The same part of a field on another grid over it.
inline Box scaled_box(const Box& box, const Shape& from, const Shape& to) {
  const auto row = [&](std::int64_t y) { return (y * to.height + from.height / 2) / from.height; };
  const auto column = [&](std::int64_t x) { return (x * to.width + from.width / 2) / from.width; };
  return {.y = row(box.y),
          .x = column(box.x),
          .height = row(box.y + box.height) - row(box.y),
          .width = column(box.x + box.width) - column(box.x)};
}

/// `value(index)` for each pixel.
template <class Value>
Grid<float> grid_of(const Shape& shape, Value value) {
  Grid<float> grid(shape);
  float* values = grid.data();
  for (std::size_t i = 0, size = grid.size(); i < size; ++i) values[i] = value(i);
  return grid;
}

/// 1 where `test(index)` holds.
template <class Test>
Mask mask_where(const Shape& shape, Test test) {
  Mask mask(shape);
  // Bytes could otherwise alias whatever `test` reads, which keeps the loop from being vectorized.
  std::uint8_t* __restrict inside = mask.data();
  for (std::size_t i = 0, size = mask.size(); i < size; ++i) inside[i] = test(i) ? 1 : 0;
  return mask;
}

/// Every `step`th of the values inside the mask.
std::vector<float> values_inside(const Grid<float>& grid, const Mask& mask, std::size_t step = 1);

inline constexpr int red = 0;
inline constexpr int green = 1;
inline constexpr int blue = 2;

/// A plane for each of red, green and blue.
using Colors = std::array<Grid<float>, 3>;

/// Close to the optical density, -log(1 - absorbed), but finite: near black, a camera records
/// mostly noise.
inline float density_of(float absorbed) {
  return absorbed / (1 - parameters.density_bend * absorbed);
}

Colors resample_colors(const Colors& colors, const Shape& shape, const Execution& execution);

/// The view less the black parts that reach its edge.
Mask without_black_surround(const Colors& colors, const Mask& view);

/// The centers of two classes. They are equal if the values are.
struct TwoClasses {
  float low = 0;
  float high = 0;

  float gap() const { return high - low; }
  float between(float share) const { return low + share * gap(); }
};

/// Clusters values by "kmeans" or "fcm". Those above `ceiling` count as that.
TwoClasses split_in_two(std::span<const float> values, float ceiling, std::string_view method);

/// The shares of red, green and blue that a typical cell absorbs. Throws Error unless that is a
/// stain's color: pink, purple or slate blue.
std::array<float, 3> cell_color(const Colors& absorbed, const Mask& in_cells);

/// These throw Error.
[[noreturn]] void refuse_as_no_smear(std::string_view reason);
/// For a reason that a picture of one cell would give too.
[[noreturn]] void refuse_as_no_field(std::string_view reason);
[[noreturn]] void refuse_as_no_cell(std::string_view reason);

/// The cells of a picture, before any is judged.
struct Specimen {
  SeparatedCells cells;
  /// The share of the slide's light that is absorbed, on a grid twice as fine as the cells'.
  Colors absorbed;
  std::vector<std::string> notices;
};

/// `valid` is 0 where a pixel is left out, or is empty. Throws Error if the picture is no thin
/// smear.
Specimen find_field(Colors colors, const Mask& valid, std::string_view method,
                    const Execution& execution);

/// The one cell in the middle of a picture, on black or on the slide. Throws Error if there is
/// none.
Specimen find_single_cell(const Colors& colors, std::string_view method);

}  // namespace isopleth::smear
