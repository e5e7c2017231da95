#include "io/limits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "isopleth/error.hpp"

namespace isopleth {
namespace {

std::string claimed_pixels_text(const Shape& shape) {
  const double planes = static_cast<double>(shape.frames) * shape.depth;
  return fmt::format("{} x {}{} pixels", shape.width, shape.height,
                     planes > 1 ? fmt::format(" x {}", planes) : "");
}

}  // namespace

void check_fits_memory(double bytes, const Shape& shape) {
  if (!fits_memory(bytes)) check_fits_memory(bytes, claimed_pixels_text(shape));
}

void check_pixel_count(const Shape& shape) {
  constexpr double most_pixels = 1e12;
  if (static_cast<double>(shape.frames) * shape.depth * shape.height * shape.width > most_pixels) {
    throw Error(
        fmt::format("the header claims {}; at most 10^12 can be read", claimed_pixels_text(shape)));
  }
}

void check_plane_count(double planes) {
  constexpr double most_planes = 1e6;
  if (planes > most_planes) {
    throw Error(fmt::format("it has {} pages or frames; at most 1,000,000 can be read", planes));
  }
}

void check_fits_file(double least_bytes, std::uint64_t file_size, const Shape& shape) {
  if (least_bytes <= static_cast<double>(file_size)) return;
  throw Error(fmt::format(
      "the file is truncated or corrupt: its {} need at least {}, and it has {}",
      claimed_pixels_text(shape), byte_count_text(least_bytes), byte_count_text(file_size)));
}

Image allocate_claimed(PixelType type, const Shape& shape, std::int64_t channels) {
  if (std::min({shape.frames, shape.depth, shape.height, shape.width}) < 1) {
    throw Error("the header claims " + claimed_pixels_text(shape));
  }
  if (channels < 1 || channels > max_channels) {
    throw Error(fmt::format("it has {} channels; 1 to {} can be read", channels, max_channels));
  }
  // With a byte for each pixel's label, without which there is no use in decoding it.
  const double row = static_cast<double>(shape.width) * (channels * size_of(type) + 1);
  check_fits_memory(row * shape.height * shape.depth * shape.frames, shape);
  return {type, shape, static_cast<int>(channels)};
}

}  // namespace isopleth
