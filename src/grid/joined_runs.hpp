// Putting runs together from those of an image's parts.

#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "grid/runs.hpp"

namespace isopleth {

/// Appends the rows from `first` up to `end`. It leaves the shape as it is.
void append_rows(const Runs& from, std::int64_t first, std::int64_t end, Runs& to);

/// The labels of all frames of an image, numbered on from frame to frame, in the narrowest type.
Image paint_frames(std::span<const Runs> frames, const Shape& shape, const Execution& execution);

/// Puts the runs of a frame together from those of its tiles.
class RunCollector {
 public:
  /// From any thread. The runs are in the coordinates of the box.
  void add(const Box& box, Runs runs);

  /// Runs of one label that meet at a seam become one.
  Runs join(const Shape& shape);

 private:
  std::mutex mutex_;
  /// By their left edges, so that each row's runs come in order.
  std::multimap<std::int64_t, std::pair<Box, Runs>> tiles_;
};

}  // namespace isopleth
