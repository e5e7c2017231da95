// The Hungarian method on a sparse table: labels join one at a time, along the cheapest chain of
// reassignments. A chain ends at a free class, or with a label that gives up its class.
//
// A label's profit plus a class's price is at least their overlap, and equal to it for a pair. The
// excess is what it costs to give the class to the label.

#include "measure/matching.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "image/driver.hpp"

namespace isopleth {
namespace {

class SparseAssignment {
 public:
  explicit SparseAssignment(const Contingency& table)
      : starts_(table.labels.size() + 1),
        edges_(table.cells),
        profits_(table.labels.size()),
        columns_(table.truths.size()),
        matching_(table.labels.size(), unmatched) {
    for (const Cell& cell : table.cells) ++starts_[cell.label + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::size_t label = 0; label < profits_.size(); ++label) {
      std::ranges::sort(edges_of(label), {},
                        [](const Cell& cell) { return std::pair(-cell.pixels, cell.truth); });
    }
  }

  /// Adds the label by Dijkstra's search, unless that would reach more than `limit` classes.
  bool add(std::uint32_t label, std::size_t limit) {
    profits_[label] = 0;
    for (const Cell& edge : edges_of(label))
      profits_[label] = std::max(profits_[label], edge.pixels - columns_[edge.truth].price);
    end_ = {};
    reach_from(label, 0);
    while (!queue_.empty() && std::get<0>(queue_.front()) < end_.cost) {
      if (reached_.size() > limit) {
        end_search();
        return false;
      }
      std::ranges::pop_heap(queue_, std::greater());
      const auto [cost, arrival, truth] = queue_.back();
      queue_.pop_back();
      if (cost == columns_[truth].cost) reach_from(columns_[truth].owner, cost);
    }
    profits_[label] -= end_.cost;
    for (const std::uint32_t truth : reached_) {
      const std::int64_t rise = std::max<std::int64_t>(0, end_.cost - columns_[truth].cost);
      columns_[truth].price += rise;
      profits_[columns_[truth].owner] -= rise;
    }
    reassign(label, end_.label, end_.truth);
    end_search();
    return true;
  }

  /// One search from all the waiting labels at once, for chains that cost nothing. Where overlaps
  /// tie, it does in one sweep what would take each label a sweep of its own. Returns how many
  /// labels it added. `add` must have tried them.
  std::size_t add_at_no_cost(std::vector<std::uint32_t>& waiting) {
    std::vector<bool> added(profits_.size());
    std::vector<std::pair<std::uint32_t, std::uint32_t>> labels_and_roots;
    labels_and_roots.reserve(waiting.size());
    for (const std::uint32_t label : waiting) labels_and_roots.emplace_back(label, label);
    for (std::size_t next = 0; next < labels_and_roots.size(); ++next) {
      const auto [label, root] = labels_and_roots[next];
      if (!added[root] && profits_[label] == 0) {
        reassign(root, label, unmatched);
        added[root] = true;
      }
      for (const Cell& edge : edges_of(label)) {
        if (added[root] || edge.pixels < profits_[label]) break;
        Column& column = columns_[edge.truth];
        if (column.cost == 0 || profits_[label] + column.price != edge.pixels) continue;
        column.cost = 0;
        column.from = label;
        reached_.push_back(edge.truth);
        if (column.owner == unmatched) {
          reassign(root, label, edge.truth);
          added[root] = true;
        } else {
          labels_and_roots.emplace_back(column.owner, root);
        }
      }
    }
    end_search();
    return std::erase_if(waiting, [&](std::uint32_t label) { return added[label]; });
  }

  /// How many classes all searches have reached.
  std::size_t work() const { return work_; }
  Matching take() { return std::move(matching_); }

 private:
  using Cell = Contingency::Cell;

  struct Column {
    std::int64_t price = 0;
    std::uint32_t owner = unmatched;
    /// The cheapest chain to it in this search: its last label, and its cost.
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
      if (column.cost == INT64_MAX) reached_.push_back(edge.truth);
      column.cost = cost;
      column.from = label;
      // Equal costs go in order of arrival, which keeps chains short.
      queue_.emplace_back(cost, reached_.size(), edge.truth);
      std::ranges::push_heap(queue_, std::greater());
    }
  }

  // Back along the chain, each label takes the class that the next one left.
  void reassign(std::uint32_t root, std::uint32_t label, std::uint32_t truth) {
    for (;; label = columns_[truth].from) {
      if (truth != unmatched) columns_[truth].owner = label;
      truth = std::exchange(matching_[label], truth);
      if (label == root) return;
    }
  }

  void end_search() {
    for (const std::uint32_t truth : reached_) columns_[truth].cost = INT64_MAX;
    work_ += reached_.size();
    reached_.clear();
    queue_.clear();
  }

  std::vector<std::size_t> starts_;
  std::vector<Cell> edges_;
  std::vector<std::int64_t> profits_;
  std::vector<Column> columns_;
  Matching matching_;

  ChainEnd end_;
  std::vector<std::tuple<std::int64_t, std::uint32_t, std::uint32_t>> queue_;
  std::vector<std::uint32_t> reached_;
  std::size_t work_ = 0;
};

}  // namespace

Matching match_one_to_one(const Contingency& table, const Execution& execution,
                          std::size_t short_search) {
  SparseAssignment assignment(table);
  std::vector<std::uint32_t> waiting(table.labels.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  while (!waiting.empty()) {
    // Objects overlap only their neighbors, so this nearly always places them all.
    std::erase_if(waiting,
                  [&](std::uint32_t label) { return assignment.add(label, short_search); });
    do {
      check_canceled(execution);
    } while (!waiting.empty() && assignment.add_at_no_cost(waiting) > 0);
    // Full searches change the prices, and then more chains cost nothing.
    const std::size_t enough = assignment.work() + table.truths.size();
    for (; !waiting.empty() && assignment.work() < enough; waiting.pop_back())
      assignment.add(waiting.back(), SIZE_MAX);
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
