#include "cluster/priced_partition.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/monotone_minima.hpp"
#include "cluster/run_costs.hpp"

namespace isopleth {
namespace {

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

}  // namespace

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

template std::vector<int> priced_partition(const SquaredCosts&, int, Effort&);
template std::vector<int> priced_partition(const AbsoluteCosts&, int, Effort&);

}  // namespace isopleth
