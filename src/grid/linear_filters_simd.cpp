// Blur and resampling: weighted sums of rows.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "grid/row_line.hpp"
#include "grid/separable.hpp"
#include "image/math.hpp"
#include "image/simd.hpp"
#include "image/tile.hpp"
#include "isopleth/image.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "grid/linear_filters_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Sums the values from `first` on, as far as whole vectors reach, and returns where it stopped.
template <class Tag>
std::size_t weigh_vectors(Tag tag, const float* const* rows, std::span<const float> weights,
                          std::size_t first, std::size_t count, float* out) {
  const std::size_t lanes = hn::Lanes(tag);
  // Four sums at once hide the latency of the additions.
  for (; first + 4 * lanes <= count; first += 4 * lanes) {
    auto a = hn::Zero(tag);
    auto b = a;
    auto c = a;
    auto d = a;
    for (std::size_t k = 0; k < weights.size(); ++k) {
      const auto weight = hn::Set(tag, weights[k]);
      const float* row = rows[k] + first;
      a += weight * hn::LoadU(tag, row);
      b += weight * hn::LoadU(tag, row + lanes);
      c += weight * hn::LoadU(tag, row + 2 * lanes);
      d += weight * hn::LoadU(tag, row + 3 * lanes);
    }
    hn::StoreU(a, tag, out + first);
    hn::StoreU(b, tag, out + first + lanes);
    hn::StoreU(c, tag, out + first + 2 * lanes);
    hn::StoreU(d, tag, out + first + 3 * lanes);
  }
  for (; first < count && lanes <= count; first += lanes) {
    const std::size_t at = std::min(first, count - lanes);
    auto sum = hn::Zero(tag);
    for (std::size_t k = 0; k < weights.size(); ++k)
      sum += hn::Set(tag, weights[k]) * hn::LoadU(tag, rows[k] + at);
    hn::StoreU(sum, tag, out + at);
  }
  return first;
}

void weigh_rows(const float* const* rows, std::span<const float> weights, std::size_t count,
                float* out) {
  const std::size_t done = weigh_vectors(hn::ScalableTag<float>(), rows, weights, 0, count, out);
  weigh_vectors(hn::CappedTag<float, 1>(), rows, weights, done, count, out);
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

/// `out[i]` is the sum of `weights[k] * rows[k][i]`, in the order of k.
void add_weighted_rows(const float* const* rows, std::span<const float> weights, std::size_t count,
                       float* out) {
  ISOPLETH_DISPATCH(weigh_rows)(rows, weights, count, out);
}

constexpr double gaussian_reach = 3.5;
constexpr double largest_direct_sigma = 6;
constexpr double reduced_sigma = 3;

std::vector<float> gaussian_weights(double sigma, std::int64_t length) {
  const std::int64_t radius = length == 1 ? 0 : std::lround(gaussian_reach * sigma);
  if (radius <= 0) return {1};
  const auto height = [sigma](std::int64_t offset) {
    return math::exp(-0.5 * static_cast<double>(offset * offset) / (sigma * sigma));
  };
  double total = 0;
  for (std::int64_t offset = -radius; offset <= radius; ++offset) total += height(offset);
  std::vector<float> weights;
  for (std::int64_t offset = -radius; offset <= radius; ++offset)
    weights.push_back(static_cast<float>(height(offset) / total));
  return weights;
}

std::int64_t mirrored_place(std::int64_t place, std::int64_t length) {
  while (place < 0 || place >= length) place = place < 0 ? -1 - place : 2 * length - 1 - place;
  return place;
}

// Blurs along z or y, and then each row along x while it is in the cache.
Grid<float> blur_across_and_along(const Grid<float>& grid, int axis, double sigma, double sigma_x,
                                  const Execution& execution) {
  const std::int64_t width = grid.width();
  const std::int64_t length = length_of(grid.shape(), axis);
  const std::vector<float> across = gaussian_weights(sigma, length);
  const std::vector<float> along = gaussian_weights(sigma_x, width);
  const std::int64_t margin = std::ssize(along) / 2;
  Grid<float> result(grid.shape());
  for_ranges(grid.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    std::vector<float> padded(width + 2 * margin);
    std::vector<const float*> rows(across.size());
    std::vector<const float*> shifted(along.size());
    for (std::size_t k = 0; k < along.size(); ++k) shifted[k] = padded.data() + k;
    for (std::int64_t row = first; row < last; ++row) {
      const RowLine line(grid.shape(), axis, row);
      for (std::int64_t k = 0; k < std::ssize(rows); ++k) {
        const std::int64_t place = mirrored_place(line.place + k - std::ssize(rows) / 2, length);
        rows[k] = grid.row(line.row(place, grid.height()));
      }
      float* middle = margin == 0 ? result.row(row) : padded.data() + margin;
      add_weighted_rows(rows.data(), across, width, middle);
      if (margin == 0) continue;
      for (std::int64_t k = 0; k < margin; ++k) {
        middle[-1 - k] = middle[mirrored_place(-1 - k, width)];
        middle[width + k] = middle[mirrored_place(width + k, width)];
      }
      add_weighted_rows(shifted.data(), along, width, result.row(row));
    }
  });
  return result;
}

Grid<float> blur_directly(const Grid<float>& grid, const PerAxis& sigma,
                          const Execution& execution) {
  Grid<float> result = blur_across_and_along(grid, axis_y, sigma[1], sigma[2], execution);
  if (gaussian_weights(sigma[0], grid.depth()).size() == 1) return result;
  return blur_across_and_along(result, axis_z, sigma[0], 0, execution);
}

