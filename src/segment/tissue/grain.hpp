#pragma once

#include <vector>

#include "segment/tissue/content.hpp"

namespace isopleth {

/// The noise of a frame.
struct Grain {
  /// Its standard deviation in each channel; all 0 for a clean image.
  std::vector<double> sigmas;
  /// How far apart pixels must be for their noise to differ: above 1 in an enlarged image.
  std::int64_t lag = 1;
  /// Its share of the variance of the content, from 0 to 1.
  double share = 0;
};

Grain measure_grain(const Planes& planes, const Content& content);

}  // namespace isopleth
