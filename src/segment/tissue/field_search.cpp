#include "segment/tissue/field_search.hpp"

#include <cmath>
#include <numeric>

#include "image/driver.hpp"
#include "segment/tissue/denoise.hpp"
#include "segment/tissue/field_solver.hpp"

namespace isopleth {
namespace {

using ProbedFields = std::vector<ProbedField>;

// By how much the pairs must agree better for there to be a field at all, for it to be the loose
// one, and for its black level to be other than zero.
constexpr double gain_for_a_field = 1.05;
constexpr double gain_for_a_loose_field = 1.35;
constexpr double gain_for_a_black_level = 1.1;
// Times the terms for each probe. Denoised probes depend on each other, which raises it.
constexpr double chance_gain_per_term = 8;
constexpr double denoised_chance_gain_per_term = 80;
// Fewer come from a small image, where their patches overlap and so repeat the same noise.
constexpr double least_separate_probes = 4096;
// As a share of the variance. Above it, the mean of a patch is too rough to tell classes apart.
constexpr double most_noise_for_raw_probes = 0.1;
// Black levels to try, in spreads below the darkest values. The last one makes a field additive.
constexpr std::array black_level_depths{0.0, 0.15, 0.4, 1.0, 3.0, 20.0};
// The usual field is stiff, so that it does not follow slow changes within a tissue. A loose one of
// a higher degree replaces it only if that is far better.
constexpr double stiff_field = 0.6;
constexpr double loose_field = 0.02;
constexpr std::size_t least_probes_per_term = 10;

class FieldSearch {
 public:
  FieldSearch(const Probes& probes, std::span<const double> zero, double chance_per_term)
      : probes_(probes),
        chance_per_term_(chance_per_term),
        close_pairs_(pair_probes(probes, probes.box.depth > 1 ? 8 : 10)),
        far_pairs_(pair_probes(probes, 1)) {
    for (std::size_t c = 0; c < zero.size(); ++c) {
      // Noise may reach a little below zero.
      constexpr double undershoot = 0.25;
      const double low = probes.lows[c];
      const double spread = probes.spreads[c];
      const double black = zero[c] > low + undershoot * spread
                               ? low
                               : std::max(zero[c], low - black_level_depths.back() * spread);
      flat_.push_back({black, {}, std::vector<double>(probes.all.size(), 1)});
    }
  }

  const ProbedFields& flat() const { return flat_; }

  bool supports(const FieldSolver& solver) const {
    return solver.terms() > 0 && probes_.all.size() >= least_probes_per_term * solver.terms();
  }

  /// Pairs that lie close are of one class even under a strong field, so they come first.
  ProbedFields grown(ProbedFields fields, const FieldSolver& solver,
                     std::initializer_list<int> grids, double stiffness) const {
    for (const int cells : grids) {
      solver.improve(fields, cells == 1 ? far_pairs_ : pair_probes(probes_, cells),
                     tolerances(fields), stiffness / (cells * cells));
    }
    return fields;
  }

  /// Whether the pairs agree `factor` times better with `fields` than with `others`, beyond what
  /// the solver's terms gain by chance. A field that merely passes a staircase of classes off as a
  /// slope makes distant pairs agree too, but spoils the close ones.
  bool beats(const ProbedFields& fields, const ProbedFields& others, double factor,
             const FieldSolver& solver) const {
    const Tolerances strict = tolerances(fields);
    const auto gain = [&](std::span<const ProbePair> pairs, const ProbedFields& over) {
      return pair_agreement(probes_, fields, pairs, strict) /
             pair_agreement(probes_, over, pairs, strict);
    };
    const auto probes = static_cast<double>(probes_.all.size());
    const double overlap = std::sqrt(std::max(1.0, least_separate_probes / probes));
    const double chance = overlap * chance_per_term_ * static_cast<double>(solver.terms()) / probes;
    return gain(far_pairs_, others) > factor + chance && gain(close_pairs_, flat_) > 1;
  }

