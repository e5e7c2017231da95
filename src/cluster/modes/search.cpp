#include "cluster/modes/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "cluster/algorithms.hpp"
#include "cluster/compaction.hpp"
#include "cluster/gmm.hpp"
#include "cluster/modes/sample_stats.hpp"
#include "cluster/modes/tuning.hpp"
#include "estimate/statistics.hpp"
#include "image/math.hpp"

namespace isopleth::modes {
namespace {

// Keeps a point in its cell without a say in it.
constexpr double no_weight = 1e-9;
// The share of white noise that is left between a pixel and the mean of its window.
constexpr double off_mean_variance = 8.0 / 9;

Points points_of(std::span<const Neighborhood> pixels,
                 std::span<const double> (Neighborhood::*part)() const) {
  const std::size_t channels = pixels[0].value().size();
  Points points{static_cast<int>(channels), std::vector<double>(pixels.size() * channels),
                std::vector<double>(pixels.size(), 1)};
  double* out = points.values.data();
  for (const Neighborhood& pixel : pixels) {
    for (const double value : (pixel.*part)()) *out++ = value;
  }
  return points;
}

// For each channel, the value that the tail share lies beyond: above it if `sign` is 1, else below.
std::vector<double> tail_ends(const Points& values, double sign) {
  const auto kept =
      static_cast<std::size_t>(tuning.tail_share * static_cast<double>(values.size()));
  Centers tails(values.channels, std::vector<double>(kept + 1, -HUGE_VAL));
  std::vector<double> ends(values.channels, -HUGE_VAL);
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (int c = 0; c < values.channels; ++c) {
      if (sign * values[i][c] <= ends[c]) continue;
      *std::ranges::min_element(tails[c]) = sign * values[i][c];
      ends[c] = std::ranges::min(tails[c]);
    }
  }
  for (double& end : ends) end *= sign;
  return ends;
}

// Brings hot pixels and fill values within half the range of nearly all others.
void draw_in_outliers(Points& values, Points& means, Points& partners) {
  const std::vector<double> low = tail_ends(values, -1);
  const std::vector<double> high = tail_ends(values, 1);
  for (Points* points : {&values, &means, &partners}) {
    for (auto value = points->values.begin(); value != points->values.end();) {
      for (std::size_t c = 0; c < low.size(); ++c, ++value) {
        const double margin = (high[c] - low[c]) / 2;
        *value = std::clamp(*value, low[c] - margin, high[c] + margin);
      }
    }
  }
}

// The mean squared distance from the mean, for points of weight 1.
double unweighted_variance(const Points& points) {
  const std::vector<double> mean = mean_of(points);
  double sum = 0;
  for (std::size_t i = 0; i < points.size(); ++i) sum += squared_gap(points[i], mean);
  return sum / static_cast<double>(points.size());
}

// Each channel's spread, over the share of its variance that is no noise (Wiener's gain). In units
// of its noise, a smooth band such as elevation would outweigh all others. A band of mere noise
// shrinks to the width of the narrowest class.
std::vector<double> channel_units(const Points& values, const Points& means) {
  const std::vector<double> mean = mean_of(values);
  std::vector<double> noise(values.channels);
  std::vector<double> units(values.channels);
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (int c = 0; c < values.channels; ++c) {
      noise[c] += std::abs(values[i][c] - means[i][c]);
      units[c] += std::abs(values[i][c] - mean[c]);
    }
  }
  for (int c = 0; c < values.channels; ++c) {
    const double ratio = units[c] > 0 ? noise[c] / units[c] : 0;
    const double gain = std::max(1 - ratio * ratio / off_mean_variance, tuning.least_width);
    units[c] /= gain * static_cast<double>(values.size());
  }
  return units;
}

