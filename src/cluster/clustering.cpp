#include "cluster/clustering.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "image/driver.hpp"

namespace isopleth {
namespace {

// The upper bound leaves room for squares times weights and channels.
constexpr int least_safe_exponent = -100;
constexpr int greatest_safe_exponent = 440;

double greatest_magnitude(const std::vector<double>& values) {
  // Several running maxima do not wait for each other.
  std::array<double, 8> greatest{};
  std::size_t index = 0;
  for (; index + greatest.size() <= values.size(); index += greatest.size()) {
    for (std::size_t lane = 0; lane < greatest.size(); ++lane) {
      greatest[lane] = std::max(greatest[lane], std::abs(values[index + lane]));
    }
  }
  for (; index < values.size(); ++index)
    greatest[0] = std::max(greatest[0], std::abs(values[index]));
  return std::ranges::max(greatest);
}

}  // namespace

Centers as_centers(const Points& points) {
  Centers values;
  for (std::size_t i = 0; i < points.size(); ++i)
    values.emplace_back(points[i].begin(), points[i].end());
  return values;
}

double squared_gap_in(double unit, std::span<const double> from, std::span<const double> to) {
  double sum = 0;
  for (std::size_t channel = 0; channel < from.size(); ++channel) {
    const double gap = from[channel] == to[channel] ? 0 : (from[channel] - to[channel]) / unit;
    sum += gap * gap;
  }
  return sum;
}

void Effort::add(double steps) {
  constexpr double steps_between_reports = 1e8;
  // No fit knows its length beforehand, so the share creeps toward 1.
  constexpr double steps_at_half = 1e10;
  done_ += steps;
  if (done_ - reported_ < steps_between_reports) return;
  reported_ = done_;
  report_pass(execution_, done_, done_ + steps_at_half);
}

void Effort::share_out(std::size_t items, double steps_each,
                       const std::function<void(std::size_t, std::size_t)>& work) {
  constexpr double steps_per_task = 1e6;
  const double steps = items * steps_each;
  const std::size_t tasks = std::min(items, static_cast<std::size_t>(steps / steps_per_task));
  if (tasks < 2) {
    work(0, items);
    add(steps);
    return;
  }
  run_tasks(tasks, worker_count(execution_.threads, tasks), [&](std::int64_t task, int worker) {
    work(items * task / tasks, items * (task + 1) / tasks);
    if (worker == 0) add(steps / tasks);
  });
}

SafeScale::SafeScale(const Points& points) : original_(points) {
  int exponent = 0;
  std::frexp(greatest_magnitude(points.values), &exponent);
  if (exponent >= least_safe_exponent && exponent <= greatest_safe_exponent) return;
  exponent_ = greatest_safe_exponent - exponent;
  scaled_ = points;
  for (double& value : scaled_->values) value = std::ldexp(value, exponent_);
  for (double& value : scaled_->members) value = std::ldexp(value, exponent_);
}

Points SafeScale::scaled(const Centers& centers) const {
  // A given start may lie anywhere.
  const double limit = std::ldexp(1.0, greatest_safe_exponent + 1);
  Points result = no_points(original_.channels);
  for (const auto& center : centers) append_point(result, center);
  for (double& value : result.values)
    value = std::clamp(std::ldexp(value, exponent_), -limit, limit);
  return result;
}

double SafeScale::restored_length(double length) const {
  return std::min(std::ldexp(length, -exponent_), DBL_MAX);
}

Centers SafeScale::restored(const Points& centers) const {
  Centers result;
  for (std::size_t index = 0; index < centers.size(); ++index) {
    for (double& value : result.emplace_back(centers[index].begin(), centers[index].end())) {
      value = std::ldexp(value, -exponent_);
    }
  }
  return result;
}

}  // namespace isopleth
