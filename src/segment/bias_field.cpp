// A field is judged by pairs of flat patches: the right one makes two patches of one class equal,
// and pairs of two classes differ too much to count. So no classes need to be known.

#include "segment/bias_field.hpp"

#include <cmath>
#include <functional>
#include <numeric>

#include "cluster/optimal_partition.hpp"
#include "estimate/statistics.hpp"
#include "image/eigen.hpp"
#include "image/math.hpp"
#include "segment/patches.hpp"

namespace isopleth {
namespace {

constexpr struct {
  /// By how much the pairs must agree better for there to be a field at all, for it to be the
  /// supple one, and for its black level to be other than zero.
  double gain_for_a_field = 1.05;
  double gain_for_a_supple_field = 1.35;
  double gain_for_a_black_level = 1.1;
  /// What they gain by chance, times the terms for each patch.
  double chance_gain = 8;
  /// Fewer come from a small image, where they overlap and so repeat the same noise.
  double least_separate_patches = 4096;
  std::size_t least_patches_per_term = 10;
  /// What close pairs must gain, times the squared range of the gain's logarithm.
  double close_gain_per_range = 0.02;
  /// By how many nats a field must make the classes more distinct. For a bias field, the logarithm
  /// of what close pairs gain counts too, because an image may have only one class.
  double clarity_for_bias = 0.06;
  double clarity_for_shading = 0.1;
  /// The difference at which a pair stops counting, in deviations of close pairs. Light can change
  /// faster than a coil's gain, and the classes under it lie further apart than tissues.
  double bias_tolerance = 1.5;
  double shading_tolerance = 3;
  /// The cost of slopes. The usual field is stiff, so that it does not follow slow changes within
  /// a tissue.
  double stiff = 0.6;
  double supple = 0.02;
  /// Black levels to try, in spreads below the darkest values. The last makes a field additive.
  std::array<double, 6> black_depths{0, 0.15, 0.4, 1, 3, 20};
  /// How far noise may reach below zero, in spreads.
  double undershoot = 0.25;
  /// How far the gain may go beyond what the patches have seen, as a share of its range.
  double overshoot = 0.15;
  int steps = 5;
} field_tuning;

// Further than noise would reach, so that 0 is not the black level.
bool is_far_below_zero(const Spread& spread) {
  return spread.low + field_tuning.undershoot * spread.width < 0;
}

using Powers = std::vector<std::array<int, 3>>;

/// The terms of a polynomial, by rising degree and without the constant, at each of some places.
struct Basis {
  int degree;
  Powers powers;
  std::vector<double> values;

  Basis(const Pose& pose, int highest, const std::vector<PerAxis>& places) : degree(highest) {
    for (int total = 1; total <= degree; ++total) {
      for (int z = 0; z <= total; ++z) {
        for (int y = 0; z + y <= total; ++y) {
          const int x = total - z - y;
          if (z < pose.lengths[0] && y < pose.lengths[1] && x < pose.lengths[2])
            powers.push_back({z, y, x});
        }
      }
    }
    values.reserve(places.size() * powers.size());
    for (const PerAxis& place : places) {
      std::array<PerAxis, max_field_degree + 1> raised{PerAxis{1, 1, 1}};
      for (int power = 1; power <= degree; ++power)
        std::ranges::transform(raised[power - 1], place, raised[power].begin(), std::multiplies());
      for (const auto [z, y, x] : powers)
        values.push_back(raised[z][0] * raised[y][1] * raised[x][2]);
    }
  }

  Eigen::Index terms() const { return std::ssize(powers); }
  auto at(std::size_t place) const {
    return Eigen::Map<const Eigen::VectorXd>(&values[place * terms()], terms());
  }
  double evaluate(const std::vector<double>& coefficients, std::size_t place) const {
    return std::inner_product(coefficients.begin(), coefficients.end(), &values[place * terms()],
                              0.0);
  }

