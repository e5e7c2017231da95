#pragma once

#include <cstdint>
#include <functional>

namespace isopleth {

/// How a call runs. None of it changes the result.
struct Execution {
  /// The most threads to use; 0 takes one for each core. Small inputs run on the caller's alone.
  int threads = 0;
  /// Called now and then on the caller's thread with the share done, rising from 0 to 1.
  /// Throw from it to stop the call.
  std::function<void(double)> progress = nullptr;
  /// About how many pixels a tile has; 0 picks what suits the cache.
  std::int64_t tile_pixels = 0;
};

}  // namespace isopleth
