#include "objects/polarity.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "grid/separable.hpp"
#include "objects/value_sample.hpp"

namespace isopleth {
namespace {

// Positive if the far values are the bright ones. They are cut off, or one hot pixel would decide.
double clipped_skewness(const Grid<float>& residual, const Mask& valid) {
  constexpr float reach_in_ranges = 4;
  const ValueSample sample = sample_values(residual, valid);
  const float middle = quantile_of(sample, 0.5);
  const float range = quantile_of(sample, 0.99) - quantile_of(sample, 0.01);
  const float limit = range > 0 ? reach_in_ranges * range : 1;
  double count = 0;
  std::array<double, 3> sums{};
  for (std::size_t i = 0, size = residual.size(); i < size; ++i) {
    if (!valid.empty() && valid[i] == 0) continue;
    const double value = std::clamp(residual[i] - middle, -limit, limit);
    ++count;
    sums = {sums[0] + value, sums[1] + value * value, sums[2] + value * value * value};
  }
  const double mean = sums[0] / count;
  const double variance = sums[1] / count - mean * mean;
  if (!(variance > 0)) return 0;
  return (sums[2] / count - mean * (3 * variance + mean * mean)) / (variance * std::sqrt(variance));
}

// How much more of the mask's boundary bulges outward than inward, from -1 to 1. Objects bulge
// nearly everywhere even where they are packed so densely that they outnumber the background.
double boundary_convexity(const Mask& mask, const PerAxis& spacing, const Execution& execution) {
  constexpr double bulge_sigma = 0.4;
  constexpr float least_bulge = 0.02F;
  Grid<float> inside(mask.shape());
  std::ranges::copy(mask, inside.begin());
  Mask outside(mask.shape());
  std::ranges::transform(mask, outside.begin(), std::logical_not());
  const double radius = std::min(typical_radius(mask, spacing), typical_radius(outside, spacing));
  inside = gaussian_blur(inside, in_pixels(bulge_sigma * radius, spacing), execution);
  double balance = 0;
  double length = 1;
  for (std::int64_t row = 0; row < mask.rows(); ++row) {
    for (std::int64_t i = row * mask.width() + 1; i < (row + 1) * mask.width(); ++i) {
      if (mask[i] == mask[i - 1]) continue;
      balance += std::clamp((1 - inside[i] - inside[i - 1]) / least_bulge, -1.0F, 1.0F);
      ++length;
    }
  }
  return balance / length;
}

}  // namespace

double border_share(const Mask& mask, const Mask& valid) {
  double inside = 0;
  double all = 0;
  for (std::int64_t row = 0; row < mask.rows(); ++row) {
    const auto counts = [&](std::int64_t x) { return valid.empty() || valid.row(row)[x] != 0; };
    const auto add = [&](std::int64_t x) {
      if (!counts(x)) return;
      ++all;
      inside += mask.row(row)[x] != 0 ? 1 : 0;
    };
    std::int64_t first = 0;
    std::int64_t last = mask.width() - 1;
    while (first < last && !counts(first)) ++first;
    while (first < last && !counts(last)) --last;
    const bool on_face = row % mask.height() == 0 || (row + 1) % mask.height() == 0;
    for (std::int64_t x = first; x < last; x = on_face ? x + 1 : last) add(x);
    add(last);
  }
  return all > 0 ? inside / all : 0;
}

double typical_radius(const Mask& mask, const PerAxis& spacing) {
  const std::int64_t width = mask.width();
  std::int64_t size = 0;
  // Along each axis, a ball's boundary is crossed as often as its shadow has pixels, twice.
  std::array<std::int64_t, 3> crossings{};
  const auto differences = [](const std::uint8_t* a, const std::uint8_t* b, std::int64_t count) {
    std::uint32_t sum = 0;
    for (std::int64_t x = 0; x < count; ++x) sum += a[x] ^ b[x];
    return sum;
  };
  for (std::int64_t row = 0; row < mask.rows(); ++row) {
    const std::uint8_t* values = mask.row(row);
    size += std::accumulate(values, values + width, 0U);
    crossings[2] += differences(values, values + 1, width - 1);
    if (row % mask.height() > 0) crossings[1] += differences(values, values - width, width);
    if (row >= mask.height())
      crossings[0] += differences(values, mask.row(row - mask.height()), width);
  }
  double boundary = 0;
  for (int axis = 0; axis < 3; ++axis)
    boundary += static_cast<double>(crossings[axis]) / spacing[axis];
  const double ball_ratio = mask.depth() > 1 ? 4.5 : 8 / std::numbers::pi;
  return boundary > 0 ? ball_ratio * static_cast<double>(size) / boundary : spacing[2];
}

bool objects_are_bright(const Grid<float>& residual, const Mask& bright, const Mask& valid,
                        const PerAxis& spacing, const Execution& execution) {
  // Objects are the rarer class, keep off the border, and bulge. For two even classes, a quarter of
  // the skewness is how far the bright one's share falls short of a half.
  const double rarity = clipped_skewness(residual, valid) / 4;
  const double vote = rarity + 0.5 - border_share(bright, valid);
  if (std::abs(vote) > 1) return vote > 0;
  return vote + boundary_convexity(bright, spacing, execution) >= 0;
}

}  // namespace isopleth
