#pragma once

#include <cstdint>
#include <vector>

#include "measure/contingency.hpp"

namespace isopleth {

/// For each label of a table, the place of its class in the truth, or `unmatched`.
using Matching = std::vector<std::uint32_t>;
inline constexpr std::uint32_t unmatched = UINT32_MAX;

/// One to one, with the largest sum of overlaps. Pairs that share no pixel are not made.
/// Labels whose search reaches more than `short_search` classes are put off and done together.
Matching match_one_to_one(const Contingency& table, const Execution& execution = {},
                          std::size_t short_search = 16);

/// Each label with the class that it overlaps most.
Matching match_to_largest(const Contingency& table);

/// Each label with the class of the same value, which is added to the truth's if it is missing.
Matching match_by_value(Contingency& table);

}  // namespace isopleth
