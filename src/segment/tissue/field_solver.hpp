#pragma once

#include "grid/surface.hpp"
#include "segment/tissue/probe_pairs.hpp"

namespace isopleth {

/// Fits fields whose logarithms are polynomials of one degree to pairs of probes.
class FieldSolver {
 public:
  FieldSolver(const Probes& probes, int degree);

  std::size_t terms() const { return powers_.size(); }

  /// A few steps of robust least squares. `fields` may come from a solver of a lower degree.
  /// `stiffness` is the cost of slopes, which counts for more the wider the tolerances are.
  void improve(std::vector<ProbedField>& fields, std::span<const ProbePair> pairs,
               const Tolerances& tolerances, double stiffness) const;

  std::vector<double> exponents(const ProbedField& field) const;
  void update_gains(ProbedField& field) const;
  Surface surface(const ProbedField& field) const;

 private:
  struct Equations;
  Equations equations(const ProbedField& field, std::size_t channel,
                      std::span<const ProbePair> pairs, std::span<const double> likeness,
                      const Tolerances& tolerances, double stiffness) const;
  double slope_product(std::size_t first, std::size_t second) const;

  const Probes& probes_;
  /// Of (z, y, x), by rising degree and without the constant.
  std::vector<std::array<int, 3>> powers_;
  /// Each term at each probe.
  std::vector<double> basis_;
};

}  // namespace isopleth
