#pragma once

#include "grid/runs.hpp"

namespace isopleth {

struct RowRun {
  std::uint32_t row;
  std::int32_t begin;
  std::int32_t end;
};

/// Pixels that may be several objects.
struct Clump {
  /// With a pixel to spare on each side, as far as the image reaches.
  Box box;
  /// In reading order.
  std::vector<RowRun> runs;
};

struct Clumps {
  std::vector<Clump> all;
  /// For each label, its clump from 1; 0 if it has none.
  std::vector<std::uint32_t> of_part;
};

/// A clump for each connected part that is neither tiny nor convex. Parts that fill little of their
/// boxes share one, so that the boxes add up to no more than a multiple of the image.
Clumps find_clumps(const Runs& parts);

}  // namespace isopleth
