#pragma once

#include <optional>
#include <vector>

#include "cluster/modes/geometry.hpp"
#include "cluster/modes/profile.hpp"

namespace isopleth::modes {

struct Background {
  /// Between it and the objects.
  double threshold = 0;
  /// The distance between its median and theirs.
  double contrast = 0;
  bool is_dark = false;
  /// The number of peaks among the objects.
  std::size_t object_groups = 0;
};

/// The distribution of one-channel points, and the shapes in it that hint at classes.
class ValueLine {
 public:
  /// At least one point, in ascending order. Values are known no closer than `step`.
  ValueLine(Points points, double step);

  const Points& points() const { return points_; }
  /// The value that `share` of the pixels lie at or below.
  double at(double share) const;
  double share_up_to(double value) const;

  /// The broad peaks among the pixels from one share to another.
  std::vector<Peak> peaks(double from = 0, double to = 1) const;

  /// The most common class, if it is narrow beside the distance to the other pixels. Noise of
  /// this sigma does not count toward its width, as long as the two stay apart.
  std::optional<Background> background(double noise) const;

  /// Whether `peaks` are far apart for their widths, with nearly empty valleys between them.
  bool stand_apart(const std::vector<Peak>& peaks) const;

 private:
  double typical_step(double from, double to) const;

  Points points_;
  double step_;
  /// The weight up to and with each point.
  Vector below_;
};

}  // namespace isopleth::modes
