// The default method: exact values, flat levels, or else a mixture beside any padding.

#include "cluster/modes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cluster/algorithms.hpp"
#include "cluster/gmm.hpp"
#include "cluster/modes/levels.hpp"
#include "cluster/modes/search.hpp"
#include "estimate/statistics.hpp"

namespace isopleth {
namespace modes {
namespace {

// For each value: its sampled pixels, and those among them with a constant corner.
struct ValueCounts {
  Vector seen;
  Vector in_patch;

  bool is_scattered(std::size_t value) const {
    return seen[value] == 0 || in_patch[value] < tuning.patch_share * seen[value];
  }
};

ValueCounts count_patches(const Centers& values, const RankedSample& sample) {
  ValueCounts counts{Vector(values.size()), Vector(values.size())};
  for (const Neighborhood& pixel : first_pixels(sample, tuning.measured_rows)) {
    const std::size_t value = nearest_index(values, pixel.value());
    counts.seen[value] += 1;
    // An image one pixel high has no windows.
    const bool has_corner = std::isfinite(pixel.corner_variance());
    counts.in_patch[value] += (has_corner ? pixel.corner_variance() : pixel.far_variance()) == 0;
  }
  return counts;
}

// Faint noise leaves scattered pixels one step away from a much more common value.
std::size_t count_noise_values(const Points& points, const ValueCounts& counts) {
  constexpr double rounding = 1.01;
  double step = HUGE_VAL;
  for (std::size_t a = 0; a < points.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) step = std::min(step, squared_gap(points[a], points[b]));
  }
  std::size_t found = 0;
  for (std::size_t a = 0; a < points.size(); ++a) {
    bool beside_common = false;
    for (std::size_t b = 0; b < points.size(); ++b) {
      beside_common |= points.weights[b] > tuning.noise_value_ratio * points.weights[a] &&
                       squared_gap(points[a], points[b]) <= rounding * step;
    }
    found += beside_common && points.weights[a] > 1 && counts.is_scattered(a);
  }
  return found;
}

bool values_are_classes(const Points& points, const RankedSample& sample) {
  if (points.size() > tuning.most_values) return false;
  const bool very_few = points.size() <= tuning.most_scattered_values;
  if (very_few && sample.size() < tuning.most_values) return true;

  const ValueCounts counts = count_patches(as_centers(points), sample);
  if (very_few) return count_noise_values(points, counts) < 2;
  for (std::size_t value = 0; value < points.size(); ++value) {
    if (counts.is_scattered(value)) return false;
  }
  // A photograph with few levels has patches too, but they are ragged.
  return std::accumulate(counts.in_patch.begin(), counts.in_patch.end(), 0.0) >=
         tuning.clean_share * std::accumulate(counts.seen.begin(), counts.seen.end(), 0.0);
}

// A class for each value, or for the `count` most common ones and any that tie with them.
Clustering value_classes(const Points& points, std::optional<int> count) {
  Vector weights = points.weights;
  std::ranges::sort(weights, std::greater());
  const double least_weight = count ? weights[*count - 1] : 0;
  Centers values;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (points.weights[i] >= least_weight) values.emplace_back(points[i].begin(), points[i].end());
  }
  Clustering classes = classes_around(points, std::move(values));
  classes.basis = points.size() == 1
                      ? "The image has one value."
                      : "The image has few values and no noise, so each value is a class.";
  return classes;
}

// Whether the sample's constant lies apart from the other values, as the fill around a scan does.
bool is_padded(const Points& points, const SampleStats& stats) {
  if (!stats.constant) return false;
  if (points.channels == 1) {
    const std::size_t index = nearest_index(points, *stats.constant);
    if (index != 0 && index + 1 != points.size()) return false;
  }
  if (stats.pixels.empty()) return true;
  Vector squares;
  for (const Neighborhood& pixel : stats.pixels)
    squares.push_back(squared_gap(pixel.value(), *stats.constant));
  const double nearest_square = quantile(squares, tuning.padding_share);
  const double typical_square = median(squares);
  const double least_ratio = tuning.padding_distance * tuning.padding_distance;
  // Neither faint noise on the constant, nor a dim background beside it, is apart from it.
  return nearest_square > 2 * stats.step * stats.step &&
         nearest_square >= least_ratio * typical_square &&
         typical_square >= least_ratio * quantile(squares, tuning.padding_far_quantile);
}

Points without_point(const Points& points, std::size_t index) {
  Points rest = no_points(points.channels);
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (i != index) append_point(rest, points[i], points.weights[i]);
  }
  return rest;
}

