#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "isopleth/image.hpp"

namespace isopleth {

/// Why two images of this shape do not cover each other, such as "they lie up to 3 pixels apart".
/// Empty if they do, or if only one of them says where it lies.
std::string placement_difference(const Shape& shape, const Geometry& a, const Geometry& b);

/// `other`, to be used pixel for pixel with `image`; one frame serves all frames. Throws an Error
/// about `image` that names `other_name`, such as "the mask m.nii", if it is on another grid.
/// What `on_even_slices` made for `image` comes back on the image's own slices.
Image on_grid_of(const Image& image, Image other, std::string_view other_name);

/// Only its check, for images that are not in memory.
void check_same_grid(const Shape& shape, const Geometry& geometry, const Shape& other_shape,
                     const Geometry& other_geometry, std::string_view other_name);

/// Throws Error unless `page` is one of `pages`.
void check_page(std::int64_t page, std::int64_t pages);

/// One plane, in its place. Pages count through the slices, then through the frames.
Image page_of(const Image& image, std::int64_t page);

}  // namespace isopleth
