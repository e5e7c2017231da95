#pragma once

#include <vector>

#include "estimate/lattice.hpp"
#include "estimate/noise.hpp"
#include "grid/grid.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

/// The pixels that share a side or an edge with a pixel: 8 in 2-D, 18 in 3-D, less those that
/// `spacing` puts too far away to matter. With a `lag` above 1, they are that many pixels away.
struct Stencil {
  std::vector<Position> offsets;
  /// 1 for the nearest ones, and falling with the squared distance.
  std::vector<float> weights;

  Stencil(const Shape& shape, const PerAxis& spacing, std::int64_t lag);
  /// How far this many passes over the stencil reach.
  Position reach(std::int64_t passes) const;
};

inline bool lies_in(const Shape& shape, std::int64_t z, std::int64_t y, std::int64_t x) {
  return z >= 0 && z < shape.depth && y >= 0 && y < shape.height && x >= 0 && x < shape.width;
}

/// `layout` with tiles that are large beside a border of this size, as far as memory allows.
Layout in_blocks(Layout layout, const Position& border);

/// A pixel's weight in its own mean, beside its nearest neighbors' 1.
inline constexpr float own_pixel_weight = 2;

/// A plane of floats for each channel of a tile, one after another.
struct FloatTile {
  Shape shape;
  std::size_t channels = 1;
  const float* values = nullptr;
  /// Null if all count.
  const std::uint8_t* valid = nullptr;
  /// Other planes, in which edges show better, or the same.
  const float* guide = nullptr;
  /// For each channel, 1 over the difference at which a neighbor stops counting.
  std::vector<float> value_scales;
  std::vector<float> guide_scales;
};

/// A step of a joint bilateral filter, for the pixels in `part`. With v and g a neighbor's scaled
/// squared distances in values and guide, cut at 1, its weight falls by (1-v) (1-g)².
void average_alike(const FloatTile& tile, const Stencil& stencil, const Box& part, float* means);

/// Evens out the differences that each frame's noise explains, and keeps larger ones.
SourcePtr denoise(const SourcePtr& image, std::vector<Noise> noise, const PerAxis& spacing,
                  PixelType type);
Position denoising_border(const Noise& noise, const Shape& shape, const PerAxis& spacing);

/// The labels of prepared `values`, in which pixels whose values leave doubt follow their
/// neighbors. `border` is how far that and the filters before it reach.
SourcePtr regularized_labels(const SourcePtr& values, const Model& model, std::vector<Noise> noise,
                             const Position& border, const PerAxis& spacing);
Position regularizing_border(const Noise& noise, const Shape& shape, const PerAxis& spacing);

/// A node, and the pixels one, two and eight steps away in four directions.
std::vector<Position> speckle_offsets();
/// The radius that a sample of prepared values with those offsets calls for.
int vote_radius(const LatticeSample& sample, const Model& model);

}  // namespace isopleth
