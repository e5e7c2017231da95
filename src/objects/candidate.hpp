#pragma once

#include <optional>

#include "objects/parameters.hpp"
#include "objects/patch.hpp"
#include "objects/scale_space.hpp"

namespace isopleth::detection {

/// An outline that may be an object's.
struct Candidate {
  /// 1 if it is brighter than its surroundings, and else -1.
  float sign = 1;
  Features features;

  /// What the members of a population have in common. `size` is twice the logarithm of the radius,
  /// and `aspect` and `contrast` are logarithms too.
  float size = 0;
  float aspect = 0;
  float contrast = 0;

  /// From 0 to 1: whether the image's edge cuts it, how near to that edge it lies, as captions do.
  float cut = 0;
  float margin = 0;
  /// It is a part of one of the signal's two classes, with no waist left to be cut at.
  bool is_class_part = false;

  float minor_radius = 0;
  Point center;
  std::vector<EdgePoint> edge;
  Patch pixels;
};

float weigh(const Features& features, const Features& weights);

/// Reads the profiles across an outline, which has no pixels yet. Nothing if it cannot be an
/// object's. `minor_radius` is half of its width.
std::optional<Candidate> examine(const ScaleSpace& space, float sign, std::vector<EdgePoint> edge,
                                 const Ellipse& ellipse, float minor_radius);

/// The candidate's pixels with their outline moved to where the object ends, in a grid that is
/// finer than the signal's by `zoom` along each axis. With `flood`, it moves as far as that takes.
Patch final_outline(const ScaleSpace& space, const Candidate& candidate, const Shape& zoom,
                    bool flood);

}  // namespace isopleth::detection
