#pragma once

#include <cstdint>

#include "isopleth/image.hpp"

namespace isopleth {

/// No deflate stream expands by more than this.
inline constexpr double deflate_expansion = 1032;

/// The bytes that the machine has, or the fewer that a container or `ulimit` allows.
double installed_memory();

/// Throws Error if `bytes` are more than the installed memory.
void check_fits_memory(double bytes, const Shape& shape);

/// Throws Error if a file is smaller than the `least_bytes` that its pixels take at best.
void check_fits_file(double least_bytes, std::uint64_t file_size, const Shape& shape);

/// An image of a size that a file's header claims. Throws Error if it is empty or too large.
Image allocate_claimed(PixelType type, const Shape& shape, int channels);

}  // namespace isopleth
