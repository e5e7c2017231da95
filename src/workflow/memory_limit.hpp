#pragma once

#include "isopleth/segment.hpp"

namespace isopleth {

/// How the memory for the work on one TIFF is spent, in bytes.
struct MemoryBudget {
  /// A job whose images take more than this is streamed.
  double whole_images = 0;
  /// Decoded blocks.
  double cache = 0;
  /// Parts of output blocks that wait for the rest.
  double open_blocks = 0;
  /// Summaries and tiles, of all threads together.
  double threads = 0;

  /// `execution` with no more threads than the budget has room for, but at least two.
  Execution limit(Execution execution, double bytes_per_thread) const;
};

/// Shares of 256 MB, or of the megabytes in ISOPLETH_MEMORY, and less where the machine is small.
/// Throws OptionError if that is not a number.
MemoryBudget memory_budget();

/// Throws Error, with the remedy, unless the machine has `bytes` for an image that is not streamed.
void require_memory(double bytes, const Shape& shape, std::string_view remedy);

/// About what a thread needs for its tile of an image.
inline constexpr double tile_memory = 16e6;
/// The same, with its share of a fit.
double fitting_memory(const SegmentOptions& options);

}  // namespace isopleth