  /// The mean over the box of the scalar product of two terms' gradients.
  double slope_product(std::size_t first, std::size_t second) const {
    double sum = 0;
    for (std::size_t along = 0; along < 3; ++along) {
      double product = powers[first][along] * powers[second][along];
      for (std::size_t axis = 0; axis < 3 && product != 0; ++axis) {
        const int power = powers[first][axis] + powers[second][axis] - (axis == along ? 2 : 0);
        product *= power % 2 == 0 ? 1.0 / (power + 1) : 0;
      }
      sum += product;
    }
    return sum;
  }
};

/// One channel's field, as it is at the flat patches.
struct TrialGain {
  const std::vector<double>* means = nullptr;
  double black = 0;
  std::vector<double> coefficients;
  std::vector<double> gains;

  /// What is left of a pair's difference without the field, at the gain midway between the two.
  double difference(PatchPair pair) const {
    const auto [a, b] = pair;
    return 2 * (((*means)[a] - black) * gains[b] - ((*means)[b] - black) * gains[a]) /
           (gains[a] + gains[b]);
  }
  /// How fast that falls as the logarithms of the gains move apart.
  double leverage(PatchPair pair) const {
    const auto [a, b] = pair;
    const double sum = gains[a] + gains[b];
    return ((*means)[a] + (*means)[b] - 2 * black) * 2 * gains[a] * gains[b] / (sum * sum);
  }
  void update_gains(const Basis& basis) {
    for (std::size_t i = 0; i < gains.size(); ++i)
      gains[i] = gain_of(basis.evaluate(coefficients, i));
  }
};
using TrialField = std::vector<TrialGain>;

/// For each channel, 1 over the difference at which a pair stops counting: if bright, and if dark.
using Strictness = std::vector<std::array<double, 2>>;

class FieldSearch {
 public:
  FieldSearch(const PatchSample& sample, double tolerance)
      : tolerance_(tolerance),
        patches_(sample.flat),
        spreads_(sample.spreads),
        close_pairs_(pair_patches(patches_, sample.pose.is_volume() ? 8 : 10)),
        far_pairs_(pair_patches(patches_, 1)) {
    for (std::size_t c = 0; c < spreads_.size(); ++c) {
      const auto [low, width] = spreads_[c];
      const double black = is_far_below_zero(spreads_[c])
                               ? low
                               : std::max(0.0, low - field_tuning.black_depths.back() * width);
      flat_.push_back({&patches_.means[c], black, {}, std::vector<double>(patches_.size(), 1)});
    }
  }

  bool supports(const Basis& basis) const {
    return basis.terms() > 0 &&
           patches_.size() >= field_tuning.least_patches_per_term * basis.terms();
  }

  /// Pairs that lie close are of one class even under a strong field, so they come first.
  TrialField grow(const Basis& basis, std::initializer_list<int> grids, double stiffness) const {
    TrialField trial = flat_;
    for (const int cells : grids) {
      improve(trial, basis, cells == 1 ? far_pairs_ : pair_patches(patches_, cells),
              strictness(trial), stiffness / (cells * cells));
    }
    return trial;
  }

  /// Whether distant pairs agree `factor` times better with `trial` than with `rival`, or with no
  /// field, beyond what the terms gain by chance.
  bool beats(const TrialField& trial, const TrialField& rival, double factor) const {
    const auto count = static_cast<double>(patches_.size());
    const double overlap = std::sqrt(std::max(1.0, field_tuning.least_separate_patches / count));
    const double chance = overlap * field_tuning.chance_gain * trial[0].coefficients.size() / count;
    return gain_over(trial, rival.empty() ? flat_ : rival, far_pairs_) > factor + chance &&
           close_gain(trial) > 1;
  }

  /// A field that passes a staircase of classes off as a slope makes distant pairs agree too. Only
  /// a real one shows within the classes, between close pairs.
  double close_gain(const TrialField& trial) const { return gain_over(trial, flat_, close_pairs_); }

