#include "cluster/optimal_partition.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "cluster/clustering.hpp"
#include "summary/sorting.hpp"

namespace isopleth {
namespace {

/// The points on a line of their own: centered, scaled to about 1, and with no gap over a limit.
/// From its sums, the cost of making one class of a run of points takes about constant time.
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

constexpr double unreachable = std::numeric_limits<double>::infinity();

/// For each row from `begin` up to `end`, calls `take(row, column, value)` with the first column
/// from `low` to `high` where `value(column, row)` is least. That column must not fall from one
/// row to the next, which the quadrangle inequality ensures. If `take` returns false, the rows
/// after that one may be skipped.
template <class Value, class Take>
void monotone_minima(int begin, int end, int low, int high, const Value& value, const Take& take) {
  while (begin < end) {
    const int row = (begin + end) / 2;
    double least = unreachable;
    int best = low;
    for (int column = low; column <= high; ++column) {
      const double here = value(column, row);
      best = here < least ? column : best;
      least = std::min(least, here);
    }
    if (!take(row, best, least)) {
      end = row;
      high = best;
      continue;
    }
    if (begin < row) monotone_minima(begin, row, low, best, value, take);
    begin = row + 1;
    low = best;
  }
}

/// The places that a boundary may still take, in blocks of `step`.
struct Places {
  int low = 0;
  int high = 0;
  int step = 1;

  int blocks() const { return (high - low) / step + 1; }
  int first(int block) const { return low + block * step; }
  int last(int block) const { return std::min(high, first(block) + step - 1); }
};

struct Layer {
  std::vector<double> cost;
  std::vector<int> from;
};

template <class Cost>
Layer next_layer(const std::vector<double>& before, int blocks, const Cost& cost, Effort& effort) {
  constexpr double steps_per_block = 100;
  effort.add(steps_per_block * blocks);
  Layer layer{std::vector<double>(blocks), std::vector<int>(blocks)};
  monotone_minima(
      0, blocks, 0, static_cast<int>(before.size()) - 1,
      [&](int from, int block) { return before[from] + cost(from, block); },
      [&](int block, int from, double least) {
        layer.cost[block] = least;
        layer.from[block] = from;
        return true;
      });
  return layer;
}

// Narrows each boundary to the blocks that can beat `best_cost`, which it also lowers.
template <class Costs>
void narrow_places(const Costs& costs, std::vector<Places>& places, double& best_cost,
                   Effort& effort) {
  const std::size_t k = places.size() - 1;
  const auto run = [&](int first, int last) { return first < last ? costs(first, last) : 0; };
  const auto between = [&](std::size_t j, int left, int right) {
    return run(places[j].last(left), places[j + 1].first(right));
  };
  std::vector<std::vector<double>> bounds(k, {0.0});
  for (std::size_t j = 1; j < k; ++j) {
    const auto cost = [&](int from, int block) { return between(j - 1, from, block); };
    bounds[j] = next_layer(bounds[j - 1], places[j].blocks(), cost, effort).cost;
  }
  std::vector<double> after{0.0};
  std::vector<int> guess{0, costs.size()};
  for (std::size_t j = k - 1; j > 0; --j) {
    const auto cost = [&](int from, int block) { return between(j, block, from); };
    after = next_layer(after, places[j].blocks(), cost, effort).cost;
    std::ranges::transform(bounds[j], after, bounds[j].begin(), std::plus());
    const auto best = static_cast<int>(std::ranges::min_element(bounds[j]) - bounds[j].begin());
    guess.push_back(std::midpoint(places[j].first(best), places[j].last(best)));
  }

  std::ranges::sort(guess);
  double guess_cost = 0;
  for (std::size_t j = 0; j < k; ++j) guess_cost += run(guess[j], guess[j + 1]);
  best_cost = std::min(best_cost, guess_cost);

  const double limit = best_cost + costs.noise();
  for (std::size_t j = 1; j < k; ++j) {
    int first = 0;
    int last = places[j].blocks() - 1;
    while (first < last && bounds[j][first] > limit) ++first;
    while (first < last && bounds[j][last] > limit) --last;
    places[j] = {places[j].first(first), places[j].last(last), places[j].step};
  }
}

template <class Costs>
std::vector<int> best_among(const Costs& costs, const std::vector<Places>& places, Effort& effort) {
  const std::size_t k = places.size() - 1;
  std::vector<std::vector<int>> from(k + 1);
  std::vector<double> before{0.0};
  for (std::size_t j = 1; j <= k; ++j) {
    const auto cost = [&, left = places[j - 1].low, right = places[j].low](int a, int b) {
      return left + a < right + b ? costs(left + a, right + b) : unreachable;
    };
    Layer layer = next_layer(before, places[j].blocks(), cost, effort);
    before = std::move(layer.cost);
    from[j] = std::move(layer.from);
  }
  std::vector<int> boundaries(k + 1);
  int block = 0;
  for (std::size_t j = k; j > 0; block = from[j--][block]) boundaries[j] = places[j].low + block;
  return boundaries;
}

/// The bounds of the k cheapest runs, for few classes: a dynamic program with a layer for each.
///
/// With many points, rounds on blocks of places first rule most of them out: leaving a block's own
/// points uncounted gives a lower bound for every boundary inside it.
template <class Costs>
std::vector<int> layered_partition(const Costs& costs, int k, Effort& effort) {
  constexpr int refinement = 4;
  const int n = costs.size();
  std::vector<Places> places(k + 1);
  for (int j = 1; j <= k; ++j) places[j] = {j == k ? n : j, n - k + j};

  // Blocks must be small beside a class for their bounds to rule anything out.
  const int fewest_blocks = std::max(128, 16 * k);
  int step = 1;
  while (k > 2 && step * refinement * fewest_blocks <= n) step *= refinement;
  for (double best_cost = unreachable; step > 1; step /= refinement) {
    for (Places& boundary : places) boundary.step = step;
    narrow_places(costs, places, best_cost, effort);
  }
  for (Places& boundary : places) boundary.step = 1;
  return best_among(costs, places, effort);
}

struct PricedRuns {
  std::vector<int> bounds;
  /// Without the price.
  double cost = 0;
  double price = 0;

