#include "io/grid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "image/affine.hpp"
#include "image/copy.hpp"
#include "image/describe.hpp"
#include "image/view_source.hpp"
#include "io/georeference.hpp"
#include "io/limits.hpp"
#include "io/nested_grids.hpp"
#include "io/resolution.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

double slice_position(const Geometry& geometry, std::int64_t z) {
  return z < std::ssize(geometry.slice_positions) ? geometry.slice_positions[z] : z;
}

std::optional<Affine> comparable_affine(const Geometry& geometry) {
  if (geometry.georeference) return map_affine(*geometry.georeference);
  if (!geometry.affine) return std::nullopt;
  const double scale = millimeters_per_unit(geometry).value_or(1);
  return scale_world(*geometry.affine, {scale, scale, scale});
}

// In pixels of the first: the shorter side of one.
double largest_displacement(const Shape& shape, const Geometry& a, const Geometry& b) {
  const std::optional<Affine> first = comparable_affine(a);
  const std::optional<Affine> second = comparable_affine(b);
  if (!first || !second) return 0;
  double largest = 0;
  for (std::int64_t z = 0; z < shape.depth; ++z) {
    for (const double y : {0.0, shape.height - 1.0}) {
      for (const double x : {0.0, shape.width - 1.0}) {
        largest = std::max(largest, norm(world_point(*first, x, y, slice_position(a, z)) -
                                         world_point(*second, x, y, slice_position(b, z))));
      }
    }
  }
  return largest / std::min(norm(affine_column(*first, 0)), norm(affine_column(*first, 1)));
}

// Well above what single precision and decimal texts lose.
constexpr double grid_tolerance = 0.1;

std::string coordinate_system_difference(const Geometry& a, const Geometry& b) {
  if (!a.georeference || !b.georeference) return {};
  const std::optional<int> first = epsg_code(*a.georeference);
  const std::optional<int> second = epsg_code(*b.georeference);
  if (!first || !second || first == second) return {};
  return fmt::format("their coordinate systems are EPSG:{} and EPSG:{}", *first, *second);
}

// The view of `other`, flipped and transposed, whose pixels are those of the grid, if there is one.
std::optional<ImageView> turned_onto(const Shape& shape, const Geometry& geometry,
                                     const ImageView& other, const Geometry& other_geometry) {
  const std::optional<Affine> wanted = comparable_affine(geometry);
  const std::optional<Affine> stored = comparable_affine(other_geometry);
  if (!wanted || !stored || !other_geometry.slice_positions.empty() ||
      geometry.georeference.has_value() != other_geometry.georeference.has_value() ||
      !coordinate_system_difference(geometry, other_geometry).empty()) {
    return std::nullopt;
  }
  constexpr std::array lengths{&Shape::width, &Shape::height, &Shape::depth};
  constexpr std::array steps{&Strides::x, &Strides::y, &Strides::z};
  std::array from{0, 1, 2};
  do {
    ImageView view = other;
    Affine turned = *stored;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t length = view.shape.*lengths[axis] = other.shape.*lengths[from[axis]];
      const Vector3 step = affine_column(*stored, from[axis]);
      const int sign = dot(step, affine_column(*wanted, axis)) < 0 ? -1 : 1;
      const std::int64_t first = sign < 0 ? length - 1 : 0;
      const std::ptrdiff_t stride = other.strides.*steps[from[axis]];
      const std::ptrdiff_t mask_stride = other.mask.strides.*steps[from[axis]];
      view.data = static_cast<const std::byte*>(view.data) + first * stride;
      if (view.mask.data != nullptr) view.mask.data += first * mask_stride;
      view.strides.*steps[axis] = sign * stride;
      view.mask.strides.*steps[axis] = sign * mask_stride;
      for (int i = 0; i < 3; ++i) {
        turned[i][axis] = sign * step[i];
        turned[i][3] += first * step[i];
      }
    }
    if (view.shape == Shape{other.shape.frames, shape.depth, shape.height, shape.width} &&
        largest_displacement(shape, geometry, {.affine = turned}) <= grid_tolerance) {
      return view;
    }
  } while (std::ranges::next_permutation(from).found);
  return std::nullopt;
}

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