double median_measure(std::span<const Neighborhood> pixels,
                      double (Neighborhood::*measure)() const) {
  std::vector<double> values;
  for (const Neighborhood& pixel : pixels.first(std::min(pixels.size(), tuning.measured_rows))) {
    if (std::isnormal(pixel.variance())) values.push_back((pixel.*measure)());
  }
  return median(std::move(values));
}

// Measures are capped, so that hot pixels do not decide.
double far_over_near(std::span<const Neighborhood> pixels, double usual_variance) {
  const double most = tuning.most_variances * usual_variance;
  double near = 0;
  double far = 0;
  for (const Neighborhood& pixel : pixels) {
    if (!std::isfinite(pixel.variance() + pixel.far_variance())) continue;
    near += std::min(pixel.variance(), most);
    far += std::min(pixel.far_variance(), most);
  }
  return std::isnormal(near) ? far / near : 1;
}

// The direction in which a class is widest, one standard deviation long.
std::vector<double> widest_axis(const Mixture& mixture, std::size_t j) {
  const std::size_t size = mixture.axes.size();
  const std::vector<double>& covariance = mixture.covariances[j];
  std::size_t widest = 0;
  for (std::size_t a = 1; a < size; ++a) {
    if (covariance[a * size + a] > covariance[widest * size + widest]) widest = a;
  }
  std::vector<double> axis(size);
  std::vector<double> next(size);
  axis[widest] = 1;
  double variance = 0;
  for (int step = 0; step < tuning.steps; ++step) {
    for (std::size_t a = 0; a < size; ++a)
      next[a] = std::inner_product(axis.begin(), axis.end(), &covariance[a * size], 0.0);
    variance = std::sqrt(std::inner_product(next.begin(), next.end(), next.begin(), 0.0));
    for (std::size_t a = 0; a < size; ++a) axis[a] = next[a] / variance;
  }
  for (double& value : axis) value *= std::sqrt(variance);
  return axis;
}

double widest_variance(const Mixture& mixture, std::size_t j) {
  const std::vector<double> axis = widest_axis(mixture, j);
  return std::inner_product(axis.begin(), axis.end(), axis.begin(), 0.0);
}

// Cuts a class across its widest axis, into the means and covariances of its halves.
void halve(Mixture& mixture, std::size_t j) {
  constexpr double half_normal_mean = 0.8;
  std::vector<double> shift = widest_axis(mixture, j);
  const std::size_t size = shift.size();
  for (double& value : shift) value *= half_normal_mean;
  for (std::size_t i = 0; i < size * size; ++i)
    mixture.covariances[j][i] -= shift[i / size] * shift[i % size];
  mixture.weights.push_back(mixture.weights[j] /= 2);
  mixture.means.push_back(mixture.means[j]);
  mixture.covariances.push_back(mixture.covariances[j]);
  for (std::size_t a = 0; a < size; ++a) {
    mixture.means[j][a] -= shift[a];
    mixture.means.back()[a] += shift[a];
  }
}

// `joint` counts the pairs of k classes.
double mutual_information(const std::vector<double>& joint, std::size_t k) {
  std::vector<double> own(k);
  std::vector<double> partner(k);
  for (std::size_t i = 0; i < joint.size(); ++i) {
    own[i / k] += joint[i];
    partner[i % k] += joint[i];
  }
  const double total = std::accumulate(own.begin(), own.end(), 0.0);
  double sum = 0;
  for (std::size_t i = 0; i < joint.size(); ++i) {
    if (joint[i] > 0)
      sum += joint[i] / total * math::log(joint[i] * total / (own[i / k] * partner[i % k]));
  }
  return sum;
}

}  // namespace

