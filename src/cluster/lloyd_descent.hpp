#pragma once

#include <cstdint>
#include <span>

#include "cluster/point_blocks.hpp"

namespace isopleth {

/// Moves centers that are nearest to no point onto points, until each has one, and leaves the
/// others where they are. Returns whether any moved.
bool occupy_all_classes(const PointBlocks& blocks, Points& centers);

struct Descent {
  /// The means and weights of the classes.
  Points centers;
  /// The sum of weights times squared distances from those means.
  double error = 0;
  int iterations = 0;
};

/// Lloyd's iteration on points of any number of channels. One object serves many runs, each from
/// at most as many centers as there are points.
class LloydDescent {
 public:
  /// The points must be on a safe scale. They and the effort must outlive this.
  LloydDescent(const Points& points, Effort& effort) : blocks_(points, effort) {}

  const PointBlocks& blocks() const { return blocks_; }

  /// The textbook iteration, until no label changes. No class is left empty.
  Descent converge(Points centers, int most_iterations);

  /// A quicker way to about the same place: it overshoots each mean, and stops when an iteration
  /// gains less than `tolerance` times the error.
  Descent hurry(Points centers, double tolerance, int most_iterations);

 private:
  enum class Update { unchanged, shifted, recomputed, refilled };

  Update step(const Points& centers, bool from_scratch);
  Update recompute_means();
  bool shift_means();
  double error_about_means(const Points& centers) const;

  PointBlocks blocks_;
  Assignment assignment_;
  Points means_;
  std::vector<double> sums_;
  std::vector<std::int32_t> sizes_;
};

}  // namespace isopleth
