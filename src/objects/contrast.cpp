#include "objects/contrast.hpp"

#include <cmath>
#include <numeric>

#include "grid/separable.hpp"
#include "grid/surface.hpp"
#include "image/tile_values.hpp"
#include "objects/polarity.hpp"
#include "objects/spikes.hpp"
#include "objects/value_sample.hpp"

namespace isopleth {
namespace {

using ChannelSpan = std::span<const Grid<float>>;

// A stiff surface cannot climb into a large object. Those that follow creep up the gentle slopes of
// uneven lighting, but not over an object's edge.
constexpr std::array background_degrees{0, 1, 1, 2, 2, 2, 4, 4, 4, 6, 6};
constexpr int lighting_degree = 4;
// The weight with which the last surface holds the next one in place under the objects.
constexpr float anchor_weight = 0.002F;
// Of the background's own range.
constexpr float background_error_share = 0.003F;

// So that squares neither overflow nor vanish. A power of two changes no digit; it is returned.
float scale_to_unit_range(std::vector<Grid<float>>& channels) {
  float largest = 0;
  for (const Grid<float>& channel : channels) {
    for (const float value : channel) largest = std::max(largest, std::abs(value));
  }
  if (!std::isnormal(largest)) return 1;
  const float factor = std::ldexp(1.0F, -std::ilogb(largest));
  for (Grid<float>& channel : channels) {
    for (float& value : channel) value *= factor;
  }
  return factor;
}

// One channel keeps its sign. Of several, only the differences in the direction of `sign` count, or
// all if that is 0.
Grid<float> contrast_over(ChannelSpan channels, std::span<const Surface> background, float sign,
                          const Execution& execution) {
  Grid<float> contrast(channels[0].shape());
  const std::int64_t width = contrast.width();
  for_ranges(contrast.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    std::vector<float> level(width);
    for (std::int64_t row = first; row < last; ++row) {
      float* out = contrast.row(row);
      std::fill_n(out, width, 0);
      for (std::size_t c = 0; c < channels.size(); ++c) {
        evaluate_surface_row(background[c], contrast.shape(), row, level.data());
        const float* values = channels[c].row(row);
        const bool alone = channels.size() == 1;
        for (std::int64_t x = 0; x < width; ++x) {
          const float difference = values[x] - level[x];
          const float square = difference * sign >= 0 ? difference * difference : 0;
          out[x] += alone ? difference * sign : square;
        }
      }
      if (channels.size() > 1)
        std::transform(out, out + width, out, [](float square) { return std::sqrt(square); });
    }
  });
  return contrast;
}

struct BackgroundGuess {
  std::vector<Surface> surfaces;
  /// On the lattice: the pixels whose contrast is above the background's.
  Mask objects;
  float threshold = 0;
  /// The share of the contrast's variance that lies between objects and background.
  double separation = 0;
};

double variance_between_share(const ValueSample& sample, float threshold) {
  const double mean =
      std::accumulate(sample.begin(), sample.end(), 0.0) / static_cast<double>(sample.size());
  double squares = 0;
  double upper_sum = 0;
  double upper = 0;
  for (const float value : sample) {
    squares += (value - mean) * (value - mean);
    upper_sum += value > threshold ? value - mean : 0;
    upper += value > threshold ? 1 : 0;
  }
  const double lower = static_cast<double>(sample.size()) - upper;
  return upper * lower > 0 ? upper_sum * upper_sum * (1 / upper + 1 / lower) / squares : 0;
}

// Dim objects may lie in the lower class. Left there, they would lift the surface until it hid
// them.
float background_limit(const ValueSample& sample, float threshold) {
  constexpr float reach_in_sigmas = 3;
  constexpr float least_share = 0.4F;
  const BellCurve lower = bell_curve_below(sample, threshold);
  const float reach =
      std::max(reach_in_sigmas * lower.spread, least_share * (threshold - lower.center));
  return std::min(threshold, lower.center + reach);
}

// A coarse lattice of pixels, which is all that smooth surfaces need.
class BackgroundLattice {
 public:
  BackgroundLattice(const Shape& shape, const Mask& valid) {
    const std::int64_t side = shape.depth > 1 ? 24 : 80;
    const Shape lattice{.depth = std::min(shape.depth, side),
                        .height = std::min(shape.height, side),
                        .width = std::min(shape.width, side)};
    valid_ = valid.empty() ? Mask(lattice, 1) : resample_nearest(valid, lattice);
    // A small mask could slip through the lattice.
    if (std::ranges::count(valid_, 1) < side && !valid.empty()) valid_ = valid.clone();
  }

  Grid<float> pick(const Grid<float>& channel) const {
    return resample_nearest(channel, valid_.shape());
  }

  Surface fit_all(const Grid<float>& channel, int degree) const {
    return refit(channel, {}, {}, degree);
  }

