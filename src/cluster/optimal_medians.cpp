#include "cluster/optimal_medians.hpp"

#include <limits>

#include "cluster/outward_sums.hpp"

namespace isopleth {
namespace {

/// A dynamic program that adds half a class at a time: from a class's first point to its median,
/// then from there to its end. Either half costs a linear function of one coordinate, so the best
/// predecessors lie on a lower envelope of lines, and a layer takes linear time.
///
/// It keeps no table of predecessors. Each state carries where its middle class began, and the
/// two sides of that are solved again (Hirschberg's method).
class MedianProgram {
 public:
  MedianProgram(const Points& points, Effort& effort)
      : points_(points),
        effort_(effort),
        sums_(points),
        at_bound_(points.size() + 1),
        at_median_(points.size()),
        envelope_(points.size()) {}

  void solve(std::size_t first, std::size_t last, std::size_t k,
             std::vector<std::size_t>& medians) {
    if (k == 1) {
      std::size_t median = first;
      while (median + 1 < last &&
             sums_.weight(first, median + 1) < sums_.weight(median + 1, last)) {
        ++median;
      }
      medians.push_back(median);
      return;
    }
    const std::size_t middle = start_of_class(first, last, k, k / 2);
    solve(first, middle, k / 2, medians);
    solve(middle, last, k - k / 2, medians);
  }

 private:
  struct State {
    double cost;
    std::size_t middle;
  };
  struct Line {
    std::size_t source;
    /// The coordinate beyond which it is below the line before it.
    double from;
  };

  double value(std::size_t index) const { return points_.values[index] - sums_.origin(); }
  double cost_below(std::size_t first, std::size_t median) const {
    return value(median) * sums_.weight(first, median) - sums_.sum(first, median);
  }
  double cost_above(std::size_t median, std::size_t last) const {
    return sums_.sum(median + 1, last) - value(median) * sums_.weight(median + 1, last);
  }

  /// For `count` steps from `first`, sets `targets[i]` to the cheapest of the sources up to i.
  /// `cost(s, i)` rises by `slope(s, t)` more than `cost(t, i)` for each unit of `coordinate(i)`.
  template <class Cost, class Slope, class Coordinate>
  void relax(const State* sources, State* targets, std::size_t first, std::size_t count, Cost cost,
             Slope slope, Coordinate coordinate) {
    std::size_t head = 0;
    std::size_t tail = 0;
    for (std::size_t index = first; index < first + count; ++index) {
      const double here = coordinate(index);
      double from = -std::numeric_limits<double>::infinity();
      for (; tail > head; --tail) {
        const std::size_t rival = envelope_[tail - 1].source;
        const double lead = sources[index].cost - (sources[rival].cost + cost(rival, index));
        from = here + lead / slope(rival, index);
        if (lead > 0 && (tail - 1 == head || from > envelope_[tail - 1].from)) break;
      }
      envelope_[tail++] = {index, from};
      while (head + 1 < tail && envelope_[head + 1].from < here) ++head;
      const std::size_t best = envelope_[head].source;
      targets[index] = {sources[best].cost + cost(best, index), sources[best].middle};
    }
  }

  std::size_t start_of_class(std::size_t first, std::size_t last, std::size_t k,
                             std::size_t wanted) {
    constexpr double steps_per_state = 400;
    // Each other class needs a point of its own.
    const std::size_t count = last - first - k + 1;
    for (std::size_t median = first; median < first + count; ++median) {
      at_median_[median] = {cost_below(first, median), 0};
    }
    for (std::size_t label = 1; label <= k; ++label) {
      const std::size_t lowest = first + label;
      relax(
          at_median_.data(), at_bound_.data() + 1, lowest - 1, count,
          [&](std::size_t median, std::size_t end) { return cost_above(median, end + 1); },
          [&](std::size_t low, std::size_t high) {
            return points_.values[high] - points_.values[low];
          },
          [&](std::size_t end) { return sums_.weight(first, end + 1); });
      if (label == k) break;
      for (std::size_t bound = lowest; label == wanted && bound < lowest + count; ++bound) {
        at_bound_[bound].middle = bound;
      }
      relax(
          at_bound_.data(), at_median_.data(), lowest, count,
          [&](std::size_t bound, std::size_t median) { return cost_below(bound, median); },
          [&](std::size_t low, std::size_t high) { return sums_.weight(low, high); },
          [&](std::size_t median) { return value(median); });
      effort_.add(steps_per_state * count);
    }
    return at_bound_[last].middle;
  }

  const Points& points_;
  Effort& effort_;
  OutwardSums sums_;
  std::vector<State> at_bound_;
  std::vector<State> at_median_;
  std::vector<Line> envelope_;
};

}  // namespace

std::vector<std::size_t> optimal_medians(const Points& points, std::size_t k, Effort& effort) {
  std::vector<std::size_t> medians;
  MedianProgram(points, effort).solve(0, points.size(), k, medians);
  return medians;
}

}  // namespace isopleth
