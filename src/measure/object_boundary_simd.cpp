#include <cmath>

#include "image/pixel_type.hpp"
#include "image/simd.hpp"
#include "measure/bands.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "measure/object_boundary_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

constexpr int row_padding = 16;

// The label of each pixel that has a side on another label; 0 elsewhere. Rows are padded.
template <class T>
void keep_outermost(const T* HWY_RESTRICT above, const T* HWY_RESTRICT row,
                    const T* HWY_RESTRICT below, std::int64_t width, T* HWY_RESTRICT outermost) {
  for (std::int64_t x = 0; x < width; ++x) {
    const T own = row[x];
    const T differences =
        (own ^ row[x - 1]) | (own ^ row[x + 1]) | (own ^ above[x]) | (own ^ below[x]);
    outermost[x] = differences != 0 ? own : 0;
  }
}

// Each run is written in whole blocks, and then a block of zeros takes back the excess.
template <class T>
void paint_row(std::span<const Run> runs, std::int64_t width, T* row) {
  std::fill_n(row, width, 0);
  for (const Run& run : runs) {
    for (std::int32_t x = run.begin; x < run.end; x += row_padding)
      std::fill_n(row + x, row_padding, static_cast<T>(run.label));
    std::fill_n(row + run.end, row_padding, 0);
  }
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
void sum_typed_steps(const Runs& runs, std::int64_t first, std::int64_t last,
                     const std::int64_t* steps, double unit, double* lengths) {
  const std::int64_t width = runs.shape.width;
  const std::int64_t stride = width + row_padding;
  // The last three rows of labels, and of their outermost pixels.
  std::vector<T> padded(6 * stride + 1);
  std::vector<std::uint8_t> codes(width);
  const auto labels = [&](std::int64_t y) { return &padded[(y + 6) % 3 * stride + 1]; };
  const auto line = [&](std::int64_t y) { return labels(y) + 3 * stride; };
  for (std::int64_t y = first - 4; y < last; ++y) {
    const bool inside = y + 2 >= 0 && y + 2 < runs.rows();
    paint_row(inside ? runs.row(y + 2) : std::span<const Run>(), width, labels(y + 2));
    keep_outermost(labels(y), labels(y + 1), labels(y + 2), width, line(y + 1));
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

void sum_perimeter_steps(const Runs& runs, std::int64_t first, std::int64_t last,
                         const std::int64_t* steps, double unit, double* lengths) {
  const PixelType type = label_type(runs.count);
  const auto sum = type == PixelType::uint8    ? sum_typed_steps<std::uint8_t>
                   : type == PixelType::uint16 ? sum_typed_steps<std::uint16_t>
                                               : sum_typed_steps<std::uint32_t>;
  sum(runs, first, last, steps, unit, lengths);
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

}  // namespace

std::vector<double> run_perimeters(const Runs& runs, const PerAxis& spacing,
                                   const Execution& execution) {
  // Whole numbers add up faster. The longest row still fits, and the error is below 1e-9.
  const double unit = std::max(spacing[1], spacing[2]) * 0x1p-31;
  std::array<std::int64_t, 45> steps{};
  for (int code = 0; code < std::ssize(steps); ++code)
    steps[code] = std::llround(perimeter_step(code % 3, code / 3 % 3, code / 9, spacing) / unit);
  std::vector<double> lengths(runs.all.size());
  for_ranges(runs.rows(), runs.shape.width, execution, [&](std::int64_t first, std::int64_t last) {
    ISOPLETH_DISPATCH(sum_perimeter_steps)
    (runs, first, last, steps.data(), unit, lengths.data());
  });
  return lengths;
}

std::vector<double> run_surfaces(const Runs& runs, const PerAxis& spacing) {
  // Two faces, each counting two thirds.
  const double pair = spacing[0] * spacing[1] * spacing[2] * 4 / 3;
  const PerAxis faces{pair / spacing[0], pair / spacing[1], pair / spacing[2]};
  std::vector<double> areas(runs.all.size());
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