  /// Of the black levels at these depths and the start's own, the one with the highest `score`.
  /// The start's counts `bonus` times.
  TrialField with_best_black(const TrialField& start, const Basis& basis, double stiffness,
                             std::span<const double> depths, double bonus, auto score) const {
    const Strictness strict = strictness(start);
    TrialField best = start;
    improve(best, basis, far_pairs_, strict, stiffness);
    double to_beat = bonus * score(best, strict);
    for (const double depth : depths) {
      TrialField trial = start;
      for (std::size_t c = 0; c < trial.size(); ++c)
        move_black(trial[c], spreads_[c].low - depth * spreads_[c].width, basis);
      improve(trial, basis, far_pairs_, strict, stiffness);
      if (const double own = score(trial, strict); own > to_beat) {
        to_beat = own;
        best = std::move(trial);
      }
    }
    return best;
  }

  double far_agreement(const TrialField& trial, const Strictness& strict) const {
    return agreement(trial, far_pairs_, strict);
  }

 private:
  // From the differences of pairs that lie close together, most of which hold one class.
  Strictness strictness(const TrialField& trial) const {
    // A low quantile, because it must fall among the pairs of one class.
    constexpr double share = 0.3;
    constexpr double that_quantile_of_unit_noise = 0.385;
    // Without noise, this leaves room for what a polynomial cannot follow.
    constexpr double least_share_of_field = 0.05;
    constexpr double least_share_of_spread = 0.003;
    Strictness strict(trial.size());
    for (std::size_t c = 0; c < trial.size(); ++c) {
      const auto [low, width] = spreads_[c];
      if (!std::isnormal(width)) continue;
      std::array<std::vector<double>, 2> differences;
      for (const PatchPair pair : close_pairs_)
        differences[patches_.dark[pair.a]].push_back(std::abs(trial[c].difference(pair)));
      const auto [lowest, highest] = std::ranges::minmax(trial[c].gains);
      const double swing =
          (low + width / 2 - trial[c].black) * 2 * (highest - lowest) / (highest + lowest);
      const double least = std::max(least_share_of_spread * width, least_share_of_field * swing);
      for (const int dark : {0, 1}) {
        const double noise = quantile(differences[dark], share) / that_quantile_of_unit_noise;
        strict[c][dark] = 1 / std::max(tolerance_ * noise, least);
      }
    }
    return strict;
  }

  // For each pair: 1 if it is equal in all channels, falling to 0 at the tolerance.
  std::vector<double> pair_weights(const TrialField& trial, std::span<const PatchPair> pairs,
                                   const Strictness& strict) const {
    const double per_channel = 1 / static_cast<double>(trial.size());
    std::vector<double> weights(pairs.size(), 1);
    for (std::size_t c = 0; c < trial.size(); ++c) {
      for (std::size_t i = 0; i < pairs.size(); ++i) {
        const double relative =
            trial[c].difference(pairs[i]) * strict[c][patches_.dark[pairs[i].a]];
        weights[i] = std::max(0.0, weights[i] - per_channel * relative * relative);
      }
    }
    return weights;
  }

  // A product, so that a wide dark background cannot hide what the rest gains. The start keeps a
  // handful of pairs from deciding.
  double agreement(const TrialField& trial, std::span<const PatchPair> pairs,
                   const Strictness& strict) const {
    const double start = 0.01 * static_cast<double>(pairs.size());
    std::array sums{start, start};
    const std::vector<double> weights = pair_weights(trial, pairs, strict);
    for (std::size_t i = 0; i < pairs.size(); ++i)
      sums[patches_.dark[pairs[i].a]] += weights[i] * weights[i] * weights[i];
    return sums[0] * sums[1];
  }

  double gain_over(const TrialField& trial, const TrialField& rival,
                   std::span<const PatchPair> pairs) const {
    const Strictness strict = strictness(trial);
    return agreement(trial, pairs, strict) / agreement(rival, pairs, strict);
  }

  // The left side of the normal equations, which changes too little to be renewed at each step.
  struct Equations {
    Eigen::MatrixXd slopes;
    Eigen::LDLT<Eigen::MatrixXd> whole;
  };

