#include "objects/scale_space.hpp"

#include <limits>
#include <numeric>

#include "estimate/lattice.hpp"
#include "estimate/noise.hpp"
#include "estimate/statistics.hpp"
#include "grid/separable.hpp"
#include "grid/surface.hpp"
#include "objects/parameters.hpp"

namespace isopleth::detection {
namespace {

// Takes out hot and dead pixels: no value may go beyond those of all its neighbors in the slice.
Grid<float> without_spikes(const Grid<float>& signal, const Execution& execution) {
  const std::int64_t width = signal.width();
  const std::int64_t height = signal.height();
  if (height < 2) return signal.clone();
  Grid<float> result(signal.shape());
  for_ranges(signal.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row) {
      const float* own = signal.row(row);
      const float* above = row % height > 0 ? own - width : own + width;
      const float* below = (row + 1) % height > 0 ? own + width : own - width;
      // In this order of arguments, neighbors that are NaN do not count.
      const auto limited = [&](std::int64_t left, std::int64_t x, std::int64_t right) {
        float low = above[x];
        float high = above[x];
        for (const float near : {above[left], above[right], own[left], own[right], below[left],
                                 below[x], below[right]}) {
          low = std::min(low, near);
          high = std::max(high, near);
        }
        return std::min(std::max(own[x], low), high);
      };
      float* __restrict out = result.row(row);
      out[0] = limited(1, 0, 1);
      for (std::int64_t x = 1; x < width - 1; ++x) out[x] = limited(x - 1, x, x + 1);
      out[width - 1] = limited(width - 2, width - 1, width - 2);
    }
  });
  return result;
}

Mask pixels_that_count(const Grid<float>& values) {
  Mask mask(values.shape());
  std::ranges::transform(values, mask.begin(), [](float value) { return !std::isnan(value); });
  return mask;
}

// A sample, or the two extremes if the sample has missed whatever there is.
std::vector<float> typical_values(const Grid<float>& values, const Mask& valid) {
  std::vector<float> sample = lattice_values(values, valid, 1 << 13);
  if (quantile(sample, parameters.range_top) - quantile(sample, parameters.range_bottom) > 1e-4F)
    return sample;
  sample.assign(2, median(sample));
  for (const float value : values) {
    sample[0] = std::min(sample[0], value);
    sample[1] = std::max(sample[1], value);
  }
  return {sample[0], sample[1], sample[1]};
}

}  // namespace

TwoClasses two_classes(std::span<const float> values) {
  if (values.empty()) return {};
  const auto count = static_cast<double>(values.size());
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  double variance = 0;
  for (const float value : values) variance += (value - total / count) * (value - total / count);
  TwoClasses classes{static_cast<float>(total / count)};
  for (int round = 0; round < 12; ++round) {
    double sum = 0;
    double above = 0;
    for (const float value : values) {
      sum += value > classes.threshold ? value : 0;
      above += value > classes.threshold ? 1 : 0;
    }
    if (above == 0 || above == count) break;
    const double high = sum / above;
    const double low = (total - sum) / (count - above);
    classes = {static_cast<float>((high + low) / 2),
               above * (count - above) / count * (high - low) * (high - low) / variance};
  }
  return classes;
}

ScaleSpace::ScaleSpace(const Grid<float>& signal, Point step, float rounding,
                       std::optional<float> range, const Execution& execution)
    : rounding_(rounding) {
  Mask valid = pixels_that_count(signal);
  has_gaps_ = std::ranges::count(valid, 0) > 0;
  if (!has_gaps_) valid = {};
  Grid<float> values = blurred(without_spikes(signal, execution), step, parameters.blur, execution);
  const std::vector<float> sample = typical_values(values, valid);
  range_ = range
               ? *range
               : quantile(sample, parameters.range_top) - quantile(sample, parameters.range_bottom);
  noise_ = static_cast<float>(estimate_noise(signal, valid));
  // An image without noise still has ripples that mean nothing.
  if (noise_ < parameters.no_noise * range_) noise_ = parameters.ripple_noise * range_;
  noise_ = std::max({noise_, rounding / std::sqrt(12.0F), 1e-6F});
  octaves_.push_back({{std::move(values), step}});
  // Halving divides the variance by 4, after its mean of two pixels has added a quarter.
  const float more_blur = std::sqrt(3 * parameters.blur * parameters.blur - 0.25F);
  while (std::min(octaves_.back().field.values.height(), octaves_.back().field.values.width()) >=
         parameters.least_octave_side) {
    const auto& [field, scale] = octaves_.back();
    Shape half = field.values.shape();
    step = field.step;
    // Thick slices wait until the pixels have grown to their size.
    const auto halve = [&, longest = parameters.thick_slice * scale](std::int64_t& length,
                                                                     float& side) {
      if (side >= longest || length <= 2) return;
      const auto before = static_cast<float>(std::exchange(length, (length + 1) / 2));
      side *= before / static_cast<float>(length);
    };
    halve(half.depth, step.z);
    halve(half.height, step.y);
    halve(half.width, step.x);
    values =
        resample(blurred(field.values, field.step, more_blur * scale, execution), half, execution);
    octaves_.push_back({{std::move(values), step}, 2 * scale});
  }
  find_classes(valid, execution);
}

