#include "measure/matching.hpp"

#include <map>

namespace isopleth {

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