  Equations equations(const TrialGain& gain, const Basis& basis, std::span<const PatchPair> pairs,
                      std::span<const double> weights, const std::array<double, 2>& strict,
                      double spread, double stiffness) const {
    const Eigen::Index terms = basis.terms();
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(terms, terms);
    Eigen::VectorXd apart(terms);
    double evidence = 0;
    for (std::size_t p = 0; p < pairs.size() && std::isnormal(spread); ++p) {
      if (weights[p] == 0) continue;
      const double leverage = weights[p] * gain.leverage(pairs[p]);
      evidence += leverage / spread * (leverage / spread);
      apart = leverage * strict[patches_.dark[pairs[p].a]] *
              (basis.at(pairs[p].a) - basis.at(pairs[p].b));
      for (Eigen::Index i = 0; i < terms; ++i)
        normal.col(i).tail(terms - i) += apart[i] * apart.tail(terms - i);
    }
    const Eigen::MatrixXd slopes =
        Eigen::MatrixXd::NullaryExpr(terms, terms, [&](Eigen::Index i, Eigen::Index j) {
          return stiffness * evidence * basis.slope_product(i, j);
        });
    return {slopes, (normal + slopes).ldlt()};
  }

  // A few steps of robust least squares. Slopes cost more the wider the tolerances are.
  void improve(TrialField& trial, const Basis& basis, std::span<const PatchPair> pairs,
               const Strictness& strict, double stiffness) const {
    std::vector<Equations> systems;
    for (int step = 0; step < field_tuning.steps; ++step) {
      const std::vector<double> weights = pair_weights(trial, pairs, strict);
      for (std::size_t c = 0; c < trial.size(); ++c) {
        TrialGain& gain = trial[c];
        if (step == 0) {
          gain.coefficients.resize(basis.terms());
          systems.push_back(
              equations(gain, basis, pairs, weights, strict[c], spreads_[c].width, stiffness));
        }
        std::vector<double> pulls(patches_.size());
        for (std::size_t p = 0; p < pairs.size(); ++p) {
          if (weights[p] == 0) continue;
          const double scale = weights[p] * strict[c][patches_.dark[pairs[p].a]];
          const double pull = scale * gain.leverage(pairs[p]) * (scale * gain.difference(pairs[p]));
          pulls[pairs[p].a] += pull;
          pulls[pairs[p].b] -= pull;
        }
        Eigen::Map<Eigen::VectorXd> coefficients(gain.coefficients.data(), basis.terms());
        Eigen::VectorXd right = Eigen::VectorXd::Zero(basis.terms());
        for (Eigen::Index i = 0; i < basis.terms(); ++i)
          right -= coefficients[i] * systems[c].slopes.col(i);
        for (std::size_t i = 0; i < pulls.size(); ++i) right += pulls[i] * basis.at(i);
        coefficients += systems[c].whole.solve(right);
        gain.update_gains(basis);
      }
    }
  }

  // The field keeps its effect on a typical value.
  static void move_black(TrialGain& gain, double black, const Basis& basis) {
    const double mean =
        std::accumulate(gain.means->begin(), gain.means->end(), 0.0) / gain.means->size();
    if (mean <= black) return;
    for (double& coefficient : gain.coefficients)
      coefficient *= (mean - gain.black) / (mean - black);
    gain.black = black;
    gain.update_gains(basis);
  }

