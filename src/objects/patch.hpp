#pragma once

#include <vector>

#include "grid/rays.hpp"
#include "grid/runs.hpp"

namespace isopleth::detection {

/// The pixels of one object, in reading order.
using Patch = std::vector<RowRun>;

std::int64_t size_of_patch(std::span<const RowRun> patch);

/// The pixels of each label, from 1.
std::vector<Patch> patches_of(const Runs& runs);

/// The pixels of a finer grid whose centers lie in the patch.
Patch upsampled(const Patch& patch, const Shape& from, const Shape& to);

/// The tightest box around a patch that is not empty, in a grid of this height.
Box box_around(std::span<const RowRun> patch, std::int64_t height);

/// A patch as a mask of its own, which is 1 on the patch.
class PatchMask {
 public:
  /// With `border` pixels around the patch, beyond the grid too; none along z in an image.
  PatchMask(const Patch& patch, const Shape& grid, std::int64_t border);

  /// The pixels that are not 0, which must lie in the grid.
  Patch patch() const;
  /// The center of a pixel of the mask, in the grid's coordinates.
  Point place(std::int64_t index, Point step) const;
  /// Calls `visit(inside, outside)` with the indices of each two pixels that share a side.
  template <class Visit>
  void for_faces(const Patch& patch, Visit visit) const {
    for (const RowRun& run : patch) {
      const std::int64_t first = index_of(run);
      const std::int64_t end = first + run.end - run.begin;
      if (mask[first - 1] == 0) visit(first, first - 1);
      if (mask[end] == 0) visit(end - 1, end);
      for (const std::int64_t side : sides().subspan(2)) {
        for (std::int64_t at = first; at < end; ++at) {
          if (mask[at + side] == 0) visit(at, at + side);
        }
      }
    }
  }
  /// From a pixel's index to those of its 4 or 6 neighbors.
  std::span<const std::int64_t> sides() const { return {sides_.data(), box.depth > 1 ? 6U : 4U}; }

  Box box;
  Mask mask;

 private:
  std::int64_t index_of(const RowRun& run) const {
    return static_cast<std::int64_t>(box.index(run.row / height_, run.row % height_, run.begin));
  }

  std::uint32_t height_;
  std::array<std::int64_t, 6> sides_{};
};

}  // namespace isopleth::detection
