#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "grid/grid.hpp"
#include "image/driver.hpp"
#include "image/tile.hpp"

namespace isopleth {

/// A pixel's (z, y, x), or a step from one pixel to another.
using Position = std::array<std::int64_t, 3>;

/// Nodes that are spread evenly over one frame, and the pixels to read around each.
///
/// The nodes depend only on the frame's shape, and a flipped or transposed frame has them on the
/// same pixels. So a sample does not depend on tiles, and the samples of an image's parts merge.
struct Lattice {
  std::int64_t frame = 0;
  /// The most nodes.
  std::int64_t nodes = 0;
  /// The first is the node itself. Positive steps lead toward the middle of the frame.
  std::vector<Position> offsets;
  /// A value for each channel. Pixels with these values are left out.
  std::vector<double> padding;
};

/// The pixels around those nodes that count, in any order.
struct LatticeSample {
  std::size_t channels = 1;
  std::size_t offsets = 1;
  std::vector<Position> nodes;
  /// By node, offset and channel. NaN where a pixel is left out or beyond the frame.
  std::vector<double> values;

  std::size_t size() const { return nodes.size(); }
  std::span<const double> at(std::size_t node, std::size_t offset = 0) const {
    return {values.data() + (node * offsets + offset) * channels, channels};
  }
};

/// The share of one region in the sample of an image.
LatticeSample sample_lattice(const TileSource& image, const Region& region, const Lattice& lattice,
                             const Execution& execution);

void merge(LatticeSample& sample, const LatticeSample& other);

/// Makes the sample what it would be had its lattice had this padding.
void leave_out(LatticeSample& sample, std::span<const double> padding);

/// Nearly the lowest value of the nodes in one channel, and how far above it the others go.
struct Spread {
  double low = 0;
  double width = 0;
};
std::vector<Spread> spreads_of(const LatticeSample& sample);

/// For a grid in memory: the indices of about `count` nodes inside the mask, however small that is.
std::vector<std::size_t> lattice_pixels(const Shape& shape, const Mask& mask, std::int64_t count);
std::vector<float> lattice_values(const Grid<float>& grid, const Mask& mask, std::int64_t count);

/// How far the longest of the steps goes along each axis.
Position reach_of(std::span<const Position> offsets);
/// With `border` more pixels on each side, as far as the image reaches.
Box grown(const Box& box, const Position& border, const Shape& image);

}  // namespace isopleth
