#pragma once

#include <span>

#include "measure/matching.hpp"

namespace isopleth {

/// What a part of `total` pixels adds to the entropy of the shares, in bits.
double entropy_term(std::int64_t pixels, std::int64_t total);

/// The scores that need only the labels: `pixels`, `k` and `entropy`.
Evaluation score_shares(const Contingency& table);

/// Those, and all that need a truth.
Evaluation score_against_truth(const Contingency& table, const Matching& matching);

/// Sets the means over `classes`.
void average_classes(Evaluation& evaluation);

}  // namespace isopleth
