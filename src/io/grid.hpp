#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "isopleth/io.hpp"

namespace isopleth {

/// Why two images of this shape do not cover each other, such as "they lie up to 3 pixels apart".
/// Empty if they do, or if only one of them says where it lies.
std::string placement_difference(const Shape& shape, const Geometry& a, const Geometry& b);

/// A copy of `other` on this grid, if it holds the same pixels in another order: flipped,
/// transposed, or as `on_even_slices` made them. None if it lies on the grid already, or cannot be
/// brought there.
std::optional<Image> reoriented(const ImageView& other, const Geometry& other_geometry, Shape shape,
                                const Geometry& geometry);
/// That copy for the grid of `image`, or else `other` itself.
Image oriented_like(const Image& image, const Image& other);

/// The check of `on_grid_of`, for images that are not in memory.
void check_same_grid(const Shape& shape, const Geometry& geometry, const Shape& other_shape,
                     const Geometry& other_geometry, std::string_view other_name);

/// Unevenly spaced slices on an upright grid that is as fine as the closest two. Each plane is a
/// copy of the nearest slice, moved by whole pixels to undo a tilt; around it is 0, left out.
Image on_even_slices(const ImageView& image, const Geometry& geometry);

/// Throws Error unless `page` is one of `pages`.
void check_page(std::int64_t page, std::int64_t pages);

/// One plane, in its place. Pages count through the slices, then through the frames.
Image page_of(const Image& image, std::int64_t page);

}  // namespace isopleth