  ProbedFields with_best_black(const ProbedFields& start, const FieldSolver& solver,
                               double stiffness) const {
    const Tolerances fixed = tolerances(start);
    ProbedFields best = start;
    solver.improve(best, far_pairs_, fixed, stiffness);
    double to_beat = gain_for_a_black_level * pair_agreement(probes_, best, far_pairs_, fixed);
    for (const double depth : black_level_depths) {
      ProbedFields trial = start;
      for (std::size_t c = 0; c < trial.size(); ++c) {
        move_black(c, probes_.lows[c] - depth * probes_.spreads[c], trial[c]);
        solver.update_gains(trial[c]);
      }
      solver.improve(trial, far_pairs_, fixed, stiffness);
      const double agreement = pair_agreement(probes_, trial, far_pairs_, fixed);
      if (!(agreement > to_beat)) continue;
      to_beat = agreement;
      best = std::move(trial);
    }
    return best;
  }

 private:
  Tolerances tolerances(const ProbedFields& fields) const {
    return measure_tolerances(probes_, fields, close_pairs_);
  }

  // The field keeps its effect on a typical value.
  void move_black(std::size_t channel, double black, ProbedField& field) const {
    const std::vector<double>& values = probes_.values[channel];
    const double mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    if (mean <= black) return;
    for (double& coefficient : field.coefficients)
      coefficient *= (mean - field.black) / (mean - black);
    field.black = black;
  }

  const Probes& probes_;
  double chance_per_term_;
  std::vector<ProbePair> close_pairs_;
  std::vector<ProbePair> far_pairs_;
  ProbedFields flat_;
};

// Scales the gain to 1 where the signal is, and holds it near what the probes have seen.
ChannelField settle_field(const FieldSolver& solver, const ProbedField& field,
                          const std::vector<double>& values) {
  constexpr double overshoot = 0.15;
  const std::vector<double> exponents = solver.exponents(field);
  double sum = 0;
  double total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double signal = std::abs(values[i] - field.black) / field.gains[i];
    sum += signal * exponents[i];
    total += signal;
  }
  const double mean = total > 0 ? sum / total : 0;
  const auto [lowest, highest] = std::ranges::minmax(exponents);
  const double margin = overshoot * (highest - lowest);
  ChannelField settled{solver.surface(field), static_cast<float>(lowest - margin - mean),
                       static_cast<float>(highest + margin - mean), field.black};
  settled.surface.terms.push_back({{0, 0, 0}, -mean});
  return settled;
}

}  // namespace

Field find_field(Planes planes, std::span<const double> zero, const PerAxis& spacing,
                 const Execution& execution) {
  const Content content = find_content(planes);
  const Grain grain = measure_grain(planes, content);
  const bool noisy = grain.share > most_noise_for_raw_probes;
  if (noisy) denoise(planes, grain, spacing, execution);
  const Probes probes =
      take_probes(planes, content, stencil_of(planes.channels[0].shape(), spacing, grain.lag));
  if (probes.all.empty()) return {};
  FieldSearch search(probes, zero,
                     noisy ? denoised_chance_gain_per_term * grain.share : chance_gain_per_term);
  const FieldSolver quadratic(probes, 2);
  if (!search.supports(quadratic)) return {};
  const FieldSolver cubic(probes, 3);
  const FieldSolver& usual = search.supports(cubic) ? cubic : quadratic;
  const FieldSolver supple(probes, probes.box.depth > 1 ? 5 : max_surface_degree);
  ProbedFields best = search.grown(search.flat(), usual, {16, 8, 4, 2, 1, 1}, stiff_field);
  end_pass(execution);
  const bool is_usual = search.beats(best, search.flat(), gain_for_a_field, usual);
  if (!is_usual) best = search.flat();
  bool is_supple = false;
  if (search.supports(supple)) {
    ProbedFields finer = search.grown(search.flat(), supple, {16, 16, 8, 4, 2, 1}, loose_field);
    is_supple = search.beats(finer, best, gain_for_a_loose_field, supple);
    if (is_supple) best = std::move(finer);
  }
  end_pass(execution);
  if (!is_usual && !is_supple) return {};
  best = search.with_best_black(best, is_supple ? supple : usual,
                                is_supple ? loose_field : stiff_field);

  Field field{probes.box};
  for (std::size_t c = 0; c < zero.size(); ++c) {
    field.channels.push_back(settle_field(supple, best[c], probes.values[c]));
    if (!content.padding.empty() && content.padding[c] < probes.lows[c])
      field.channels[c].padding = content.padding[c];
  }
  return field;
}

}  // namespace isopleth