MixtureSearch::MixtureSearch(std::span<const Neighborhood> pixels, double step)
    : values_(points_of(pixels, &Neighborhood::value)) {
  Points own = values_;
  Points means = points_of(pixels, &Neighborhood::mean);
  Points partners = points_of(pixels, &Neighborhood::partner);
  draw_in_outliers(own, means, partners);
  const double edge = tuning.edge_slope * median_measure(pixels, &Neighborhood::slope) +
                      tuning.edge_share * unweighted_variance(own) / own.channels;
  Mixture whole = feature_space(own, channel_units(own, means), tuning.axes);
  for (Points* points : {&own, &means, &partners}) *points = features_of(*points, whole);
  for (std::uint32_t i = 0; i < pixels.size(); ++i) {
    if (pixels[i].has_partner()) paired_.push_back(i);
  }
  measure_structure(own, means, partners, pixels);
  const double usual_variance = median_measure(pixels, &Neighborhood::variance);
  far_ratio_ = far_over_near(pixels, usual_variance);

  // Lee's filter narrows classes, as far as neighbors are alike at all. Pixels on edges count
  // little, since their values lie between classes.
  const double noise = usual_variance * std::max(1 - near_, 0.0);
  features_ = std::move(own);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const double variance = pixels[i].variance();
    const double kept = !std::isnormal(variance) ? 1 : std::max(1 - noise / variance, 0.0);
    for (int a = 0; a < features_.channels; ++a) {
      double& feature = features_.values[i * features_.channels + a];
      feature = means[i][a] + kept * (feature - means[i][a]);
    }
    const double slope =
        std::isfinite(pixels[i].slope()) && edge > 0 ? pixels[i].slope() / edge : 1;
    features_.weights[i] = 1 / (1 + (slope * slope) * (slope * slope)) + no_weight;
  }
  features_.values.insert(features_.values.end(), partners.values.begin(), partners.values.end());
  features_.weights.resize(2 * pixels.size(), 1);
  gather_cells();

  // The finest channel has this step, and sets the least variance.
  for (const std::vector<double>& axis : whole.axes) {
    double variance = 0;
    for (const double factor : axis) variance += (factor * step / 2) * (factor * step / 2);
    if (std::isnormal(variance) && (rounding_ == 0 || variance < rounding_)) rounding_ = variance;
  }
  const std::vector<double> one_class(term_count(whole.axes.size()));
  const Expectation all = expect(denoised_, one_class);
  maximize(all.moments, {}, whole);
  floor_ = std::max(rounding_, tuning.least_width * tuning.least_width * widest_variance(whole, 0));
  maximize(all.moments, {.floor = floor_}, whole);
  mixtures_.push_back(std::move(whole));
}

void MixtureSearch::measure_structure(const Points& own, const Points& means,
                                      const Points& partners,
                                      std::span<const Neighborhood> pixels) {
  const double variance = unweighted_variance(own);
  double near = 0;
  double windows = 0;
  for (std::size_t i = 0; i < own.size(); ++i) {
    near += squared_gap(own[i], means[i]);
    windows += std::isfinite(pixels[i].variance()) || own[i][0] != means[i][0] ? 1 : 0;
  }
  if (variance == 0 || paired_.empty()) return;
  double far = 0;
  for (const std::uint32_t i : paired_) far += squared_gap(own[i], partners[i]);
  // Both are 1 for white noise.
  far_ = far / (2 * static_cast<double>(paired_.size()) * variance);
  near_ = windows > 0 ? near / (off_mean_variance * windows * variance) : far_;
}

void MixtureSearch::gather_cells() {
  Compaction compaction(features_);
  for (std::size_t k = 1; k <= most_searched_classes; ++k)
    starts_.push_back(as_centers(compaction.refine_to(k)));
  const std::size_t count = compaction.refine_to(tuning.cells).size();
  cell_of_ = compaction.part_of_each_point();
  const std::size_t half = values_.size();
  denoised_ = TermTable(features_, std::span(cell_of_).first(half), count);
  raw_ = TermTable(features_, std::span(cell_of_).last(half), count, half);

  // Means of one feature must ascend for k-means.
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t cell) { return denoised_.term(cell, 1); });
  cell_means_ = no_points(features_.channels);
  for (const std::size_t cell : order) {
    if (denoised_.weight(cell) == 0) continue;
    cell_means_.weights.push_back(denoised_.weight(cell));
    for (int a = 1; a <= features_.channels; ++a)
      cell_means_.values.push_back(denoised_.term(cell, a));
  }
}

