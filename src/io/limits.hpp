#pragma once

#include <cstdint>

#include "isopleth/image.hpp"
#include "system/memory.hpp"

namespace isopleth {

/// No deflate stream expands by more than this.
inline constexpr double deflate_expansion = 1032;

/// Throws Error if `bytes` are more than the installed memory.
void check_fits_memory(double bytes, const Shape& shape);

/// For an image that is read in parts, which memory does not bound: a sparse TIFF of a few bytes
/// can claim years of work.
void check_pixel_count(const Shape& shape);

/// For TIFF and DICOM, where the record of a plane may be far larger than its pixels.
void check_plane_count(double planes);

/// Throws Error if a file is smaller than the `least_bytes` that its pixels take at best.
void check_fits_file(double least_bytes, std::uint64_t file_size, const Shape& shape);

/// An image of a size that a file's header claims. Throws Error if it is empty or too large.
Image allocate_claimed(PixelType type, const Shape& shape, std::int64_t channels);

}  // namespace isopleth
