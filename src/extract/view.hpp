#pragma once

// A box of an image or a volume at the size at which it is analyzed, and the way back.

#include "extract/tuning.hpp"
#include "grid/rays.hpp"
#include "regions/working_image.hpp"

namespace isopleth::cutout {

/// Whole numbers along (z, y, x).
using Index = std::array<std::int64_t, 3>;

inline Index sides_of(const Shape& shape) {
  return {shape.depth, shape.height, shape.width};
}
inline Index corner_of(const Box& box) {
  return {box.z, box.y, box.x};
}
inline Index end_of(const Box& box) {
  return {box.z + box.depth, box.y + box.height, box.x + box.width};
}
inline bool holds(const Box& box, const Index& at) {
  return at[0] >= box.z && at[0] < box.z + box.depth && at[1] >= box.y &&
         at[1] < box.y + box.height && at[2] >= box.x && at[2] < box.x + box.width;
}
/// The pixels from `first` up to `end`.
Box box_between(const Index& first, const Index& end);
/// What the image has of a box. A side may be 0.
Box clipped(const Box& box, const Shape& image);
/// The smallest box that holds both.
Box joined(const Box& a, const Box& b);
/// The box with `share` of its sides added at each end.
Box widened(const Box& box, double share);

/// Calls `visit(i, at)` for the pixels of a box in reading order; `i` counts them.
template <class Visit>
void for_pixels(const Box& box, Visit visit) {
  std::size_t i = 0;
  for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
    for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
      for (std::int64_t x = box.x; x < box.x + box.width; ++x) visit(i++, Index{z, y, x});
    }
  }
}

/// Calls `visit(at)` for the pixels of a box that are left out.
template <class Visit>
void for_left_out(const ImageView& image, const Box& box, Visit visit) {
  const ViewSource source(image);
  Scratch scratch;
  for_pixels({0, box.z, box.y, box.x, box.depth, box.height, 1}, [&](std::size_t, const Index& at) {
    scratch.reset();
    const Tile row = source.read({0, at[0], at[1], box.x, 1, 1, box.width}, scratch);
    for (std::int64_t x = 0; row.valid != nullptr && x < box.width; ++x) {
      if (row.valid[x] == 0) visit(Index{at[0], at[1], box.x + x});
    }
  });
}

/// A mask of a box of the image.
struct Patch {
  Box box;
  Mask mask;

  std::size_t index(const Index& at) const { return box.index(at[0], at[1], at[2]); }
  bool has(const Index& at) const { return holds(box, at) && mask[index(at)] != 0; }
  /// The same pixels in a box that holds this one.
  Patch within(const Box& outer) const;
};

/// The sides of a pixel over its width, so that the unit changes no result.
PerAxis proportions_of(const Shape& shape, const Geometry& geometry);

/// An image of one frame, the size of its pixels, and the numbers with which it is analyzed.
struct Scan {
  ImageView image;
  PerAxis spacing = unit_spacing;
  Tuning tuning;

  bool is_volume() const { return image.shape.depth > 1; }
  /// The pixels within this length of one, along each axis. It may reach past the image.
  Box cube(const Index& center, double reach) const;
  /// Of the disc or ball with so many pixels.
  double radius_of(double pixels) const;
};

/// A box and a margin around it, in cells that are as long as they are wide where the box allows.
/// The scan must outlive it.
struct View {
  /// `frame` may reach past the image: then the object is taken to do so too.
  View(const Scan& scan, const Box& frame, double margin, const Detail& detail, int threads);

  const Shape& shape() const { return working.shape(); }
  bool is_volume() const { return shape().depth > 1; }
  /// Half the side of a square or cube as large as the box, in cells.
  float radius() const;
  /// Where the center of one of the image's pixels lies, in cells from the window's corner.
  Point place_of(const Index& pixel) const;
  /// The cell that holds it, or the nearest one.
  std::size_t cell_of(const Index& pixel) const;

  const Tuning& tuning;
  /// What the image has of the frame.
  Box box;
  /// The box with its margin.
  Box window;
  merging::WorkingImage working;
  /// Cells for each pixel, along (z, y, x).
  PerAxis zoom{};
  /// The frame's center and half its sides, in cells.
  Point center;
  Point reach;
  /// The cells in the box that count.
  Mask inside;
  /// The squared distance from the box's center: 1 in the middle of a side, or less toward a side
  /// at which the image's edge may have cut the object off.
  Grid<float> remoteness;
};

/// Chosen cells as a mask of the box's pixels. Near its outline, each pixel goes to the side whose
/// local color it has, as far as the two colors differ beyond the noise.
Mask draw(const View& view, const Mask& cells, int threads);

}  // namespace isopleth::cutout