// One regularized step of expectation-maximization.
void MixtureSearch::improve(Mixture& mixture, const TermTable& table) const {
  const std::size_t terms = term_count(mixture.axes.size());
  std::vector<double> factors = cost_factors(mixture);
  for (std::size_t j = 0; j < factors.size() / terms; ++j)
    factors[j * terms] += (1 - tuning.share_power) * math::log(mixture.weights[j]);
  for (double& factor : factors) factor *= tuning.sharpness;
  maximize(expect(table, factors).moments, {tuning.shrinkage, floor_}, mixture);
}

void MixtureSearch::refine(Mixture& mixture) const {
  for (int step = 0; step < tuning.steps; ++step) improve(mixture, denoised_);
}

Mixture MixtureSearch::from_kmeans(std::size_t k) const {
  const FitSettings settings{.k = static_cast<int>(k)};
  const Clustering found = cell_means_.channels == 1
                               ? solve_kmeans(cell_means_, {}, settings)
                               : solve_lloyd(cell_means_, starts_[k - 1], settings);
  Mixture mixture = mixtures_[0];
  set_spheres(mixture, found.centers, floor_);
  return mixture;
}

// Each mixture starts from k-means, or from the one before with a wide class halved, which keeps
// the small classes that it had.
void MixtureSearch::grow_to(std::size_t k) {
  while (mixtures_.size() < std::min(k, cell_means_.size())) {
    const Mixture& last = mixtures_.back();
    std::vector<std::pair<double, std::size_t>> widths;
    for (std::size_t j = 0; j < last.weights.size(); ++j)
      widths.emplace_back(-last.weights[j] * widest_variance(last, j), j);
    std::ranges::sort(widths);
    Mixture best;
    double best_gain = -HUGE_VAL;
    for (std::size_t i = 0; i <= std::min(widths.size(), tuning.splits); ++i) {
      Mixture tried = i == 0 ? from_kmeans(mixtures_.size() + 1) : last;
      if (i > 0) halve(tried, widths[i - 1].second);
      if (cost_factors(tried).empty()) continue;
      refine(tried);
      const Expectation state = expect(denoised_, cost_factors(tried));
      if (state.log_likelihood - state.entropy <= best_gain) continue;
      best_gain = state.log_likelihood - state.entropy;
      best = std::move(tried);
    }
    if (best.weights.empty()) return;
    for (int round = 0; round < 2; ++round) refine(best);
    mixtures_.push_back(std::move(best));
  }
}

// Also gives the share of each class's posterior that lies with other classes.
std::vector<std::size_t> MixtureSearch::cell_labels(const Mixture& mixture,
                                                    std::vector<double>& doubts) const {
  const std::size_t k = mixture.weights.size();
  std::vector<double> denoised;
  std::vector<double> raw;
  const Expectation state = expect(denoised_, cost_factors(mixture), &denoised);
  expect(raw_, cost_factors(mixture), &raw);
  const std::size_t row = denoised.size() / k;
  std::vector<std::size_t> labels(denoised_.size());
  doubts.assign(k, 0);
  for (std::size_t cell = 0; cell < labels.size(); ++cell) {
    const double* shares = &(denoised_.weight(cell) > 0 ? denoised : raw)[cell];
    for (std::size_t j = 0; j < k; ++j) {
      if (shares[j * row] > shares[labels[cell] * row]) labels[cell] = j;
      doubts[j] += denoised_.weight(cell) * shares[j * row] * (1 - shares[j * row]);
    }
  }
  for (std::size_t j = 0; j < k; ++j) doubts[j] /= state.moments[j * state.moments.size() / k];
  return labels;
}