// For each new pixel along an axis, the weights of `taps` old pixels that follow each other.
struct ResamplingTaps {
  ResamplingTaps(std::int64_t from, std::int64_t to)
      : taps(std::min(from, to > from ? 2 : divide_up(from, to) + (from % to == 0 ? 0 : 1))),
        first(to),
        weights(to * taps) {
    const double ratio = static_cast<double>(from) / static_cast<double>(to);
    // Linear interpolation is the mean over a window as wide as one old pixel.
    const double window = std::max(ratio, 1.0);
    for (std::int64_t i = 0; i < to; ++i) {
      const double start = std::clamp((static_cast<double>(i) + 0.5) * ratio - window / 2, 0.0,
                                      static_cast<double>(from) - window);
      first[i] = std::min(static_cast<std::int64_t>(start), from - taps);
      for (std::int64_t k = 0; k < taps; ++k) {
        const auto left = static_cast<double>(first[i] + k);
        const double shared = std::min(left + 1, start + window) - std::max(left, start);
        weights[i * taps + k] = static_cast<float>(std::max(shared, 0.0) / window);
      }
    }
  }

  std::span<const float> of(std::int64_t i) const {
    return std::span(weights).subspan(i * taps, taps);
  }

  std::int64_t taps;
  std::vector<std::int64_t> first;
  std::vector<float> weights;
};

void resample_row(const float* from, const ResamplingTaps& table, float* to) {
  const float* weight = table.weights.data();
  for (const std::int64_t first : table.first) {
    float sum = 0;
    if (table.taps == 2) {
      sum = weight[0] * from[first] + weight[1] * from[first + 1];
    } else {
      for (std::int64_t k = 0; k < table.taps; ++k) sum += weight[k] * from[first + k];
    }
    weight += table.taps;
    *to++ = sum;
  }
}

Grid<float> resample_axis(const Grid<float>& grid, int axis, std::int64_t length,
                          const Execution& execution) {
  Shape shape = grid.shape();
  const ResamplingTaps table(std::exchange(length_along(shape, axis), length), length);
  Grid<float> result(shape);
  for_ranges(result.rows(), shape.width, execution, [&](std::int64_t first, std::int64_t last) {
    std::vector<const float*> rows(table.taps);
    for (std::int64_t row = first; row < last; ++row) {
      if (axis == axis_x) {
        resample_row(grid.row(row), table, result.row(row));
        continue;
      }
      const RowLine line(shape, axis, row);
      for (std::int64_t k = 0; k < table.taps; ++k)
        rows[k] = grid.row(line.row(table.first[line.place] + k, grid.height()));
      add_weighted_rows(rows.data(), table.of(line.place), shape.width, result.row(row));
    }
  });
  return result;
}

}  // namespace

Grid<float> gaussian_blur(const Grid<float>& grid, const PerAxis& sigma,
                          const Execution& execution) {
  Shape reduced = grid.shape();
  PerAxis remaining = sigma;
  for (const int axis : {axis_z, axis_y, axis_x}) {
    if (sigma[axis] <= largest_direct_sigma) continue;
    const auto from = static_cast<double>(length_of(reduced, axis));
    const double to = std::ceil(from * reduced_sigma / sigma[axis]);
    length_along(reduced, axis) = std::lround(to);
    // Reducing and enlarging add variances of 1/12 and 1/6 of a reduced pixel squared.
    const double scaled = sigma[axis] * to / from;
    remaining[axis] = to == from ? scaled : std::sqrt(scaled * scaled - 0.25);
  }
  if (reduced == grid.shape()) return blur_directly(grid, remaining, execution);
  return resample(blur_directly(resample(grid, reduced, execution), remaining, execution),
                  grid.shape(), execution);
}

Grid<float> gaussian_blur_within(const Grid<float>& grid, const Mask& mask, const PerAxis& sigma,
                                 const Execution& execution) {
  if (mask.empty()) return gaussian_blur(grid, sigma, execution);
  Grid<float> values(grid.shape());
  Grid<float> weights(grid.shape());
  std::transform(grid.begin(), grid.end(), mask.begin(), values.begin(),
                 [](float value, std::uint8_t inside) { return inside != 0 ? value : 0; });
  std::ranges::transform(mask, weights.begin(),
                         [](std::uint8_t inside) { return inside != 0 ? 1.0F : 0.0F; });
  values = gaussian_blur(values, sigma, execution);
  weights = gaussian_blur(weights, sigma, execution);
  std::transform(values.begin(), values.end(), weights.begin(), values.begin(),
                 [](float sum, float weight) { return weight > 0 ? sum / weight : 0; });
  return values;
}

Grid<float> resample(const Grid<float>& grid, const Shape& shape, const Execution& execution) {
  Grid<float> result;
  const auto step = [&](int axis, bool shrink) {
    const std::int64_t from = length_of(grid.shape(), axis);
    const std::int64_t to = length_of(shape, axis);
    if (to != from && (to < from) == shrink)
      result = resample_axis(result.empty() ? grid : result, axis, to, execution);
  };
  // Steps along x are not vectorized, so they come where the grid is smallest.
  for (const int axis : {axis_z, axis_y, axis_x}) step(axis, true);
  for (const int axis : {axis_x, axis_y, axis_z}) step(axis, false);
  return result.empty() ? grid.clone() : std::move(result);
}

Shape scaled_shape(const Shape& shape, double scale) {
  const auto scaled = [scale](std::int64_t length) {
    return std::max<std::int64_t>(1, std::lround(static_cast<double>(length) * scale));
  };
  return {.height = scaled(shape.height), .width = scaled(shape.width)};
}

}  // namespace isopleth
#endif