// The inverse of `on_even_slices`.
Image back_on_uneven_slices(const EvenGrid& grid, const ImageView& even, const Shape& shape,
                            const Geometry& uneven) {
  Image back = blank_like(even, shape, uneven);
  for (std::int64_t z = 0; z < shape.depth; ++z) {
    const double position = uneven.slice_positions[z];
    for (std::int64_t frame = 0; frame < shape.frames; ++frame) {
      paste_plane(
          crop(even, grid.place(frame, std::llround(position / grid.step), position, shape)),
          {frame, z, 0, 0, 1, shape.height, shape.width}, back);
    }
  }
  return back;
}

}  // namespace

std::string placement_difference(const Shape& shape, const Geometry& a, const Geometry& b) {
  if (a.georeference.has_value() != b.georeference.has_value()) return {};
  if (std::string systems = coordinate_system_difference(a, b); !systems.empty()) return systems;
  const double distance = largest_displacement(shape, a, b);
  if (distance <= grid_tolerance) return {};
  return fmt::format("they lie up to {:.1f} pixels apart", distance);
}

std::optional<Image> reoriented(const ImageView& other, const Geometry& other_geometry, Shape shape,
                                const Geometry& geometry) {
  shape.frames = other.shape.frames;
  if (other.shape == shape && placement_difference(shape, geometry, other_geometry).empty())
    return std::nullopt;
  if (const std::optional<ImageView> view = turned_onto(shape, geometry, other, other_geometry)) {
    Image copy = copy_image(*view);
    copy.geometry = geometry;
    return copy;
  }
  if (geometry.slice_positions.size() < 2) return std::nullopt;
  const EvenGrid grid = even_grid(shape, geometry);
  const std::optional<ImageView> even =
      turned_onto(grid.shape, grid.geometry, other, other_geometry);
  if (!even) return std::nullopt;
  return back_on_uneven_slices(grid, *even, shape, geometry);
}

Image oriented_like(const Image& image, const Image& other) {
  Image result =
      reoriented(other.view(), other.geometry, image.shape(), image.geometry).value_or(other);
  result.channel_names = other.channel_names;
  return result;
}

void check_same_grid(const Shape& shape, const Geometry& geometry, const Shape& other_shape,
                     const Geometry& other_geometry, std::string_view other_name) {
  Shape covered = other_shape;
  if (covered.frames == 1) covered.frames = shape.frames;
  if (covered != shape) {
    throw Error(fmt::format("its shape is {}, but that of {} is {}", describe(shape), other_name,
                            describe(other_shape)));
  }
  const std::string difference = placement_difference(covered, geometry, other_geometry);
  if (!difference.empty()) {
    throw Error(fmt::format("{} is on another grid: {}; resample one to the grid of the other",
                            other_name, difference));
  }
}

Image on_grid_of(const Image& image, const Image& other, std::string_view other_name) {
  Image result = on_nested_grid(other, {image.shape(), image.geometry}, enlarging)
                     .value_or(oriented_like(image, other));
  check_same_grid(image.shape(), image.geometry, result.shape(), result.geometry, other_name);
  return result;
}

void check_page(std::int64_t page, std::int64_t pages) {
  if (page >= 0 && page < pages) return;
  throw Error(fmt::format(
      "there is no page {}: {}", page,
      pages == 1 ? "its only page is 0" : fmt::format("its pages are 0 to {}", pages - 1)));
}

Image page_of(const Image& image, std::int64_t page) {
  const auto [frames, depth, height, width] = image.shape();
  check_page(page, frames * depth);
  if (frames * depth == 1) return image;
  Image plane =
      copy_image(crop(image.view(), {page / depth, page % depth, 0, 0, 1, height, width}));
  Geometry& geometry = plane.geometry = image.geometry;
  if (geometry.affine) {
    for (auto& row : *geometry.affine) row[3] += row[2] * slice_position(geometry, page % depth);
  }
  if (geometry.spacing) (*geometry.spacing)[0] = 1;
  geometry.slice_positions.clear();
  geometry.frame_interval.reset();
  return plane;
}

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

}  // namespace isopleth