// The classification likelihood of Biernacki, Celeux and Govaert (2000), plus what a pixel's class
// tells of its partner's, plus a reward for each class that is distinct and lies in patches.
MixtureSearch::Score MixtureSearch::score(const Mixture& mixture) const {
  const std::size_t k = mixture.weights.size();
  const Expectation state = expect(denoised_, cost_factors(mixture));
  std::vector<double> doubts;
  const std::vector<std::size_t> labels = cell_labels(mixture, doubts);
  std::vector<double> joint(k * k);
  for (const std::uint32_t i : paired_)
    joint[labels[cell_of_[i]] * k + labels[cell_of_[values_.size() + i]]] += features_.weights[i];
  Score found{state.log_likelihood - state.entropy + mutual_information(joint, k),
              std::ranges::max(doubts)};
  for (std::size_t j = 0; j < k; ++j) {
    const double pairs = std::accumulate(&joint[j * k], &joint[j * k] + k, no_weight);
    found.distinctness.push_back(joint[j * k + j] / pairs * math::exp(-doubts[j] / tuning.doubt));
    found.gain += tuning.distinct_reward * found.distinctness.back();
  }
  return found;
}

// A distinct material may have too few pixels to earn its cost as a class. So a class is tried at
// the cell that the `k` classes explain worst, and if it stays apart from them, that is the mixture
// of k + 1.
bool MixtureSearch::add_distinct_phase(std::size_t k) {
  if (k == mixtures_.size()) return false;
  Mixture tried = mixtures_[k - 1];
  const std::vector<double> factors = cost_factors(tried);
  const std::size_t terms = factors.size() / k;
  std::vector<double> costs(denoised_.size(), HUGE_VAL);
  for (std::size_t cell = 0; cell < costs.size(); ++cell) {
    for (std::size_t j = 0; j < k; ++j) {
      double cost = factors[j * terms];
      for (std::size_t t = 1; t < terms; ++t)
        cost += factors[j * terms + t] * denoised_.term(cell, t);
      costs[cell] = std::min(costs[cell], cost);
    }
  }
  // Weight counts a little, or a stray pixel would always be the worst.
  const double least = std::ranges::min(costs);
  const std::size_t worst =
      std::ranges::max(std::views::iota(std::size_t{0}, costs.size()), {}, [&](std::size_t cell) {
        return (costs[cell] - least) * std::sqrt(std::sqrt(denoised_.weight(cell)));
      });
  // A cost is about half a squared distance in sigmas.
  if (costs[worst] - least < tuning.phase_sigmas * tuning.phase_sigmas / 2) return false;
  tried.weights.push_back(denoised_.weight(worst) + no_weight);
  tried.covariances.push_back(tried.covariances[0]);
  std::vector<double>& mean = tried.means.emplace_back();
  for (std::size_t a = 1; a <= tried.axes.size(); ++a) mean.push_back(denoised_.term(worst, a));
  refine(tried);
  if (score(tried).distinctness.back() < tuning.phase_share) return false;
  mixtures_[k] = std::move(tried);
  return true;
}

// Between partners of one class. Near 1, finer classes would only slice a smooth variation.
double MixtureSearch::residual_correlation(const Mixture& mixture) const {
  std::vector<double> doubts;
  const std::vector<std::size_t> labels = cell_labels(mixture, doubts);
  double products = 0;
  double own_squares = 0;
  double partner_squares = 0;
  for (const std::uint32_t i : paired_) {
    const std::size_t label = labels[cell_of_[i]];
    const double weight = labels[cell_of_[values_.size() + i]] == label ? features_.weights[i] : 0;
    for (int a = 0; a < features_.channels; ++a) {
      const double own = features_[i][a] - mixture.means[label][a];
      const double partner = features_[values_.size() + i][a] - mixture.means[label][a];
      products += weight * own * partner;
      own_squares += weight * own * own;
      partner_squares += weight * partner * partner;
    }
  }
  return products > 0 ? products / std::sqrt(own_squares * partner_squares) : 0;
}

