#pragma once

#include <cstdint>
#include <vector>

namespace isopleth {

/// A class, or a connected part of one.
struct ErrorRegion {
  std::int64_t area = 0;
  double squared_error = 0;
};

/// Borsotti's Q of regions that have `pixels` in all. `scale` takes values to the range 0..255.
double borsotti_q(const std::vector<ErrorRegion>& regions, std::int64_t pixels, double scale);

}  // namespace isopleth
