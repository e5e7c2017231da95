#pragma once

// What it costs to make one class of a run of one-channel points, in about constant time.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "summary/points.hpp"
#include "summary/sorting.hpp"

namespace isopleth {

/// The points on a line of their own: centered, scaled to about 1, and with no gap over a limit.
class LineSums {
 public:
  LineSums(const Points& points, double gap_limit) : sums_(points.size() + 1) {
    const auto gap = [&](std::size_t i) { return std::min(half_gap(points, i), gap_limit); };
    double widest = std::numeric_limits<double>::min();
    for (std::size_t i = 1; i < points.size(); ++i) widest = std::max(widest, gap(i));
    scale_ = std::ldexp(1.0, -std::ilogb(widest));

    // Summing outward from the middle keeps a far value at either end out of the other sums.
    const std::size_t middle = points.size() / 2;
    Sums sums;
    for (std::size_t i = middle; i < points.size(); ++i) {
      if (i > middle) sums.place += gap(i) * scale_;
      sums_[i] = sums;
      sums.add(points.weights[i]);
    }
    sums_.back() = sums;
    sums = {};
    for (std::size_t i = middle; i-- > 0;) {
      sums.place -= gap(i + 1) * scale_;
      sums.add(-points.weights[i]);
      sums_[i] = sums;
    }
  }

  /// Halved, so that it cannot overflow.
  static double half_gap(const Points& points, std::size_t i) {
    return points.values[i] / 2 - points.values[i - 1] / 2;
  }

  int size() const { return static_cast<int>(sums_.size()) - 1; }
  double scale() const { return scale_; }

 protected:
  /// A point's place, and the sums over the points before it.
  struct Sums {
    double place = 0;
    double weight = 0;
    double values = 0;
    double squares = 0;

    void add(double count) {
      weight += count;
      values += count * place;
      squares += count * place * place;
    }
  };
  /// A generous bound on the rounding of a sum of costs, as a share of the cost about the middle.
  static constexpr double rounding = 1e-13;

  const Sums& at(int index) const { return sums_[index]; }

 private:
  std::vector<Sums> sums_;
  double scale_ = 1;
};

/// The cost of k-means: squared distances from the run's mean.
class SquaredCosts : public LineSums {
 public:
  static constexpr int power = 2;

  using LineSums::LineSums;

  /// Of the points from `first` up to, but without, `last`: at least one.
  double operator()(int first, int last) const {
    const double sum = at(last).values - at(first).values;
    return (at(last).squares - at(first).squares) -
           sum * sum / (at(last).weight - at(first).weight);
  }

  double noise() const { return rounding * (at(size()).squares - at(0).squares); }
};

/// The cost of k-medoids: distances from the run's median.
class AbsoluteCosts : public LineSums {
 public:
  static constexpr int power = 1;

  AbsoluteCosts(const Points& points, double gap_limit)
      : LineSums(points, gap_limit), by_weight_(weights_before(), size()) {}

  double operator()(int first, int last) const {
    const int middle = median(first, last);
    const double place = at(middle).place;
    const auto moment = [&](int from, int to) {
      return (at(to).values - at(from).values) - place * (at(to).weight - at(from).weight);
    };
    return moment(middle + 1, last) - moment(first, middle);
  }

  /// The point that takes the run's weight to a half or more.
  int median(int first, int last) const {
    return by_weight_.count_below((at(first).weight + at(last).weight) / 2) - 1;
  }

  double noise() const { return rounding * (at(size()).values + at(0).values); }

 private:
  std::vector<double> weights_before() const {
    std::vector<double> weights(size() + 1);
    for (int index = 0; index <= size(); ++index) weights[index] = at(index).weight;
    return weights;
  }

  SortedIndex by_weight_;
};

}  // namespace isopleth