  // Without the slope of the lighting.
  float range(const Grid<float>& channel) const {
    const Surface plane = fit_all(channel, 1);
    return range_of(contrast_over({&channel, 1}, {&plane, 1}, 1, {1}));
  }

  float range(const Surface& surface) const {
    return range_of(evaluate_surface(surface, valid_.shape(), {1}));
  }

  // Each round fits the pixels that the round before put in the lower class of contrast.
  BackgroundGuess fit(ChannelSpan channels, float sign, Mask objects = {}) const {
    BackgroundGuess guess{std::vector<Surface>(channels.size()), std::move(objects)};
    for (const int degree : background_degrees) {
      for (std::size_t c = 0; c < channels.size(); ++c)
        guess.surfaces[c] = refit(channels[c], guess.objects, guess.surfaces[c], degree);
      const Grid<float> contrast = contrast_over(channels, guess.surfaces, sign, {1});
      const ValueSample sample = sample_values(contrast, valid_);
      guess.threshold = two_means_threshold(sample);
      guess.separation = variance_between_share(sample, guess.threshold);
      guess.objects = pixels_above(contrast, background_limit(sample, guess.threshold));
    }
    return guess;
  }

 private:
  float range_of(const Grid<float>& values) const {
    const ValueSample sample = sample_values(values, valid_);
    return quantile_of(sample, 1) - quantile_of(sample, 0);
  }

  Surface refit(const Grid<float>& channel, const Mask& objects, const Surface& last,
                int degree) const {
    Grid<float> values = evaluate_surface(last, channel.shape(), {1});
    Grid<float> weights(channel.shape(), last.terms.empty() ? 0 : anchor_weight);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (valid_[i] == 0 || (!objects.empty() && objects[i] != 0)) continue;
      values[i] = channel[i];
      weights[i] = 1;
    }
    return fit_surface(values, weights, degree, {1});
  }

  Mask valid_;
};

// The background of one channel, and whether its objects are bright.
std::pair<BackgroundGuess, bool> guess_background(const Grid<float>& guide,
                                                  const BackgroundLattice& lattice,
                                                  const Mask& valid, std::optional<bool> bright,
                                                  const PerAxis& spacing,
                                                  const Execution& execution) {
  const Grid<float> coarse = lattice.pick(guide);
  if (bright) return {lattice.fit({&coarse, 1}, *bright ? 1 : -1), *bright};
  BackgroundGuess under = lattice.fit({&coarse, 1}, 1);
  BackgroundGuess over = lattice.fit({&coarse, 1}, -1);
  // Either surface follows the lighting, but the one through the objects may do so badly.
  const bool trust_under = under.separation >= over.separation;
  const Mask upper =
      pixels_above(contrast_over({&guide, 1}, (trust_under ? under : over).surfaces, 1, execution),
                   trust_under ? under.threshold : -over.threshold);
  const Surface lighting = lattice.fit_all(coarse, lighting_degree);
  const bool found = objects_are_bright(contrast_over({&guide, 1}, {&lighting, 1}, 1, execution),
                                        upper, valid, spacing, execution);
  return {std::move(found ? under : over), found};
}

}  // namespace

Contrast contrast_to_background(std::vector<Grid<float>> channels, const Mask& valid,
                                std::optional<bool> bright, const PerAxis& spacing,
                                const Execution& execution) {
  float rounding = 0;
  for (Grid<float>& channel : channels) {
    Grid<float> calm = without_spikes(channel, execution);
    rounding = std::max(rounding, rounding_noise(channel, calm));
    channel = std::move(calm);
  }
  rounding *= scale_to_unit_range(channels);
  const BackgroundLattice lattice(channels[0].shape(), valid);
  std::vector<Grid<float>> coarse(channels.size());
  std::vector<float> ranges(channels.size());
  for (std::size_t c = 0; c < channels.size(); ++c) {
    coarse[c] = lattice.pick(channels[c]);
    ranges[c] = lattice.range(coarse[c]);
  }

  const Grid<float>& widest = channels[std::ranges::max_element(ranges) - ranges.begin()];
  auto [background, found_bright] = guess_background(
      gaussian_blur_within(widest, valid, in_pixels(spacing[2], spacing), execution), lattice,
      valid, bright, spacing, execution);
  float sign = found_bright ? 1 : -1;
  if (channels.size() > 1) {
    if (!bright) sign = 0;
    background = lattice.fit(coarse, sign, std::move(background.objects));
  }
  Contrast result{contrast_over(channels, background.surfaces, sign, execution), found_bright};
  result.rounding = rounding;
  clear_left_out(valid.data(), widest.size(), result.values.data(), sizeof(float));
  for (const Surface& surface : background.surfaces)
    result.uncertainty =
        std::max(result.uncertainty, background_error_share * lattice.range(surface));
  return result;
}

}  // namespace isopleth
