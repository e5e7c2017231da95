#include "measure/matching.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace isopleth {
namespace {

// Over all subsets of the truth's classes.
std::int64_t largest_total_overlap(const Contingency& table) {
  std::vector<std::int64_t> best(1 << table.truths.size());
  for (std::uint32_t label = 0; label < table.labels.size(); ++label) {
    const std::vector<std::int64_t> before = best;
    for (const Contingency::Cell& cell : table.cells) {
      for (std::size_t taken = 0; cell.label == label && taken < best.size(); ++taken) {
        if ((taken >> cell.truth & 1) == 0) continue;
        best[taken] = std::max(best[taken], before[taken ^ 1 << cell.truth] + cell.pixels);
      }
    }
  }
  return best.back();
}

TEST(Matching, OneToOneFindsTheLargestOverlap) {
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    Contingency table;
    table.labels.resize(1 + random() % 9);
    table.truths.resize(1 + random() % 7);
    // Small overlaps make many ties.
    const unsigned largest = round % 2 == 0 ? 3 : 1000;
    for (std::uint32_t label = 0; label < table.labels.size(); ++label) {
      const std::uint32_t sure = random() % table.truths.size();
      for (std::uint32_t truth = 0; truth < table.truths.size(); ++truth) {
        if (truth == sure || random() % 2 == 0)
          table.cells.push_back({label, truth, std::int64_t(1 + random() % largest)});
      }
    }
    const Matching matching = match_one_to_one(table, {}, round % 5);
    std::int64_t total = 0;
    std::set<std::uint32_t> taken;
    for (const auto [label, truth, pixels] : table.cells) {
      if (matching[label] != truth) continue;
      total += pixels;
      ASSERT_TRUE(taken.insert(truth).second);
    }
    ASSERT_EQ(taken.size() + std::ranges::count(matching, unmatched), matching.size());
    ASSERT_EQ(total, largest_total_overlap(table)) << "round " << round;
  }
}

}  // namespace
}  // namespace isopleth
