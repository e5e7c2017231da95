#pragma once

#include <limits>

#include "objects/candidate.hpp"

namespace isopleth::detection {

/// What to look for.
struct Wanted {
  bool bright = true;
  bool dark = true;
  /// The minor radii that are worth the time.
  float least_radius = 0;
  float most_radius = std::numeric_limits<float>::infinity();
};

/// Many outlines, which overlap, among which most objects have a good one.
std::vector<Candidate> propose_candidates(const ScaleSpace& space, const Wanted& wanted,
                                          const Execution& execution);

}  // namespace isopleth::detection
