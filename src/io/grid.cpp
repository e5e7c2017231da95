#include "io/grid.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "image/affine.hpp"
#include "image/copy.hpp"
#include "image/describe.hpp"
#include "image/view_source.hpp"
#include "io/even_slices.hpp"
#include "io/georeference.hpp"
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

}  // namespace

std::string placement_difference(const Shape& shape, const Geometry& a, const Geometry& b) {
  // Well above what single precision and decimal texts lose.
  constexpr double tolerance = 0.1;
  if (a.georeference.has_value() != b.georeference.has_value()) return {};
  if (a.georeference && b.georeference) {
    const std::optional<int> first = epsg_code(*a.georeference);
    const std::optional<int> second = epsg_code(*b.georeference);
    if (first && second && first != second) {
      return fmt::format("their coordinate systems are EPSG:{} and EPSG:{}", *first, *second);
    }
  }
  const double distance = largest_displacement(shape, a, b);
  return distance <= tolerance ? "" : fmt::format("they lie up to {:.1f} pixels apart", distance);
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

Image on_grid_of(const Image& image, Image other, std::string_view other_name) {
  if (image.geometry.slice_positions.size() > 1) {
    other = back_on_uneven_slices(image, std::move(other));
  }
  check_same_grid(image.shape(), image.geometry, other.shape(), other.geometry, other_name);
  return other;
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

}  // namespace isopleth
