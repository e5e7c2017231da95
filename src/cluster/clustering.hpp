#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/model.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// The options that starts and solvers read.
struct FitSettings {
  /// Between 1 and the number of points. Set for every method that cannot find it itself.
  std::optional<int> k;
  std::uint64_t seed = 0;
  double alpha = 10;
  double fuzziness = 2;
  /// Long fits report progress through it, which is also how they are stopped.
  Execution execution;
};

/// Classes in any order. The caller sorts them, and drops empty and duplicate ones.
struct Clustering {
  Centers centers;
  std::optional<int> iterations;
  /// One channel, if the classes do not meet halfway: ascending, between ascending centers.
  std::vector<double> thresholds;
  /// Several channels, if the classes do not meet halfway: added to each squared distance.
  std::vector<double> penalties;
  /// What the number of classes rests on, in a sentence for users.
  std::string basis;
};

/// Both take at least one point.
using Start = Centers (*)(const Points& points, const FitSettings& settings);
using Solver = Clustering (*)(const Points& points, const Centers& starts,
                              const FitSettings& settings);

}  // namespace isopleth
