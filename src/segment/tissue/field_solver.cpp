#include "segment/tissue/field_solver.hpp"

#include <Eigen/Cholesky>
#include <numeric>

#include "segment/tissue/field.hpp"

namespace isopleth {
namespace {

constexpr int field_solver_steps = 5;

// The mean of x to this power from -1 to 1.
double mean_power(int power) {
  return power % 2 == 0 ? 1.0 / (power + 1) : 0;
}

// How fast a pair's difference falls as the logarithms of its gains move apart.
double pair_leverage(const std::vector<double>& values, const ProbedField& field, ProbePair pair) {
  const double a = field.gains[pair.a];
  const double b = field.gains[pair.b];
  return (values[pair.a] + values[pair.b] - 2 * field.black) * 2 * a * b / ((a + b) * (a + b));
}

}  // namespace

// The left side of the normal equations, which changes too little to be renewed at each step.
struct FieldSolver::Equations {
  Eigen::MatrixXd slopes;
  Eigen::LDLT<Eigen::MatrixXd> whole;
};

FieldSolver::FieldSolver(const Probes& probes, int degree) : probes_(probes) {
  const Box& box = probes.box;
  for (int total = 1; total <= degree; ++total) {
    for (int z = 0; z <= total; ++z) {
      for (int y = 0; z + y <= total; ++y) {
        const int x = total - z - y;
        if (z < box.depth && y < box.height && x < box.width) powers_.push_back({z, y, x});
      }
    }
  }
  basis_.reserve(probes.all.size() * terms());
  for (const Probe& probe : probes.all) {
    std::array<PerAxis, max_surface_degree + 1> raised{PerAxis{1, 1, 1}};
    for (int power = 1; power <= degree; ++power)
      std::ranges::transform(raised[power - 1], probe.place, raised[power].begin(),
                             std::multiplies());
    for (const auto [z, y, x] : powers_)
      basis_.push_back(raised[z][0] * raised[y][1] * raised[x][2]);
  }
}

// The mean over the box of the scalar product of two terms' gradients.
double FieldSolver::slope_product(std::size_t first, std::size_t second) const {
  const std::array<int, 3>& a = powers_[first];
  const std::array<int, 3>& b = powers_[second];
  double sum = 0;
  for (std::size_t along = 0; along < 3; ++along) {
    double product = a[along] * b[along];
    for (std::size_t axis = 0; axis < 3 && product != 0; ++axis)
      product *= mean_power(a[axis] + b[axis] - (axis == along ? 2 : 0));
    sum += product;
  }
  return sum;
}

FieldSolver::Equations FieldSolver::equations(const ProbedField& field, std::size_t channel,
                                              std::span<const ProbePair> pairs,
                                              std::span<const double> likeness,
                                              const Tolerances& tolerances,
                                              double stiffness) const {
  const auto count = static_cast<Eigen::Index>(terms());
  Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(count, count);
  std::vector<double> apart(count);
  double evidence = 0;
  for (std::size_t p = 0; p < pairs.size(); ++p) {
    if (likeness[p] == 0) continue;
    const ProbePair pair = pairs[p];
    const double leverage = likeness[p] * pair_leverage(probes_.values[channel], field, pair);
    const double scale = leverage / tolerances[channel][probes_.all[pair.a].dark ? 1 : 0];
    evidence += leverage * leverage;
    for (Eigen::Index i = 0; i < count; ++i)
      apart[i] = scale * (basis_[pair.a * count + i] - basis_[pair.b * count + i]);
    for (Eigen::Index i = 0; i < count; ++i) {
      double* column = &normal(0, i);
      const double own = apart[i];
      for (Eigen::Index j = i; j < count; ++j) column[j] += own * apart[j];
    }
  }
  const double spread = probes_.spreads[channel];
  const double weight = spread > 0 ? stiffness * evidence / (spread * spread) : 0;
  const Eigen::MatrixXd slopes = Eigen::MatrixXd::NullaryExpr(
      count, count, [&](Eigen::Index i, Eigen::Index j) { return weight * slope_product(i, j); });
  return {slopes, (normal + slopes).ldlt()};
}

void FieldSolver::improve(std::vector<ProbedField>& fields, std::span<const ProbePair> pairs,
                          const Tolerances& tolerances, double stiffness) const {
  const auto count = static_cast<Eigen::Index>(terms());
  std::vector<Equations> systems;
  for (int step = 0; step < field_solver_steps; ++step) {
    const std::vector<double> likeness = pair_likeness(probes_, fields, pairs, tolerances);
    for (std::size_t c = 0; c < fields.size(); ++c) {
      ProbedField& field = fields[c];
      field.coefficients.resize(count);
      if (step == 0) systems.push_back(equations(field, c, pairs, likeness, tolerances, stiffness));
      std::vector<double> pulls(probes_.all.size());
      for (std::size_t p = 0; p < pairs.size(); ++p) {
        if (likeness[p] == 0) continue;
        const ProbePair pair = pairs[p];
        const double scale = likeness[p] / tolerances[c][probes_.all[pair.a].dark ? 1 : 0];
        const double pull = scale * scale * pair_leverage(probes_.values[c], field, pair) *
                            pair_difference(probes_.values[c], field, pair);
        pulls[pair.a] += pull;
        pulls[pair.b] -= pull;
      }
      Eigen::Map<Eigen::VectorXd> coefficients(field.coefficients.data(), count);
      Eigen::VectorXd right = Eigen::VectorXd::Zero(count);
      for (Eigen::Index i = 0; i < count; ++i) right -= coefficients[i] * systems[c].slopes.col(i);
      for (std::size_t i = 0; i < pulls.size(); ++i)
        right += pulls[i] * Eigen::Map<const Eigen::VectorXd>(&basis_[i * count], count);
      coefficients += systems[c].whole.solve(right);
      update_gains(field);
    }
  }
}

std::vector<double> FieldSolver::exponents(const ProbedField& field) const {
  std::vector<double> values(probes_.all.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = std::inner_product(field.coefficients.begin(), field.coefficients.end(),
                                   &basis_[i * terms()], 0.0);
  }
  return values;
}

void FieldSolver::update_gains(ProbedField& field) const {
  field.gains = exponents(field);
  for (double& value : field.gains) value = gain_of(value);
}

Surface FieldSolver::surface(const ProbedField& field) const {
  Surface surface;
  for (std::size_t i = 0; i < field.coefficients.size(); ++i)
    surface.terms.push_back({powers_[i], field.coefficients[i]});
  return surface;
}

}  // namespace isopleth
