#pragma once

// The steps of `objects`, for an image that need not be in memory.

#include <functional>

#include "isopleth/objects.hpp"
#include "measure/measure.hpp"
#include "segment/strokes.hpp"

namespace isopleth {

struct ObjectsInput {
  SourcePtr pixels;
  /// Whether those were booleans.
  bool boolean = false;
  /// Unless null, it makes a frame quick to read in windows, in any order.
  std::function<SourcePtr(SourcePtr frame)> for_windows = nullptr;
  /// In place of those of the options.
  std::optional<Strokes> strokes = std::nullopt;
};

/// Gets the labels of the next rows of a frame: whole slices of a volume. They count from 1 in each
/// frame, and `count` is that of the frame so far.
using TakeLabels = std::function<void(std::int64_t frame, Runs rows)>;

struct CountedObjects {
  /// Without labels and measurements.
  Objects result;
  /// Whether the image has one value throughout each object, as a mask does.
  bool flat = false;
};

/// The options must be checked.
CountedObjects count_objects(const ObjectsInput& image, const ObjectsOptions& options,
                             const TakeLabels& take, const Execution& execution);

/// As `objects`, with these strokes in place of those of the options, which must be checked.
Objects objects_in_memory(const ImageView& image, std::optional<Strokes> strokes,
                          const ObjectsOptions& options);

/// The result with its measurements. `take` is as for `measure_objects`.
Objects with_measurements(CountedObjects counted, ObjectSource& objects, const TileSource& image,
                          const ObjectsOptions& options, const TakeRows& take,
                          const Execution& execution);

}  // namespace isopleth
