#pragma once

#include <vector>

#include "image/tile.hpp"
#include "isopleth/segment.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// The number of the image's channels that are clustered, and that with the measures of texture.
int prepared_channels(const Preparation& preparation);
int clustered_channels(const Preparation& preparation);

/// The options' `channels` and `range`, for images with so many channels. Throws Error if they name
/// another.
Preparation choice_of_channels(const SegmentOptions& options, int input_channels);

/// The channels that the preparation clusters, within its range and in the image's units. Throws
/// Error if the image has other channels than the preparation is for.
SourcePtr choose_channels(SourcePtr image, const Preparation& preparation);

/// The image behind all of the preparation's filters.
SourcePtr prepare(SourcePtr image, const Preparation& preparation);

/// Whether all that follows the choice of channels is a stretch of one channel of 8 or 16 bits.
/// Then it is enough to stretch the levels' points, and the pixels can stay as they are.
bool stretches_levels(const Preparation& preparation, PixelType type);
void stretch_points(Points& points, const Preparation& preparation);

/// Values of the chosen channels as the filters map them, and the way back.
Centers to_prepared_units(const Centers& values, const Preparation& preparation);
Centers to_image_units(Centers values, const Preparation& preparation);

}  // namespace isopleth