// One channel keeps only the thresholds. Several are measured on the sample, which is symmetric.
Clustering classes_of(const Points& points, const MixtureSearch& search, Mixture mixture) {
  if (points.channels > 1) return mixture_classes(search.values(), std::move(mixture));
  return classes_between(points, mixture_classes(points, std::move(mixture)).thresholds);
}

// The points far outside a single class, if they are more than its fading tail would put there.
// They may be too few for the sample.
Points outliers_of(const Points& points, const Mixture& noise) {
  const MixtureCosts costs(noise);
  Vector excess(points.size());
  costs.costs(points.values.data(), points.size(), excess.data());
  const double least = std::ranges::min(excess);
  const double most = std::ranges::max(excess) - least;
  // A cost is half a squared distance in sigmas, and each shell doubles it.
  double limit = tuning.outlier_sigmas * tuning.outlier_sigmas / 2;
  for (; limit < most; limit *= 2) {
    double beyond = 0;
    double in_shell = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double cost = excess[i] - least;
      (cost > limit ? beyond : in_shell) += cost > limit / 2 ? points.weights[i] : 0;
    }
    if (beyond < tuning.fewest_outliers) limit = HUGE_VAL;
    if (beyond - in_shell > std::sqrt(in_shell) * tuning.sure_errors) break;
  }
  Points outliers = no_points(points.channels);
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (excess[i] - least > limit) append_point(outliers, points[i], points.weights[i]);
  }
  return outliers;
}

// One class, or two if a group of pixels lies far outside it.
Clustering noise_and_outliers(const Points& points, const Mixture& noise) {
  const Vector middle = mean_of(points);
  const Points outliers = outliers_of(points, noise);
  if (outliers.size() == 0)
    return {.centers = {middle}, .basis = "The image holds nothing but noise around one value."};
  // The mean of a dark and a bright group is neither, so the nearest outlier picks the side.
  const std::span<const double> first = outliers[nearest_index(outliers, middle)];
  const Vector center = mean_where(outliers, [&](std::size_t i) {
    return squared_gap(outliers[i], first) < squared_gap(outliers[i], middle);
  });
  // They meet halfway to the nearest outlier, or just short of it if the noise reaches that far.
  const double gap = std::sqrt(squared_gap(center, middle));
  const double boundary =
      std::clamp(std::sqrt(squared_gap(first, middle)) * (1 - tuning.least_width), 0.0,
                 gap * tuning.outlier_boundary);
  Clustering two{.centers = {middle, center}, .penalties = {0, gap * (2 * boundary - gap)}};
  // Squares overflow for such values, which then meet halfway.
  if (!std::isnormal(two.penalties[1])) two.penalties.clear();
  if (points.channels == 1 && !two.penalties.empty())
    two = classes_between(points, {middle[0] + std::copysign(boundary, center[0] - middle[0])});
  two.basis = "A small group of pixels lies far outside the noise of the rest.";
  return two;
}

Clustering mixed_classes(const Points& points, std::span<const Neighborhood> pixels, double step,
                         std::optional<int> count) {
  MixtureSearch search(pixels, step);
  const MixtureSearch::Choice choice =
      count ? MixtureSearch::Choice{static_cast<std::size_t>(*count)} : search.choose();
  Clustering classes = classes_of(points, search, search.fit(choice.k).mixture);
  if (!count && classes.centers.size() == 1)
    return noise_and_outliers(points, search.fit(1).mixture);
  if (choice.runner_up != std::ssize(classes.centers)) classes.runner_up = choice.runner_up;
  classes.basis =
      choice.gradual
          ? "The values vary gradually and form no groups, so the classes are ranges."
          : "The classes are the groups of values that best explain the image's patches.";
  return classes;
}

// A narrow Gaussian that takes the padding, and next to nothing else.
void add_constant(Mixture& mixture, const Vector& constant) {
  const Points pixel{static_cast<int>(constant.size()), constant, {1}};
  const Vector mean = features_of(pixel, mixture).values;
  // Costs keep about twelve digits of the squared features.
  const double variance =
      1e-10 * (1 + std::inner_product(mean.begin(), mean.end(), mean.begin(), 0.0));
  Mixture narrow = mixture;
  set_spheres(narrow, {mean}, variance);
  mixture.weights.push_back(1);
  mixture.means.push_back(mean);
  mixture.covariances.push_back(narrow.covariances[0]);
}

