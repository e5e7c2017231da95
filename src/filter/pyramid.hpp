#pragma once

// Burt and Adelson's pyramid (1983), and the filters that stand on it.
//
// A level's samples lie on multiples of its step, counted from the image's corner. So a pixel gets
// the same bits from every box that holds it with the border.

#include <cstdint>
#include <optional>
#include <vector>

#include "image/tile.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

inline constexpr int coarsest_level = 4;

/// A plane with a sample at every 2^level-th pixel. Beyond its edge, the outermost ones repeat.
struct PyramidLevel {
  float* values = nullptr;
  std::int64_t height = 0;
  std::int64_t width = 0;
  int level = 0;

  std::size_t size() const { return height * width; }
  float* row(std::int64_t y) const { return values + y * width; }
  /// At a pixel, interpolated linearly.
  float at(std::int64_t y, std::int64_t x) const;
  /// One like it, not initialized.
  PyramidLevel blank(Scratch& scratch) const {
    return {scratch.take<float>(size()), height, width, level};
  }
};

/// [1 4 6 4 1] / 16 along both axes; `halved` keeps every second sample of that.
PyramidLevel blurred(const PyramidLevel& plane, Scratch& scratch);
PyramidLevel halved(const PyramidLevel& plane, Scratch& scratch);
/// Halved down to that level, and blurred.
PyramidLevel pooled(PyramidLevel plane, int level, Scratch& scratch);

inline constexpr std::int64_t longest_upsampled_row = 1024;
/// `count` pixels from (y, x) on, interpolated linearly and multiplied by `gain`.
void upsample_row(const PyramidLevel& plane, std::int64_t y, std::int64_t x, std::int64_t count,
                  float gain, float* out);

/// One slice of `box` with `border` around it, and from a multiple of `step` on.
Box aligned_around(const Box& box, int border, int step, const Shape& image);

/// He, Sun and Tang's guided filter (2010) on each label's 0/1 plane. The greatest wins, after each
/// pixel has added its `margin` to its own. Labels run from 1 to k, and 0 stays. The guide has a
/// variance near 1, and starts on a multiple of the step.
void follow_edges(const PyramidLevel& guide, int k, const float* margins, std::uint16_t* labels,
                  Scratch& scratch);
inline constexpr int guided_step = 4;
inline constexpr int guided_border = 17;

/// The features around a box of one slice. They depend on no class, so they can be kept.
struct PyramidFeatures {
  /// What the planes cover. They are exact only within the box that was asked for.
  Box box;
  std::vector<PyramidLevel> planes;
  PyramidLevel gray;
  /// As in a tile of `box`.
  const std::uint8_t* valid = nullptr;

  /// In the image's coordinates.
  void read_row(std::size_t feature, std::int64_t y, std::int64_t x, std::int64_t count, float gain,
                float* out) const {
    upsample_row(planes[feature], y - box.y, x - box.x, count, gain, out);
  }
};

/// More channels than this are projected on as many axes.
inline constexpr int most_bands = 6;

inline std::size_t band_count(const Bands& bands) {
  return bands.axes.empty() ? bands.means.size() : bands.axes.size();
}
/// The first features are all the bands, at one scale after another.
inline constexpr int band_scales = 5;

/// How far around a box, in y and x, features read.
inline constexpr int feature_border = 104;

/// Each band at five scales, and the edges, ridges and roughness of their gray. Pixels that are
/// left out have no part in them.
PyramidFeatures local_features(const TileSource& image, const Bands& bands, const Box& box,
                               Scratch& scratch);
/// How much each of those counts, before anything is known of the classes.
std::vector<double> feature_priors(const Bands& bands);
std::vector<int> feature_levels(const Bands& bands);

/// Those features of one whole image, if they fit in so many bytes.
class KeptFeatures {
 public:
  explicit KeptFeatures(std::size_t limit) : limit_(limit) {}

  /// One pass, unless it holds the features of these bands already, or cannot.
  void fill(const TileSource& image, const Bands& bands, const Execution& execution);
  /// As `local_features`, which it calls if it does not hold them.
  PyramidFeatures around(const TileSource& image, const Bands& bands, const Box& box,
                         Scratch& scratch) const;

 private:
  std::pair<PyramidFeatures, std::uint8_t*> slice_of(const Box& box) const;

  std::size_t limit_;
  /// Set once the memory is filled.
  std::optional<Bands> bands_;
  Shape shape_;
  /// For each slice: planes like these, and a byte for each pixel that says whether it counts.
  std::shared_ptr<std::byte> memory_;
  std::vector<PyramidLevel> planes_;
  std::size_t slice_size_ = 0;
  bool leaves_out_ = false;
};

inline constexpr int texture_measures = 5;
/// Of z-scores, as float32: each channel's mean over some 40 pixels, and then how much the gray
/// varies there at three scales and along both axes. Each slice is on its own.
SourcePtr with_texture(const SourcePtr& input);

/// The layout with tiles that are large beside `feature_border`, and yet fit in memory.
Layout in_feature_tiles(Layout layout);

/// Calls `visit(slice, first pixel, scratch)` for each slice of a box, in the memory of one.
void for_each_slice(const Box& box, Scratch& scratch, auto visit) {
  if (box.depth == 1) return visit(box, std::size_t{0}, scratch);
  Scratch own;
  Box slice = box;
  for (slice.depth = 1; slice.z < box.z + box.depth; ++slice.z, own.reset())
    visit(slice, box.index(slice.z, box.y, box.x), own);
}

}  // namespace isopleth
