#include "measure/matching.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

namespace isopleth {
namespace {

// The Hungarian method on a sparse table: labels join one at a time, along the cheapest chain of
// reassignments. A chain ends at a free class, or with a label that gives up its class. The search
// stops at the first end that nothing can beat, so it seldom leaves the label's neighborhood.
//
// A label's profit plus a class's price is at least their overlap, and equal to it for a pair.
class SparseAssignment {
 public:
  explicit SparseAssignment(const Contingency& table)
      : starts_(table.labels.size() + 1),
        edges_(table.cells.size()),
        profits_(table.labels.size()),
        columns_(table.truths.size()),
        matching_(table.labels.size(), unmatched) {
    for (const Cell& cell : table.cells) ++starts_[cell.label];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const Cell& cell : table.cells) edges_[--starts_[cell.label]] = cell;
    for (std::size_t label = 0; label < profits_.size(); ++label) {
      std::ranges::sort(edges_of(label), {},
                        [](const Cell& cell) { return std::pair(-cell.pixels, cell.truth); });
    }
  }

  void add(std::uint32_t label) {
    profits_[label] = edges_of(label)[0].pixels;
    end_ = {};
    reach_from(label, 0);
    while (!queue_.empty() && std::get<0>(queue_.front()) < end_.cost) {
      std::ranges::pop_heap(queue_, std::greater());
      const auto [cost, arrival, truth] = queue_.back();
      queue_.pop_back();
      if (cost == columns_[truth].cost) reach_from(columns_[truth].owner, cost);
    }
    settle_prices(label);
    for (std::uint32_t mover = end_.label, truth = end_.truth;; mover = columns_[truth].from) {
      if (truth != unmatched) columns_[truth].owner = mover;
      truth = std::exchange(matching_[mover], truth);
      if (mover == label) break;
    }
  }

  Matching take() { return std::move(matching_); }

 private:
  using Cell = Contingency::Cell;

  struct Column {
    std::int64_t price = 0;
    std::uint32_t owner = unmatched;
    /// The cheapest chain to it in this search, and that chain's last label.
    std::uint32_t from = 0;
    std::int64_t cost = INT64_MAX;
  };
  struct ChainEnd {
    std::int64_t cost = INT64_MAX;
    std::uint32_t label = 0;
    std::uint32_t truth = unmatched;
  };

  std::span<Cell> edges_of(std::size_t label) {
    return {edges_.data() + starts_[label], edges_.data() + starts_[label + 1]};
  }

  void reach_from(std::uint32_t label, std::int64_t cost_so_far) {
    const std::int64_t giving_up = cost_so_far + profits_[label];
    if (giving_up < end_.cost) end_ = {giving_up, label, unmatched};
    for (const Cell& edge : edges_of(label)) {
      // Overlaps descend, so a background with a million of them is left after the first few.
      if (giving_up - edge.pixels >= end_.cost) break;
      Column& column = columns_[edge.truth];
      const std::int64_t cost = giving_up - edge.pixels + column.price;
      if (cost >= std::min(end_.cost, column.cost)) continue;
      if (column.owner == unmatched) {
        end_ = {cost, label, edge.truth};
        continue;
      }
      column.cost = cost;
      column.from = label;
      // Equal costs go in order of arrival, which keeps chains short.
      queue_.emplace_back(cost, reached_.size(), edge.truth);
      std::ranges::push_heap(queue_, std::greater());
      reached_.push_back(edge.truth);
    }
  }

  void settle_prices(std::uint32_t label) {
    profits_[label] -= end_.cost;
    for (const std::uint32_t truth : reached_) {
      Column& column = columns_[truth];
      const std::int64_t rise = std::max<std::int64_t>(0, end_.cost - column.cost);
      column.price += rise;
      profits_[column.owner] -= rise;
      column.cost = INT64_MAX;
    }
    reached_.clear();
    queue_.clear();
  }

  std::vector<std::size_t> starts_;
  std::vector<Cell> edges_;
  std::vector<std::int64_t> profits_;
  std::vector<Column> columns_;
  Matching matching_;

  ChainEnd end_;
  std::vector<std::tuple<std::int64_t, std::size_t, std::uint32_t>> queue_;
  std::vector<std::uint32_t> reached_;
};

}  // namespace

Matching match_one_to_one(const Contingency& table, const Execution& execution) {
  constexpr std::uint32_t labels_per_report = 4096;
  SparseAssignment assignment(table);
  for (std::uint32_t label = 0; label < table.labels.size(); ++label) {
    if (execution.progress && label % labels_per_report == 0)
      execution.progress(label / static_cast<double>(table.labels.size()));
    assignment.add(label);
  }
  return assignment.take();
}

Matching match_to_largest(const Contingency& table) {
  Matching matching(table.labels.size(), unmatched);
  std::vector<std::int64_t> largest(table.labels.size());
  for (const Contingency::Cell& cell : table.cells) {
    if (cell.pixels <= largest[cell.label]) continue;
    largest[cell.label] = cell.pixels;
    matching[cell.label] = cell.truth;
  }
  return matching;
}

Matching match_by_value(Contingency& table) {
  std::map<Label, std::uint32_t> places;
  for (const Contingency::Class& truth : table.truths) places.emplace(truth.value, places.size());
  Matching matching;
  for (const Contingency::Class& label : table.labels) {
    const auto [place, added] = places.try_emplace(label.value, places.size());
    if (added) table.truths.push_back({label.value});
    matching.push_back(place->second);
  }
  return matching;
}

}  // namespace isopleth
