#include <cmath>

#include "image/simd.hpp"
#include "measure/object_boundary.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "measure/object_boundary_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

// The label of each pixel that has a side on another label or on the image's edge; 0 elsewhere.
template <class T>
void keep_outermost(const T* HWY_RESTRICT labels, const Shape& shape, std::int64_t y,
                    T* HWY_RESTRICT outermost) {
  const std::int64_t width = shape.width;
  if (y < 0 || y >= shape.height) {
    std::fill_n(outermost, width, 0);
    return;
  }
  const T* row = labels + y * width;
  if (y == 0 || y + 1 == shape.height) {
    std::copy_n(row, width, outermost);
    return;
  }
  outermost[0] = row[0];
  for (std::int64_t x = 1; x < width - 1; ++x) {
    const T own = row[x];
    const T differences =
        (own ^ row[x - 1]) | (own ^ row[x + 1]) | (own ^ row[x - width]) | (own ^ row[x + width]);
    outermost[x] = differences != 0 ? own : 0;
  }
  outermost[width - 1] = row[width - 1];
}

// For each outermost pixel, how many of its object lie beside it, plus 3 for each above or below,
// plus 9 for each at a corner.
template <class T>
void code_outermost(const T* HWY_RESTRICT above, const T* HWY_RESTRICT row,
                    const T* HWY_RESTRICT below, std::int64_t width,
                    std::uint8_t* HWY_RESTRICT codes) {
  for (std::int64_t x = 0; x < width; ++x) {
    const T own = row[x];
    const auto count = [own](T a, T b) -> T { return T{a == own} + T{b == own}; };
    const T code = count(row[x - 1], row[x + 1]) + 3 * count(above[x], below[x]) +
                   9 * (count(above[x - 1], above[x + 1]) + count(below[x - 1], below[x + 1]));
    codes[x] = own != 0 ? code : 0;
  }
}

template <class T>
void sum_typed_steps(const Runs& runs, const T* labels, std::int64_t first, std::int64_t last,
                     const std::int64_t* steps, double unit, double* lengths) {
  const std::int64_t width = runs.shape.width;
  std::vector<T> padded(3 * (width + 2));
  std::vector<std::uint8_t> codes(width);
  const auto line = [&](std::int64_t y) { return padded.data() + (y + 1) % 3 * (width + 2) + 1; };
  for (std::int64_t y = first - 2; y < last; ++y) {
    keep_outermost(labels, runs.shape, y + 1, line(y + 1));
    if (y < first || runs.row(y).empty()) continue;
    code_outermost(line(y - 1), line(y), line(y + 1), width, codes.data());
    double* length = lengths + runs.row_starts[y];
    for (const Run& run : runs.row(y)) {
      std::int64_t sum = 0;
      for (std::int32_t x = run.begin; x < run.end; ++x) sum += steps[codes[x]];
      *length++ = static_cast<double>(sum) * unit;
    }
  }
}

void sum_perimeter_steps(const Runs& runs, PixelType type, const void* labels, std::int64_t first,
                         std::int64_t last, const std::int64_t* steps, double unit,
                         double* lengths) {
  const auto sum = [&]<class T>(T) {
    sum_typed_steps(runs, static_cast<const T*>(labels), first, last, steps, unit, lengths);
  };
  if (type == PixelType::uint8) return sum(std::uint8_t{});
  if (type == PixelType::uint16) return sum(std::uint16_t{});
  sum(std::uint32_t{});
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

// The length of the path within a pixel that has so many outermost neighbors.
double perimeter_step(int beside, int upright, int corners, const PerAxis& spacing) {
  const int sides = beside + upright;
  const double diagonal = std::sqrt(spacing[1] * spacing[1] + spacing[2] * spacing[2]);
  const double straight = (beside * spacing[2] + upright * spacing[1]) / std::max(sides, 1);
  if (sides == 2 || sides == 3) return corners <= 2 ? straight : 0;
  if ((sides == 0 && corners == 2) || (sides == 1 && corners == 3)) return diagonal;
  return sides == 1 && (corners == 1 || corners == 2) ? (straight + diagonal) / 2 : 0;
}

Grid<double> one_for_each_run(const Runs& runs) {
  return Grid<double>({.height = 1, .width = std::ssize(runs.all)});
}

}  // namespace

Grid<double> run_perimeters(const Runs& runs, PixelType type, const void* labels,
                            const PerAxis& spacing, const Execution& execution) {
  // Whole numbers add up faster. The longest row still fits, and the error is below 1e-9.
  const double unit = std::max(spacing[1], spacing[2]) * 0x1p-31;
  std::array<std::int64_t, 45> steps{};
  for (int code = 0; code < std::ssize(steps); ++code)
    steps[code] = std::llround(perimeter_step(code % 3, code / 3 % 3, code / 9, spacing) / unit);
  Grid<double> lengths = one_for_each_run(runs);
  for_ranges(runs.rows(), runs.shape.width, execution, [&](std::int64_t first, std::int64_t last) {
    ISOPLETH_DISPATCH(sum_perimeter_steps)
    (runs, type, labels, first, last, steps.data(), unit, lengths.data());
  });
  return lengths;
}

Grid<double> run_surfaces(const Runs& runs, const PerAxis& spacing) {
  // Two faces, each counting two thirds.
  const double pair = spacing[0] * spacing[1] * spacing[2] * 4 / 3;
  const PerAxis faces{pair / spacing[0], pair / spacing[1], pair / spacing[2]};
  Grid<double> areas = one_for_each_run(runs);
  std::ranges::transform(runs.all, areas.begin(), [&](const Run& run) {
    return faces[2] + (faces[0] + faces[1]) * (run.end - run.begin);
  });
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    for_earlier_neighbors(runs, row, 0, [&](int axis, const Run& run, const Run& other) {
      if (run.label != other.label) return;
      areas[&run - runs.all.data()] -=
          faces[axis] * (std::min(run.end, other.end) - std::max(run.begin, other.begin));
    });
  }
  return areas;
}

}  // namespace isopleth
#endif
