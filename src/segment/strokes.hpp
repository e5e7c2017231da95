#pragma once

// Classes from painted examples.

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "filter/pyramid.hpp"
#include "image/tile.hpp"
#include "isopleth/segment.hpp"

namespace isopleth {

/// A row of pixels that were painted with one number.
struct PaintedRun {
  Box box;
  int label = 0;
};

inline std::array<std::int64_t, 4> reading_place(const PaintedRun& run) {
  return {run.box.frame, run.box.z, run.box.y, run.box.x};
}

/// In the order of those places.
using Strokes = std::vector<PaintedRun>;

/// Throws Error unless the source holds class numbers for an image of this shape.
Strokes find_strokes(const TileSource& painted, const Shape& image, const Execution& execution);

/// How many pixels have each number.
std::map<int, std::int64_t> painted_sizes(const Strokes& strokes);

struct PaintedImage {
  Strokes strokes;
  int channels = 1;
  std::optional<std::array<double, 3>> spacing;
  /// Called for each of two passes, so that a study need not be held in memory.
  std::function<SourcePtr()> open;
  /// Unless null, the fit leaves the image's features here for labeling, and for the next fit.
  std::shared_ptr<KeptFeatures> kept = nullptr;
};

/// How many bytes of features are worth keeping between one fit and its labeling.
inline constexpr std::size_t features_kept_once = std::size_t{96} << 20;

/// The images that have strokes among the options, with those.
std::vector<PaintedImage> with_strokes(std::span<const SourcePtr> images,
                                       const SegmentOptions& options);

/// Throws OptionError if the options do not go with strokes.
void check_stroke_options(const SegmentOptions& options);

/// Reads only a sample and the surroundings of the strokes. Throws Error unless they have two
/// classes or more.
Model fit_strokes(std::span<const PaintedImage> images, const SegmentOptions& options,
                  const Execution& execution);

/// The labels, but painted pixels that are not left out have their strokes' numbers.
SourcePtr keep_painted(const SourcePtr& labels, Strokes strokes);

}  // namespace isopleth
