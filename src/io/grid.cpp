#include "io/grid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "image/affine.hpp"
#include "image/copy.hpp"
#include "image/describe.hpp"
#include "io/georeference.hpp"
#include "io/limits.hpp"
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

Image pick_slices(const ImageView& image, const std::vector<std::int64_t>& slices) {
  Shape shape = image.shape;
  shape.depth = std::ssize(slices);
  Image picked = allocate_claimed(image.type, shape, image.channels);
  picked.nodata = image.nodata;
  const Strides strides = picked.view().strides;
  const Strides mask_strides = Strides::dense(shape, 1, 1);
  const Shape slice{shape.frames, 1, shape.height, shape.width};
  for (std::int64_t z = 0; z < shape.depth; ++z) {
    copy_pixels(static_cast<const std::byte*>(image.data) + slices[z] * image.strides.z,
                image.strides, &picked.bytes()[z * strides.z], strides, slice, image.channels,
                size_of(image.type));
    if (image.mask.data == nullptr) continue;
    copy_pixels(image.mask.data + slices[z] * image.mask.strides.z, image.mask.strides,
                &picked.ensure_mask()[z * mask_strides.z], mask_strides, slice, 1, 1);
  }
  return picked;
}

struct EvenGrid {
  std::int64_t depth;
  /// In the unit of the slice positions.
  double step;
  Geometry geometry;
};

EvenGrid even_grid(const Geometry& uneven) {
  // Two slices that almost coincide must not blow up the file.
  constexpr double most_growth = 16;
  constexpr double rounding = 1e-3;
  const std::vector<double>& positions = uneven.slice_positions;
  double closest = positions.back();
  for (std::size_t i = 1; i < positions.size(); ++i) {
    closest = std::min(closest, positions[i] - positions[i - 1]);
  }
  const double steps =
      std::min(std::ceil(positions.back() / closest - rounding), most_growth * positions.size());
  EvenGrid grid{static_cast<std::int64_t>(steps) + 1, positions.back() / steps, uneven};
  grid.geometry.slice_positions.clear();
  if (grid.geometry.spacing) (*grid.geometry.spacing)[0] *= grid.step;
  if (grid.geometry.affine) {
    for (auto& row : *grid.geometry.affine) row[2] *= grid.step;
  }
  return grid;
}

Image back_on_uneven_slices(const Geometry& uneven, Image other) {
  const EvenGrid grid = even_grid(uneven);
  if (!other.geometry.affine || other.shape().depth != grid.depth ||
      !placement_difference(other.shape(), grid.geometry, other.geometry).empty()) {
    return other;
  }
  std::vector<std::int64_t> nearest(uneven.slice_positions.size());
  std::ranges::transform(uneven.slice_positions, nearest.begin(),
                         [&](double position) { return std::llround(position / grid.step); });
  Image picked = pick_slices(other.view(), nearest);
  picked.geometry = uneven;
  return picked;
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

Image on_grid_of(const Image& image, Image other, std::string_view other_name) {
  if (image.geometry.slice_positions.size() > 1) {
    other = back_on_uneven_slices(image.geometry, std::move(other));
  }
  Shape covered = other.shape();
  if (covered.frames == 1) covered.frames = image.shape().frames;
  if (covered != image.shape()) {
    throw Error(fmt::format("its shape is {}, but that of {} is {}", describe(image.shape()),
                            other_name, describe(other.shape())));
  }
  const std::string difference = placement_difference(covered, image.geometry, other.geometry);
  if (!difference.empty()) {
    throw Error(fmt::format("{} is on another grid: {}; resample one to the grid of the other",
                            other_name, difference));
  }
  return other;
}

Image on_even_slices(const ImageView& image, const Geometry& geometry) {
  const std::vector<double>& positions = geometry.slice_positions;
  if (std::ssize(positions) != image.shape.depth || positions.size() < 2 || positions[0] != 0 ||
      std::ranges::adjacent_find(positions, std::not_fn(std::less())) != positions.end()) {
    throw Error(
        fmt::format("its {} slices need as many positions, which rise from 0", image.shape.depth));
  }
  const EvenGrid grid = even_grid(geometry);
  std::vector<std::int64_t> nearest(grid.depth);
  std::size_t slice = 0;
  for (std::int64_t z = 0; z < grid.depth; ++z) {
    while (slice + 1 < positions.size() &&
           positions[slice] + positions[slice + 1] < 2 * grid.step * z) {
      ++slice;
    }
    nearest[z] = slice;
  }
  Image even = pick_slices(image, nearest);
  even.geometry = grid.geometry;
  return even;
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
  ImageView pages = image.view();
  pages.shape = {1, frames * depth, height, width};
  Image plane = pick_slices(pages, {page});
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
