#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "image/tile.hpp"

namespace isopleth {

/// A row of numbers for each of a bounded, evenly spread set of pixels.
///
/// Every position has a fixed pseudo-random rank, and the sample at level L holds the share 2^-L
/// with the lowest ranks. So the sample does not depend on tiles, and two samples merge.
/// A rank is a sum of shares for the slice, the row and the column, each counted from the nearer
/// edge, so flipping an axis or swapping x and y leaves the same pixels in the sample.
struct PixelSample {
  std::size_t row_size = 0;
  std::size_t capacity = 0;
  int level = 0;
  std::vector<std::uint32_t> ranks;
  std::vector<double> rows;
  /// The ranks follow from the rows' values too; see `scatter_ranks`.
  bool scattered = false;

  std::size_t size() const { return ranks.size(); }
  std::span<const double> operator[](std::size_t index) const {
    return {rows.data() + index * row_size, row_size};
  }
};

/// The level at which about `capacity` of `pixels` are taken, or fewer.
int sample_level(std::int64_t pixels, std::size_t capacity);

struct SampledPixel {
  std::int64_t z;
  std::int64_t y;
  std::int64_t x;
  /// Its place in the tile.
  std::size_t index;
};

/// Adds the ranks of the valid pixels of `box` that the sample takes, and room for their rows.
/// `tile` covers `box`. The caller fills the new rows, the last ones, in the order returned.
std::vector<SampledPixel> pick_pixels(PixelSample& sample, const Box& box, const Tile& tile,
                                      const Shape& image);

/// Draws new ranks from the old ones, the rows and `salt`. Merging does so before it thins, or a
/// thousand images from one camera would all keep the same few positions.
void scatter_ranks(PixelSample& sample, std::uint64_t salt);

/// The same number for samples with the same rows, in any order.
std::uint64_t fingerprint(const PixelSample& sample);

void merge(PixelSample& sample, PixelSample other);

/// A finished sample's rows by rank: a fixed order, in which every prefix is an even sample too.
class RankedSample {
 public:
  explicit RankedSample(PixelSample sample = {});

  std::size_t size() const { return order_.size(); }
  std::span<const double> operator[](std::size_t index) const { return sample_[order_[index]]; }

 private:
  PixelSample sample_;
  /// Moving the rows would cost more than all the look-ups.
  std::vector<std::uint32_t> order_;
};

}  // namespace isopleth
