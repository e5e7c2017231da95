#include "report/thumbnail.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>
#include "grid/resample.hpp"

namespace isopleth {

Shape thumbnail_shape(const Shape& shape, double pixels) {
  constexpr double longest_side = 4096;
  const double scale = std::min({1.0, std::sqrt(pixels / static_cast<double>(shape.pixels())),
                                 longest_side / std::max(shape.height, shape.width)});
  return scaled_shape(shape, scale);
}

Image pick_thumbnail(const Image& image, const Shape& shape) {
  const Shape& from = image.shape();
  Image small(image.type(), shape, image.channels());
  small.nodata = image.nodata;
  const std::size_t size = size_of(image.type()) * image.channels();
  const std::byte* pixels = image.bytes().data();
  std::byte* out = small.bytes().data();
  const std::span<const std::uint8_t> mask = image.mask();
  std::uint8_t* small_mask = mask.empty() ? nullptr : small.ensure_mask().data();
  for (std::int64_t y = 0; y < shape.height; ++y) {
    const std::int64_t row = (2 * y + 1) * from.height / (2 * shape.height);
    for (std::int64_t x = 0; x < shape.width; ++x, out += size) {
      const std::size_t place = row * from.width + (2 * x + 1) * from.width / (2 * shape.width);
      std::memcpy(out, pixels + place * size, size);
      if (small_mask != nullptr) *small_mask++ = mask[place];
    }
  }
  return small;
}

Image average_thumbnail(const Image& picture, const Shape& shape) {
  const Shape& from = picture.shape();
  const int channels = picture.channels();
  Image small(PixelType::uint8, shape, channels);
  std::uint8_t* out = small.values<std::uint8_t>().data();
  const std::uint8_t* in = picture.values<std::uint8_t>().data();
  std::vector<std::uint32_t> sums(from.width * channels);
  for (std::int64_t y = 0; y < shape.height; ++y) {
    const std::int64_t rows = (y + 1) * from.height / shape.height - y * from.height / shape.height;
    std::ranges::fill(sums, 0);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::uint32_t& sum : sums) sum += *in++;
    }
    for (std::int64_t x = 0; x < shape.width; ++x) {
      const std::int64_t first = x * from.width / shape.width;
      const std::int64_t last = (x + 1) * from.width / shape.width;
      const std::int64_t count = rows * (last - first);
      for (int c = 0; c < channels; ++c) {
        std::int64_t sum = count / 2;
        for (std::int64_t i = first; i < last; ++i) sum += sums[i * channels + c];
        *out++ = sum / count;
      }
    }
  }
  return small;
}

}  // namespace isopleth
