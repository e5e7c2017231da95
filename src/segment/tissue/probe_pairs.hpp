#pragma once

// A field is judged by pairs of probes: the right one makes two probes of one class equal, and
// pairs of two classes differ too much to count. So no classes need to be known.

#include <vector>

#include "segment/tissue/probes.hpp"

namespace isopleth {

struct ProbePair {
  std::uint32_t a;
  std::uint32_t b;
};

/// Random pairs within the cells of a grid with `cells` along each axis; both dark or neither.
std::vector<ProbePair> pair_probes(const Probes& probes, int cells);

/// A field of one channel, as it is at the probes.
struct ProbedField {
  double black = 0;
  /// Of the terms of a polynomial.
  std::vector<double> coefficients;
  std::vector<double> gains;
};

/// For each channel, the difference at which a pair stops counting: if it is bright, and if dark.
using Tolerances = std::vector<std::array<double, 2>>;

/// What is left of a pair's difference without the field, at the gain midway between the two.
inline double pair_difference(const std::vector<double>& values, const ProbedField& field,
                              ProbePair pair) {
  const double gain_a = field.gains[pair.a];
  const double gain_b = field.gains[pair.b];
  return 2 * ((values[pair.a] - field.black) * gain_b - (values[pair.b] - field.black) * gain_a) /
         (gain_a + gain_b);
}

/// From the differences of pairs that lie close together, most of which hold one class.
Tolerances measure_tolerances(const Probes& probes, std::span<const ProbedField> fields,
                              std::span<const ProbePair> close_pairs);

/// For each pair: 1 if it is equal in all channels, falling to 0 at the tolerance.
std::vector<double> pair_likeness(const Probes& probes, std::span<const ProbedField> fields,
                                  std::span<const ProbePair> pairs, const Tolerances& tolerances);

/// How well the fields make the pairs agree; only ratios of it mean anything.
double pair_agreement(const Probes& probes, std::span<const ProbedField> fields,
                      std::span<const ProbePair> pairs, const Tolerances& tolerances);

}  // namespace isopleth