  int count() const { return static_cast<int>(bounds.size()) - 1; }
};

template <class Cost>
PricedRuns cheapest_runs(int size, const Cost& cost, double price, Effort& effort) {
  constexpr double steps_per_place = 100;
  constexpr int least_batch = 4;
  std::vector<double> totals(size + 1);
  std::vector<int> from(size + 1);
  for (int done = 0, batch = least_batch; done < size;) {
    // A run that starts within the batch makes a total above this, so lower totals are final.
    const double limit = totals[done] + price;
    int end = std::min(size, done + batch) + 1;
    monotone_minima(
        done + 1, end, from[done], done,
        [&](int first, int last) { return totals[first] + cost(first, last); },
        [&](int last, int first, double least) {
          totals[last] = least + price;
          from[last] = first;
          if (totals[last] <= limit || last == done + 1) return true;
          end = std::min(end, last);
          return false;
        });
    batch = std::max(batch / 2, 2 * (end - 1 - done)) + least_batch;
    done = end - 1;
  }
  effort.add(steps_per_place * size);

  PricedRuns runs{{size}, 0, price};
  for (int last = size; last > 0; last = from[last]) {
    runs.bounds.push_back(from[last]);
    runs.cost += cost(from[last], last);
  }
  std::ranges::reverse(runs.bounds);
  return runs;
}

// Where a run of `more` lies within one of `fewer`, they can change over at no cost.
std::vector<int> spliced_bounds(const PricedRuns& fewer, const PricedRuns& more, int k) {
  const int lead = k - fewer.count();
  int next = 1;
  while (more.bounds[next + lead] > fewer.bounds[next]) ++next;
  std::vector<int> bounds(more.bounds.begin(), more.bounds.begin() + next + lead);
  bounds.insert(bounds.end(), fewer.bounds.begin() + next, fewer.bounds.end());
  return bounds;
}

// For values of a smooth density, the price falls with this power of the number of runs.
double rescaled_price(double price, int count, int k, int power) {
  for (int i = 0; i <= power; ++i) price = price * count / k;
  return price;
}

// Starts at `price`, and leaves there the last one that it tried.
template <class Cost>
std::vector<int> search_prices(int size, const Cost& cost, int power, int k, double& price,
                               Effort& effort) {
  PricedRuns fewer{{0, size}, cost(0, size), unreachable};
  PricedRuns more{std::vector<int>(size + 1)};
  std::iota(more.bounds.begin(), more.bounds.end(), 0);
  for (int place = 0; place < size; ++place) more.cost += cost(place, place + 1);

  // A guess is quicker, but only the price at which both sides tie is sure to gain.
  constexpr int most_wasted_guesses = 2;
  for (int wasted = 0;;) {
    const bool guessed = wasted < most_wasted_guesses && price > more.price && price < fewer.price;
    if (!guessed) price = std::max(0.0, fewer.cost - more.cost) / (more.count() - fewer.count());
    PricedRuns runs = cheapest_runs(size, cost, price, effort);
    const int count = runs.count();
    if (count == k) return std::move(runs.bounds);
    const bool gained = count > fewer.count() && count < more.count();
    if (!gained && !guessed) return spliced_bounds(fewer, more, k);
    wasted = gained ? 0 : wasted + 1;
    if (gained) (count < k ? fewer : more) = std::move(runs);
    price = rescaled_price(price, count, k, power);
  }
}

/// The bounds of the k cheapest runs, for many classes, in a time that hardly depends on k.
///
/// If each run has a price, one pass finds the cheapest partition into any number of runs. The
/// lowest cost is convex in that number, so some price gives k, or a tie on both sides of k
/// (Aggarwal, Schieber and Tokuyama, 1994).
template <class Costs>
std::vector<int> priced_partition(const Costs& costs, int k, Effort& effort) {
  const int size = costs.size();
  double price = rescaled_price(costs(0, size), 1, k, Costs::power);
  // Most prices are tried with boundaries at a few of the places only.
  constexpr int places_per_class = 32;
  if (const int step = size / (places_per_class * k); step > 1) {
    const int blocks = size / step;
    const auto of_blocks = [&](int first, int last) {
      return costs(first * step, last == blocks ? size : last * step);
    };
    search_prices(blocks, of_blocks, Costs::power, k, price, effort);
  }
  return search_prices(size, costs, Costs::power, k, price, effort);
}

// A half gap that no class of the optimum can span. Wider ones can shrink to it without changing
// the answer, which frees the digits that far-apart groups of values use up.
template <class Costs>
double unspannable_gap(const Points& points, int k, const Costs& costs, double cost) {
  const auto root = [](double value) { return Costs::power == 2 ? std::sqrt(value) : value; };
  std::vector<double> gaps(points.size() - 1);
  for (std::size_t i = 1; i < points.size(); ++i) gaps[i - 1] = LineSums::half_gap(points, i);
  // Cutting at the widest gaps bounds the cost even where the squares underflow.
  std::ranges::nth_element(gaps, gaps.begin() + (k - 1), std::greater());
  const double pixels = points.total_weight();
  const double by_gaps = gaps[k - 1] * static_cast<double>(points.size()) * root(pixels);
  return 2 * std::min(by_gaps, root(std::max(cost, 0.0) + costs.noise()) / costs.scale());
}

// `read(costs, bounds)` of the k cheapest runs.
template <class Costs, class Read>
std::vector<std::size_t> read_cheapest(const Points& points, int k, Effort& effort, Read read) {
  constexpr int most_layers = 10;
  // A cost this many times its rounding has digits enough to tell partitions apart.
  constexpr double clear_of_rounding = 1e7;
  const bool trivial = k == 1 || static_cast<std::size_t>(k) == points.size();
  for (double gap_limit = unreachable;;) {
    const Costs costs(points, gap_limit);
    const std::vector<int> bounds = k <= most_layers || trivial
                                        ? layered_partition(costs, k, effort)
                                        : priced_partition(costs, k, effort);
    double cost = 0;
    for (int j = 0; j < k; ++j) cost += costs(bounds[j], bounds[j + 1]);
    if (trivial || cost > clear_of_rounding * costs.noise()) return read(costs, bounds);
    // No scale resolves gaps below the least normal double.
    gap_limit =
        std::max(unspannable_gap(points, k, costs, cost), std::numeric_limits<double>::min());
    if (!(gap_limit * costs.scale() < 0.5)) return read(costs, bounds);
  }
}

}  // namespace

std::vector<std::size_t> optimal_partition(const Points& points, int k,
                                           const Execution& execution) {
  Effort effort(execution);
  return read_cheapest<SquaredCosts>(points, k, effort, [](const auto&, const auto& bounds) {
    return std::vector<std::size_t>(bounds.begin(), bounds.end());
  });
}

std::vector<std::size_t> optimal_medians(const Points& points, int k, Effort& effort) {
  const auto medians_of = [k](const auto& costs, const auto& bounds) {
    std::vector<std::size_t> medians(k);
    for (int j = 0; j < k; ++j) medians[j] = costs.median(bounds[j], bounds[j + 1]);
    return medians;
  };
  return read_cheapest<AbsoluteCosts>(points, k, effort, medians_of);
}

double mean_of_run(const Points& points, std::size_t first, std::size_t last) {
  const double extent = std::max(-points.values[first], points.values[last - 1]);
  // The sum of such values could overflow.
  const double scale = extent > 1e280 ? 0x1p-80 : 1.0;
  const double origin = points.values[first] * scale;
  double weight = 0;
  double sum = 0;
  for (std::size_t i = first; i < last; ++i) {
    weight += points.weights[i];
    sum += points.weights[i] * (points.values[i] * scale - origin);
  }
  return (origin + sum / weight) / scale;
}

}  // namespace isopleth
