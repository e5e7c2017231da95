#pragma once

#include <span>

#include "isopleth/evaluate.hpp"

namespace isopleth {

struct Spread {
  double mean = Scores::missing;
  /// The sample standard deviation; 0 for one value.
  double deviation = Scores::missing;
};

/// Of the values that are not NaN. Equal values give that value exactly.
Spread spread_of(std::span<const double> values);
Spread spread_of(std::span<const Evaluation> evaluations, double Scores::*score);

/// As `pool`, but the means over classes are averaged too, since two truths of one image need not
/// give the same value to the same thing.
Evaluation pool_truths(std::span<const Evaluation> evaluations);

}  // namespace isopleth