// A class for the padding, and the classes that the rest has without it.
Clustering padded_classes(const Points& points, const RankedSample& sample,
                          const SampleStats& stats, std::optional<int> count) {
  const std::size_t index = nearest_index(points, *stats.constant);
  const Points rest = without_point(points, index);
  Clustering classes{.centers = {mean_of(rest)}, .basis = "The other pixels form one class."};
  // Fewer are an object on a plain background, not an image with padding.
  const double least = tuning.padding_share * static_cast<double>(stats.count);
  if (static_cast<double>(stats.pixels.size()) > least && count.value_or(3) > 2) {
    classes = mixed_classes(rest, first_pixels(sample, tuning.rows, stats.constant), stats.step,
                            count ? std::optional(*count - 1) : count);
  }
  classes.basis = "A constant background is a class of its own. " + classes.basis;
  if (classes.runner_up) ++*classes.runner_up;
  if (points.channels > 1) {
    classes.centers.push_back(*stats.constant);
    if (!classes.penalties.empty()) classes.penalties.push_back(0);
    if (classes.mixture) add_constant(*classes.mixture, *stats.constant);
    return classes;
  }
  const std::size_t below = index == 0 ? 0 : index - 1;
  classes.thresholds.push_back(std::midpoint(points.values[below], points.values[below + 1]));
  classes.centers.push_back({points.values[index]});
  std::ranges::sort(classes.thresholds);
  std::ranges::sort(classes.centers);
  return classes;
}

Clustering natural_classes(const Points& points, const RankedSample& sample,
                           std::optional<int> count) {
  if (values_are_classes(points, sample)) return value_classes(points, count);
  const SampleStats stats = measure_sample(points, sample);
  Centers levels = flat_levels(sample, stats);
  const bool padded = is_padded(points, stats);
  // The gap from a cut-out subject to its padding dwarfs the detail within it.
  if (padded && stats.noisy && levels.size() == 2) levels.clear();
  if (std::ssize(levels) >= count.value_or(1)) {
    if (count) keep_strongest(levels, *count);
    Clustering classes = weighed_classes(points, sample, std::move(levels), stats.noise);
    classes.basis = "Each class is a value at which locally flat pixels gather.";
    return classes;
  }
  if (std::cmp_greater(count.value_or(1), most_searched_classes)) return {};
  if (padded) return padded_classes(points, sample, stats, count);
  return mixed_classes(points, first_pixels(sample, tuning.rows), stats.step, count);
}

// A sparse mask can leave the sample empty. Points then stand in, as pixels without neighbors.
RankedSample sample_of_points(const Points& points) {
  PixelSample sample = empty_neighborhoods(points.channels);
  const std::size_t stride = points.size() / sample.capacity + 1;
  for (std::size_t i = 0; i < points.size(); i += stride) add_lone_pixel(sample, points[i]);
  return RankedSample(std::move(sample));
}

}  // namespace
}  // namespace modes

Clustering find_modes(const Points& points, const RankedSample& sample,
                      const FitSettings& settings) {
  if (sample.size() == 0) return find_modes(points, modes::sample_of_points(points), settings);
  Clustering classes = modes::natural_classes(points, sample, settings.k);
  if (!settings.k) return classes;
  if (std::ssize(classes.centers) != *settings.k) classes = solve_kmeans(points, {}, settings);
  classes.basis = "The number of classes was given.";
  return classes;
}

Clustering find_mixture(const Points& points, const RankedSample& sample,
                        const FitSettings& settings) {
  const std::size_t k = settings.k.value();
  // Few values are cheap to fit whole, and a sample could miss some.
  if (k > modes::most_searched_classes || sample.size() == 0 || points.size() <= 2 * k)
    return solve_gmm(points, {}, settings);
  const auto pixels = modes::first_pixels(sample, modes::tuning.rows);
  auto [mixture, exact] = modes::MixtureSearch(pixels, modes::least_step(points, pixels)).fit(k);
  Clustering classes = mixture_classes(points, std::move(mixture));
  if (classes.centers.size() < k) return solve_gmm(points, {}, settings);
  return exact ? solve_gmm(points, classes.centers, settings) : classes;
}

}  // namespace isopleth
