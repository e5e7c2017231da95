#include "regions/whole_regions.hpp"

#include <map>

#include "grid/components.hpp"

namespace isopleth {
namespace {

using PiecePair = std::pair<std::uint32_t, std::uint32_t>;

// The pairs of touching pieces of which at most one stays, the longest contact first.
std::vector<std::pair<PiecePair, std::int64_t>> loose_contacts(const Runs& pieces,
                                                               const std::vector<bool>& stays) {
  std::map<PiecePair, std::int64_t> lengths;
  const auto touch = [&](const Run& a, const Run& b, std::int64_t length) {
    if (length > 0 && a.label != b.label && !(stays[a.label] && stays[b.label]))
      lengths[std::minmax(a.label, b.label)] += length;
  };
  for (std::int64_t y = 0; y < pieces.rows(); ++y) {
    const std::span<const Run> row = pieces.row(y);
    for (std::size_t i = 1; i < row.size(); ++i)
      touch(row[i - 1], row[i], row[i - 1].end == row[i].begin ? 1 : 0);
    if (y == 0) continue;
    const std::span<const Run> above = pieces.row(y - 1);
    for (auto a = above.begin(), b = row.begin(); a != above.end() && b != row.end();) {
      touch(*a, *b, std::min(a->end, b->end) - std::max(a->begin, b->begin));
      ++(a->end < b->end ? a : b);
    }
  }
  std::vector<std::pair<PiecePair, std::int64_t>> contacts(lengths.begin(), lengths.end());
  std::ranges::stable_sort(contacts, std::greater{}, [](const auto& each) { return each.second; });
  return contacts;
}

}  // namespace

void make_regions_whole(Runs& runs, std::int64_t least_kept, const Execution& execution) {
  const Runs before = runs;
  connect_runs(runs, Connectivity::sides, execution);
  std::vector<std::int64_t> sizes(runs.count + 1);
  for (const Run& run : runs.all) sizes[run.label] += run.end - run.begin;
  std::vector<std::uint32_t> largest(before.count + 1);
  for (std::size_t i = 0; i < runs.all.size(); ++i) {
    std::uint32_t& best = largest[before.all[i].label];
    if (sizes[runs.all[i].label] > sizes[best]) best = runs.all[i].label;
  }
  std::vector<bool> stays(sizes.size());
  for (std::size_t piece = 0; piece < sizes.size(); ++piece)
    stays[piece] = sizes[piece] >= least_kept;
  for (const std::uint32_t piece : largest) stays[piece] = true;

  DisjointSets regions(sizes.size());
  for (const auto& [pair, length] : loose_contacts(runs, stays)) {
    const bool first_stays = stays[regions.root(pair.first)];
    const bool second_stays = stays[regions.root(pair.second)];
    if (first_stays && second_stays) continue;
    stays[regions.join(pair.first, pair.second)] = first_stays || second_stays;
  }
  const DisjointSets::Numbering numbers = std::move(regions).number();
  for (Run& run : runs.all) run.label = numbers.of_member[run.label];
  runs.count = numbers.sets - 1;
}

}  // namespace isopleth