  double tolerance_;
  const Patches& patches_;
  const std::vector<Spread>& spreads_;
  std::vector<PatchPair> close_pairs_;
  std::vector<PatchPair> far_pairs_;
  TrialField flat_;
};

// Scales the gain to 1 where the signal is, and holds it near what the patches have seen.
BiasField::LogGain settle_gain(const TrialGain& gain, const Basis& basis) {
  std::vector<double> exponents(gain.gains.size());
  double sum = 0;
  double total = 0;
  for (std::size_t i = 0; i < exponents.size(); ++i) {
    exponents[i] = basis.evaluate(gain.coefficients, i);
    const double signal = std::abs((*gain.means)[i] - gain.black) / gain.gains[i];
    sum += signal * exponents[i];
    total += signal;
  }
  const double mean = total > 0 ? sum / total : 0;
  const auto [lowest, highest] = std::ranges::minmax(exponents);
  const double margin = field_tuning.overshoot * (highest - lowest);
  return {-mean, gain.coefficients, lowest - margin - mean, highest + margin - mean, gain.black};
}

// How much better than one Gaussian two, three and four ranges describe the values, on average:
// the log-likelihood of a hard classification with one variance. It does not depend on the scale.
double clarity_of(const std::vector<double>& values) {
  constexpr int bins = 128;
  constexpr int most_classes = 4;
  constexpr double tail_share = 0.005;
  const double low = quantile(values, tail_share);
  const double width = quantile(values, 1 - tail_share) - low;
  if (!std::isnormal(width)) return 0;
  Points histogram{1, std::vector<double>(bins), std::vector<double>(bins, 1e-9)};
  std::iota(histogram.values.begin(), histogram.values.end(), 0);
  for (const double value : values)
    histogram.weights[std::lround(std::clamp((value - low) / width, 0.0, 1.0) * (bins - 1))] +=
        1.0 / values.size();
  double clarity = 0;
  for (int k = 1; k <= most_classes; ++k) {
    const std::vector<std::size_t> cuts = optimal_partition(histogram, k);
    double variance = 1;
    double likelihood = 0;
    for (int j = 0; j < k; ++j) {
      const double mean = mean_of_run(histogram, cuts[j], cuts[j + 1]);
      double share = 0;
      for (std::size_t bin = cuts[j]; bin < cuts[j + 1]; ++bin) {
        share += histogram.weights[bin];
        variance += histogram.weights[bin] * (bin - mean) * (bin - mean);
      }
      likelihood += share * math::log(share);
    }
    clarity += (likelihood - math::log(variance) / 2) * (k == 1 ? -1 : 1.0 / (most_classes - 1));
  }
  return clarity;
}

// Pairs also agree better under a field that levels two large classes, such as land and sea.
double clarity_gained(const PatchSample& sample, const std::vector<BiasField::LogGain>& gains,
                      int degree) {
  const Basis basis(sample.pose, degree, sample.mixed.places);
  std::vector<double> before(sample.mixed.size());
  std::vector<double> after(before.size());
  for (std::size_t c = 0; c < gains.size(); ++c) {
    const auto& [constant, coefficients, lowest, highest, black] = gains[c];
    const auto [low, width] = sample.spreads[c];
    for (std::size_t i = 0; i < before.size() && std::isnormal(width); ++i) {
      const double mean = sample.mixed.means[c][i];
      const double exponent =
          std::clamp(constant + basis.evaluate(coefficients, i), lowest, highest);
      before[i] += (mean - low) / width;
      after[i] += (black - low + (mean - black) * gain_of(-exponent)) / width;
    }
  }
  if (!std::ranges::all_of(after, [](double value) { return std::isfinite(value); })) return 0;
  return clarity_of(after) - clarity_of(before);
}

std::vector<BiasField::LogGain> settle(const TrialField& trial, const Basis& basis) {
  std::vector<BiasField::LogGain> gains;
  for (const TrialGain& gain : trial) gains.push_back(settle_gain(gain, basis));
  return gains;
}

// Whether close pairs bear out a field of this strength.
bool is_borne_out(const std::vector<BiasField::LogGain>& gains, double close_gain) {
  return std::ranges::all_of(gains, [&](const BiasField::LogGain& gain) {
    const double range = gain.highest - gain.lowest;
    return close_gain > 1 + field_tuning.close_gain_per_range * range * range;
  });
}

BiasField in_frame(const Pose& pose, const Powers& powers, std::vector<BiasField::LogGain> gains) {
  BiasField field{pose.box, powers, std::move(gains)};
  for (std::size_t term = 0; term < powers.size(); ++term) {
    for (std::size_t i = 0; i < 3; ++i) {
      field.powers[term][pose.axes[i]] = powers[term][i];
      if (powers[term][i] % 2 == 0) continue;
      for (BiasField::LogGain& gain : field.gains) gain.coefficients[term] *= pose.signs[i];
    }
  }
  return field;
}

LatticeSample brightness_of(const LatticeSample& sample) {
  LatticeSample brightness{1, sample.offsets, sample.nodes};
  brightness.values.resize(sample.size() * sample.offsets);
  for (std::size_t i = 0; i < brightness.values.size(); ++i) {
    const double* pixel = &sample.values[i * sample.channels];
    brightness.values[i] = std::accumulate(pixel, pixel + sample.channels, 0.0) / sample.channels;
  }
  return brightness;
}

Basis stiff_basis(const PatchSample& sample, const FieldSearch& search) {
  Basis cubic(sample.pose, 3, sample.flat.places);
  return search.supports(cubic) ? cubic : Basis(sample.pose, 2, sample.flat.places);
}

}  // namespace

BiasField find_shading(const LatticeSample& lattice) {
  if (lattice.size() == 0) return {};
  const PatchSample sample = take_patches(brightness_of(lattice));
  // Values far below 0 are no light.
  if (is_far_below_zero(sample.spreads[0])) return {};
  const FieldSearch search(sample, field_tuning.shading_tolerance);
  const Basis basis = stiff_basis(sample, search);
  if (!search.supports(basis)) return {};
  const auto clarity = [&](const TrialField& trial) {
    return clarity_gained(sample, settle(trial, basis), basis.degree);
  };
  TrialField best = search.grow(basis, {16, 8, 4, 2, 1, 1}, field_tuning.stiff);
  if (!search.beats(best, {}, field_tuning.gain_for_a_field) ||
      !is_borne_out(settle(best, basis), search.close_gain(best)) ||
      !(clarity(best) > field_tuning.clarity_for_shading))
    return {};
  // Subtracting the light does not amplify the noise of dark parts, so dividing must do better.
  best = search.with_best_black(
      best, basis, field_tuning.stiff, std::span(field_tuning.black_depths).last(1),
      1 / field_tuning.gain_for_a_black_level,
      [&](const TrialField& trial, const Strictness&) { return clarity(trial); });
  return in_frame(sample.pose, basis.powers, settle(best, basis));
}

BiasField find_bias_field(const LatticeSample& lattice) {
  if (lattice.size() == 0) return {};
  const PatchSample sample = take_patches(lattice);
  const FieldSearch search(sample, field_tuning.bias_tolerance);
  Basis basis = stiff_basis(sample, search);
  if (!search.supports(basis)) return {};
  double stiffness = field_tuning.stiff;
  TrialField best = search.grow(basis, {16, 8, 4, 2, 1, 1}, stiffness);
  if (!search.beats(best, {}, field_tuning.gain_for_a_field)) best.clear();
  if (Basis supple(sample.pose, max_field_degree - sample.pose.is_volume(), sample.flat.places);
      search.supports(supple)) {
    TrialField finer = search.grow(supple, {16, 16, 8, 4, 2, 1}, field_tuning.supple);
    if (search.beats(finer, best, field_tuning.gain_for_a_supple_field)) {
      best = std::move(finer);
      basis = std::move(supple);
      stiffness = field_tuning.supple;
    }
  }
  if (best.empty()) return {};
  best = search.with_best_black(best, basis, stiffness, field_tuning.black_depths,
                                field_tuning.gain_for_a_black_level,
                                std::bind_front(&FieldSearch::far_agreement, &search));
  std::vector<BiasField::LogGain> gains = settle(best, basis);
  const double close_gain = search.close_gain(best);
  if (!is_borne_out(gains, close_gain) ||
      !(clarity_gained(sample, gains, basis.degree) + math::log(close_gain) >
        field_tuning.clarity_for_bias))
    return {};
  return in_frame(sample.pose, basis.powers, std::move(gains));
}

}  // namespace isopleth
