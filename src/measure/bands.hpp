#pragma once

#include <functional>
#include <span>
#include <tuple>

#include "measure/measure.hpp"

namespace isopleth {

struct PlacedRun {
  std::int32_t z;
  std::int32_t y;
  std::int32_t begin;
  std::int32_t end;
  /// Its part of its object's perimeter or surface.
  double boundary;
};

/// What a band holds of one object, in reading order. Where bands are cut changes no run.
struct Piece {
  /// A place in the source's objects.
  std::uint32_t object = 0;
  /// The first `earlier` of them are from the two rows, or the slice, before the band.
  std::span<const PlacedRun> runs;
  std::size_t earlier = 0;
  std::span<const PlacedRun> ring;
};

struct BandOfRuns {
  /// Objects whose `end` is no higher have no later pieces.
  std::int64_t finished_end = 0;
  std::vector<Piece> pieces;
  /// Whole layers of the image, if there is one.
  Tile pixels;
};

struct Sweep {
  const ObjectSource& source;
  const TileSource* image;
  /// The places of the objects to visit.
  std::uint32_t first_object;
  std::uint32_t end_object;
  PerAxis spacing;
  /// In the shortest sides of a pixel.
  int ring = 0;
  /// The pixels include the layer before the band, and the runs have no boundaries.
  bool for_texture = false;
};

/// Visits the bands of each frame in turn, from the top, on the caller's thread.
void sweep_bands(const Sweep& sweep, const Execution& execution,
                 const std::function<void(BandOfRuns&)>& visit);

/// Finds, for runs that come in reading order, those near them in one earlier row.
class EarlierRow {
 public:
  EarlierRow(std::span<const PlacedRun> runs, int slices_back, int rows_back)
      : runs_(runs), slices_back_(slices_back), rows_back_(rows_back) {}

  /// Calls `visit(index)` for each that `run` overlaps when moved sideways by up to `slack`.
  template <class Visit>
  void near(const PlacedRun& run, int slack, Visit visit) {
    const std::int32_t z = run.z - slices_back_;
    const std::int32_t y = run.y - rows_back_;
    const std::tuple left(z, y, run.begin - slack);
    // `run` itself comes later than that row, and so ends both loops.
    while (std::tie(runs_[next_].z, runs_[next_].y, runs_[next_].end) <= left) ++next_;
    for (std::size_t i = next_;
         runs_[i].y == y && runs_[i].z == z && runs_[i].begin < run.end + slack; ++i)
      visit(i);
  }

 private:
  std::span<const PlacedRun> runs_;
  int slices_back_;
  int rows_back_;
  std::size_t next_ = 0;
};

/// Each run's part of its object's perimeter, as scikit-image's `regionprops` has it: the length of
/// a path through the centers of the object's outermost pixels (Benkrid and Crookes, 2000).
std::vector<double> run_perimeters(const Runs& runs, const PerAxis& spacing,
                                   const Execution& execution);

/// Each run's part of its object's surface in a volume: two thirds of the area of the exposed voxel
/// faces. That is right for a ball, and on average over the ways to turn any other shape.
std::vector<double> run_surfaces(const Runs& runs, const PerAxis& spacing);

}  // namespace isopleth
