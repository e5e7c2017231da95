#pragma once

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// The image as people see it: uint8, in gray or, for three channels, in color. Ordinary 8-bit
/// images stay as they are; others are scaled so that their values, less the extremes, fill the
/// range. Pixels that are left out are black.
Image display_image(const ImageView& image, const Execution& execution = {});

/// The same for an image of one frame, with its faint parts lifted, however bright the rest is.
/// Only a well lit 8-bit image stays as it is.
Image brightened_image(const ImageView& image, const Execution& execution = {});

/// A volume's three middle slices side by side, in their true proportions; the first frame of a
/// 2-D image as it is. The space between the slices is masked. With an affine they are axial,
/// coronal and sagittal, with the patient's left on the right. In evenly spaced slices, the voxel
/// (z, y, x) `through` can take the place of the middle.
Image middle_slices(ImageView image, Geometry geometry,
                    std::optional<std::array<std::int64_t, 3>> through = {});

// Thumbnails are of 2-D images, and never larger than they.

/// The same proportions in at most about `pixels`.
Shape thumbnail_shape(const Shape& shape, double pixels);

/// Each pixel has the value and the mask of the one under its center.
Image pick_thumbnail(const Image& image, const Shape& shape);

/// Each pixel of a uint8 picture is the mean of those that it covers.
Image average_thumbnail(const Image& picture, const Shape& shape);

}  // namespace isopleth
