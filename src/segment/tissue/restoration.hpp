#pragma once

#include <vector>

#include "isopleth/segment.hpp"
#include "segment/tissue/field.hpp"
#include "segment/tissue/grain.hpp"

namespace isopleth {

/// An image made ready for clustering. Both versions have the image's channels, of which only
/// those that are clustered mean anything. A step with nothing to do hands on what it was given.
struct Restoration {
  /// Without the bias field.
  SourcePtr flattened;
  /// And without most of the noise.
  SourcePtr denoised;
  /// For each frame, in the image's units, if the step was asked for.
  std::vector<Field> fields;
  std::vector<Grain> grains;
  /// The number of channels that those have.
  int channels = 1;
};

/// Takes the steps that `model` asks for, on the channels that it clusters.
Restoration restore(const SourcePtr& image, const Model& model, const PerAxis& spacing,
                    const Execution& execution);

/// Those parts of a model that `restore` reads, as fitting with these options will set them.
Model restoration_plan(const SegmentOptions& options, int channels);

}  // namespace isopleth
