#include "io/even_slices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "image/affine.hpp"
#include "image/copy.hpp"
#include "image/view_source.hpp"
#include "io/grid.hpp"
#include "io/limits.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

struct EvenGrid {
  Shape shape;
  Geometry geometry;
  /// In the unit of the slice positions.
  double step = 1;
  /// The pixels by which a tilt moves a slice along x and y, for each unit of its position.
  std::array<double, 2> drift{};
  /// Where the first slice starts.
  std::array<std::int64_t, 2> margin{};

  Box place(std::int64_t frame, std::int64_t z, double position, const Shape& slice) const {
    return {frame,
            z,
            margin[1] + std::llround(position * drift[1]),
            margin[0] + std::llround(position * drift[0]),
            1,
            slice.height,
            slice.width};
  }
};

void set_even_grid_upright(EvenGrid& grid, double last_position) {
  Affine& affine = *grid.geometry.affine;
  const std::array lengths{&grid.shape.width, &grid.shape.height};
  for (int axis = 0; axis < 2; ++axis) {
    const Vector3 pixel = affine_column(affine, axis);
    grid.drift[axis] = dot(affine_column(affine, 2), pixel) / dot(pixel, pixel);
    const std::int64_t total = std::llround(last_position * grid.drift[axis]);
    grid.margin[axis] = std::max<std::int64_t>(-total, 0);
    *lengths[axis] += std::abs(total);
    for (auto& row : affine) {
      row[2] -= grid.drift[axis] * row[axis];
      row[3] -= grid.margin[axis] * row[axis];
    }
  }
  for (auto& row : affine) row[2] *= grid.step;
}

EvenGrid even_grid(const Shape& shape, const Geometry& uneven) {
  const std::vector<double>& positions = uneven.slice_positions;
  if (std::ssize(positions) != shape.depth || positions.size() < 2 || positions[0] != 0 ||
      std::ranges::adjacent_find(positions, std::not_fn(std::less())) != positions.end()) {
    throw Error(
        fmt::format("its {} slices need as many positions, which rise from 0", shape.depth));
  }
  // Two slices that almost coincide must not blow up the file.
  constexpr double most_growth = 16;
  constexpr double rounding = 1e-3;
  double closest = positions.back();
  for (std::size_t i = 1; i < positions.size(); ++i) {
    closest = std::min(closest, positions[i] - positions[i - 1]);
  }
  const double steps =
      std::min(std::ceil(positions.back() / closest - rounding), most_growth * positions.size());
  EvenGrid grid{shape, uneven, positions.back() / steps};
  grid.shape.depth = static_cast<std::int64_t>(steps) + 1;
  Geometry& geometry = grid.geometry;
  geometry.slice_positions.clear();
  if (geometry.affine) set_even_grid_upright(grid, positions.back());
  if (geometry.spacing) {
    double& z = (*geometry.spacing)[0];
    z = geometry.affine ? norm(affine_column(*geometry.affine, 2)) : z * grid.step;
  }
  return grid;
}

// Zeros that are left out, for planes to be pasted on.
Image blank_like(const ImageView& image, const Shape& shape, const Geometry& geometry) {
  Image blank = allocate_claimed(image.type, shape, image.channels);
  std::ranges::fill(blank.bytes(), std::byte{0});
  std::ranges::fill(blank.ensure_mask(), 0);
  blank.nodata = image.nodata;
  blank.geometry = geometry;
  return blank;
}

void paste_plane(const ImageView& plane, const Box& place, Image& image) {
  static constexpr std::uint8_t counted = 1;
  const ImageView to = crop(image.view(), place);
  copy_pixels(plane.data, plane.strides, const_cast<void*>(to.data), to.strides, plane.shape,
              plane.channels, size_of(plane.type));
  const MaskView mask = plane.mask.data != nullptr ? plane.mask : MaskView{&counted};
  copy_pixels(mask.data, mask.strides, const_cast<std::uint8_t*>(to.mask.data), to.mask.strides,
              plane.shape, 1, 1);
}

}  // namespace

Image on_even_slices(const ImageView& image, const Geometry& geometry) {
  const std::vector<double>& positions = geometry.slice_positions;
  const Shape& shape = image.shape;
  const EvenGrid grid = even_grid(shape, geometry);
  Image even = blank_like(image, grid.shape, grid.geometry);
  for (std::int64_t z = 0, slice = 0; z < grid.shape.depth; ++z) {
    while (slice + 1 < shape.depth && positions[slice] + positions[slice + 1] < 2 * grid.step * z)
      ++slice;
    for (std::int64_t frame = 0; frame < shape.frames; ++frame) {
      paste_plane(crop(image, {frame, slice, 0, 0, 1, shape.height, shape.width}),
                  grid.place(frame, z, positions[slice], shape), even);
    }
  }
  return even;
}

Image back_on_uneven_slices(const Image& uneven, Image other) {
  Shape shape = uneven.shape();
  shape.frames = other.shape().frames;
  const EvenGrid grid = even_grid(shape, uneven.geometry);
  if (!other.geometry.affine || other.shape() != grid.shape ||
      !placement_difference(grid.shape, grid.geometry, other.geometry).empty()) {
    return other;
  }
  Image back = blank_like(other.view(), shape, uneven.geometry);
  for (std::int64_t z = 0; z < shape.depth; ++z) {
    const double position = uneven.geometry.slice_positions[z];
    for (std::int64_t frame = 0; frame < shape.frames; ++frame) {
      paste_plane(crop(other.view(),
                       grid.place(frame, std::llround(position / grid.step), position, shape)),
                  {frame, z, 0, 0, 1, shape.height, shape.width}, back);
    }
  }
  return back;
}

}  // namespace isopleth
