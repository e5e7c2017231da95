#pragma once

#include <cstddef>

#include "isopleth/image.hpp"

namespace isopleth {

/// Copies `shape` pixels of `channels` values between any two layouts, aligned or not.
void copy_pixels(const void* from, const Strides& from_strides, void* to, const Strides& to_strides,
                 const Shape& shape, int channels, std::size_t value_size);

/// True if the pixels lie as `Strides::dense` has them; axes of length 1 do not matter.
bool is_dense(const Strides& strides, const Shape& shape, int channels, std::size_t value_size);

/// A dense copy of the view's pixels, with its mask and nodata value.
Image copy_image(const ImageView& view);

}  // namespace isopleth