void ScaleSpace::find_classes(const Mask& valid, const Execution& execution) {
  // The light is a quadratic surface through an octave of a few thousand pixels.
  const auto small = std::ranges::find_if(octaves_, [](const Octave& each) {
    return each.field.values.size() < parameters.light_pixels;
  });
  const Grid<float>& coarse = (small == octaves_.end() ? octaves_.back() : *small).field.values;
  Grid<float> weights(coarse.shape());
  std::ranges::copy(pixels_that_count(coarse), weights.begin());
  const Grid<float>& values = octaves_[0].field.values;
  Grid<float> even = evaluate_surface(fit_surface(coarse, weights, 2, {1}), shape(), execution);
  std::ranges::transform(values, even, even.begin(), std::minus());

  const TwoClasses as_lit = two_classes(typical_values(values, valid));
  const TwoClasses evened = two_classes(typical_values(even, valid));
  const bool is_uneven = evened.separation > as_lit.separation;
  class_separation_ = static_cast<float>(std::max(evened.separation, as_lit.separation));
  Mask mask(shape());
  for (const int side : {0, 1}) {
    const float sign = side == 0 ? 1 : -1;
    std::ranges::transform(is_uneven ? even : values, mask.begin(),
                           [sign, least = sign * (is_uneven ? evened : as_lit).threshold](
                               float value) { return sign * value > least; });
    classes_[side] = runs_of(mask, true, execution);
  }
}

Grid<float> ScaleSpace::blurred(const Grid<float>& values, Point step, float sigma,
                                const Execution& execution) const {
  const PerAxis sigmas = in_pixels(sigma, {step.z, step.y, step.x});
  if (!has_gaps_) return gaussian_blur(values, sigmas, execution);
  // Small gaps close, and large ones keep their outline.
  Grid<float> sums(values.shape());
  Grid<float> weights(values.shape());
  for (std::size_t i = 0; i < values.size(); ++i) {
    sums[i] = std::isnan(values[i]) ? 0 : values[i];
    weights[i] = std::isnan(values[i]) ? 0 : 1;
  }
  sums = gaussian_blur(sums, sigmas, execution);
  weights = gaussian_blur(weights, sigmas, execution);
  std::ranges::transform(sums, weights, sums.begin(), [](float sum, float weight) {
    return weight > parameters.least_gap_weight ? sum / weight
                                                : std::numeric_limits<float>::quiet_NaN();
  });
  return sums;
}

std::size_t ScaleSpace::octave_for(float radius) const {
  std::size_t index = 0;
  while (index + 1 < octaves_.size() &&
         radius >= parameters.working_radius * octaves_[index + 1].scale)
    ++index;
  return index;
}

Grid<float> ScaleSpace::band(const Octave& octave, const Execution& execution) const {
  const RayField& field = octave.field;
  Grid<float> band =
      blurred(field.values, field.step, parameters.surround * octave.scale, execution);
  std::ranges::transform(field.values, band, band.begin(), [](float value, float around) {
    const float difference = value - around;
    return std::isnan(difference) ? 0 : difference;
  });
  return band;
}

float ScaleSpace::noise(const Octave& octave) const {
  const auto pixels =
      static_cast<float>(shape().pixels()) / static_cast<float>(octave.field.values.size());
  // A volume's blur also averages about three slices.
  return noise_ / std::sqrt(pixels * (is_volume() ? 3.0F : 1.0F));
}

}  // namespace isopleth::detection