MixtureSearch::Choice MixtureSearch::choose() {
  grow_to(tuning.most_classes);
  const double error = 1 / std::sqrt(static_cast<double>(values_.size()));
  const bool white = near_ >= tuning.white_share &&
                     std::max(far_ / near_, far_ratio_) <= tuning.white_ratio + error;
  const bool may_be_noise = white || far_ >= tuning.noise_share;
  const double class_cost =
      tuning.class_cost + tuning.texture_cost * residual_correlation(mixtures_.back());
  std::vector<double> gains;
  double cost = 0;
  for (const Mixture& mixture : mixtures_) {
    const Score found = score(mixture);
    // Noise that is skewed or clipped is no single Gaussian, but has no valleys either.
    gains.push_back(!white || found.doubt <= tuning.doubt ? found.gain - cost : -HUGE_VAL);
    cost += class_cost + tuning.rising_cost * static_cast<double>(gains.size());
  }
  const double best = std::ranges::max(gains);
  if (!may_be_noise && gains.size() > 1) {
    if (gains[0] == best && add_distinct_phase(1)) return {2};
    if (gains[0] == best) return {std::min(tuning.ranges, gains.size()), {}, true};
    gains[0] = -HUGE_VAL;
  }

  // The mean of the good counts moves by small steps, where the best one would jump.
  double odds = 0;
  double sum = 0;
  for (std::size_t i = 0; i < gains.size(); ++i) {
    const double own = math::exp((gains[i] - best) / tuning.close_score);
    odds += own;
    sum += own * static_cast<double>(i + 1);
  }
  Choice choice{static_cast<std::size_t>(std::lround(sum / odds))};
  gains[choice.k - 1] = -HUGE_VAL;
  const auto second = std::ranges::max_element(gains);
  if (*second >= best - tuning.close_score)
    choice.runner_up = static_cast<int>(second - gains.begin() + 1);
  // Where the last class was already a close call, one more would be a jump.
  const bool close_call = choice.runner_up && std::cmp_less(*choice.runner_up, choice.k);
  return !close_call && add_distinct_phase(choice.k) ? Choice{choice.k + 1} : choice;
}

// The denoised pixels found the classes, and all pixels now give them their shapes: thin lines too.
// More steps than one would draw the classes toward the mixed pixels at their edges.
MixtureSearch::Result MixtureSearch::fit(std::size_t k) {
  grow_to(k);
  Result result{mixtures_[std::min(k, mixtures_.size()) - 1]};
  refine(result.mixture);
  improve(result.mixture, raw_);

  // Regularizing helps where classes are not Gaussian, and only biases those that are. They are if
  // twice as many gain next to nothing.
  const auto converge = [&](Mixture& mixture) {
    Expectation state = expect(raw_, cost_factors(mixture));
    for (int step = 0; step < 4 * tuning.steps; ++step) {
      maximize(state.moments, {.floor = std::max(rounding_ / 3, floor_ * tuning.gaussian_floor)},
               mixture);
      state = expect(raw_, cost_factors(mixture));
    }
    return state;
  };
  Mixture plain = result.mixture;
  const Expectation state = converge(plain);
  Mixture finer = plain;
  for (std::size_t j = 0; j < plain.weights.size(); ++j) halve(finer, j);
  const auto parameters = static_cast<double>(state.moments.size());
  const double chance = parameters / static_cast<double>(values_.size());
  std::vector<double> doubts;
  cell_labels(plain, doubts);
  result.exact =
      !cost_factors(finer).empty() && std::ranges::max(doubts) < tuning.gaussian_doubt &&
      converge(finer).log_likelihood - state.log_likelihood < tuning.gaussian_gain + chance;
  if (result.exact) result.mixture = std::move(plain);
  return result;
}

}  // namespace isopleth::modes
