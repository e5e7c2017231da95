#include "isopleth/sizes.hpp"

#include <algorithm>

#include "image/affine.hpp"
#include "image/map.hpp"
#include "image/pixel_type.hpp"
#include "measure/ground_areas.hpp"
#include "measure/measure.hpp"

namespace isopleth {
namespace {

// The voxels of a tilted stack are smaller than the product of their edges.
double upright_share(const Geometry& geometry) {
  // The shear of a transform to a template is not that of the voxels.
  const auto& forms = geometry.nifti;
  if (!geometry.affine || (forms && forms->qform_code == 1 && forms->sform_code > 2)) return 1;
  double share = std::abs(determinant(*geometry.affine));
  for (int axis = 0; axis < 3; ++axis) share /= norm(affine_column(*geometry.affine, axis));
  constexpr double rounding = 1e-6;
  return share < 1 - rounding ? share : 1;
}

std::vector<double> sizes_by_slice(const Segmentation& result, const std::vector<double>& sizes) {
  const Shape& shape = result.labels.shape();
  const std::int64_t area = shape.height * shape.width;
  std::vector<double> sums(result.counts.size());
  for (std::int64_t plane = 0; plane < shape.frames * shape.depth; ++plane) {
    std::vector<std::int64_t> counts(sums.size() + 1);
    visit_type(result.labels.type(), [&]<class T>(T) {
      for (const T label : result.labels.values<T>().subspan(plane * area, area)) {
        ++counts.at(static_cast<std::size_t>(label));
      }
    });
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] += counts[i + 1] * sizes[plane % shape.depth];
  }
  return sums;
}

}  // namespace

// The largest image that is read has 2^40 pixels, and its sums have 63 bits.
GroundAreas::GroundAreas(GroundSizes ground, std::size_t classes)
    : ground_(std::move(ground)),
      quantum_(std::ranges::max(ground_.nodes, {}, &GroundSizes::Node::area).area / (1 << 23)),
      sums_(classes + 1) {}

void GroundAreas::add(const Tile& labels) {
  const Box& box = labels.box;
  std::vector<std::int64_t> sums(sums_.size());
  visit_type(labels.type, [&]<class T>(T) {
    const T* label = labels.values<T>();
    const auto add_stretch = [&](std::int64_t begin, std::int64_t end, double base, double slope) {
      base = base / quantum_ + 0.5;
      slope /= quantum_;
      for (std::int64_t x = begin; x < end; ++x)
        sums.at(static_cast<std::size_t>(*label++)) += static_cast<std::int64_t>(base + slope * x);
    };
    for (std::int64_t row = 0; row < box.depth * box.height; ++row)
      for_ground_stretches(ground_, box.y + row % box.height, box.x, box.x + box.width,
                           add_stretch);
  });
  const std::lock_guard lock(mutex_);
  std::ranges::transform(sums_, sums, sums_.begin(), std::plus());
}

ClassSizes GroundAreas::sizes(std::int64_t frames) const {
  ClassSizes sizes{{sums_.begin() + 1, sums_.end()}, "m^2"};
  for (double& value : sizes.values) value *= quantum_ / frames;
  return sizes;
}

std::vector<double> pixel_sizes(const Shape& shape, const Geometry& geometry) {
  const auto [z, y, x] = geometry.spacing.value_or(unit_spacing);
  std::vector<double> sizes(shape.depth,
                            x * y * (shape.depth > 1 ? z * upright_share(geometry) : 1));
  const std::vector<double>& positions = geometry.slice_positions;
  if (shape.depth == 1 || std::ssize(positions) != shape.depth) return sizes;
  // Each slice reaches halfway to its neighbors, and an outer one as far outward as inward.
  for (std::int64_t slice = 0; slice < shape.depth; ++slice) {
    const std::int64_t before = std::max<std::int64_t>(slice - 1, 0);
    const std::int64_t after = std::min(slice + 1, shape.depth - 1);
    sizes[slice] *= (positions[after] - positions[before]) / (after - before);
  }
  return sizes;
}

std::vector<std::string> size_notices(const Shape& shape, const Geometry& geometry) {
  std::vector<std::string> notices;
  if (shape.depth == 1 || !geometry.spacing) return notices;
  if (geometry.z_spacing_guessed) {
    notices.emplace_back(
        "the file gives no distance between its slices, so the measurements take them to be one "
        "pixel width apart; give the spacing");
  }
  if (!geometry.slice_positions.empty() || upright_share(geometry) != 1) {
    notices.emplace_back(
        "volumes and scanner coordinates follow the slices as they lie; the other measurements "
        "take them as upright and evenly spaced");
  }
  return notices;
}

std::optional<ClassSizes> class_sizes(const Segmentation& result, const Shape& shape,
                                      const Geometry& geometry) {
  const bool volume = shape.depth > 1;
  if (!geometry.spacing || (volume && geometry.z_spacing_guessed)) return std::nullopt;
  if (geometry.ground && !volume) {
    const Image& labels = result.labels;
    if (labels.shape() != shape) return std::nullopt;
    GroundAreas areas(*geometry.ground, result.counts.size());
    areas.add({{.depth = shape.frames, .height = shape.height, .width = shape.width},
               labels.type(),
               1,
               labels.bytes().data()});
    return areas.sizes(shape.frames);
  }
  ClassSizes sizes{{result.counts.begin(), result.counts.end()}};
  const std::vector<double> pixel = pixel_sizes(shape, geometry);
  if (volume && !geometry.slice_positions.empty()) {
    if (result.labels.shape().depth != std::ssize(geometry.slice_positions)) return std::nullopt;
    sizes.values = sizes_by_slice(result, pixel);
  } else {
    for (double& value : sizes.values) value *= pixel[0];
  }
  for (double& value : sizes.values) value /= shape.frames;
  if (!geometry.unit.empty()) sizes.unit = geometry.unit + (volume ? "^3" : "^2");
  return sizes;
}

void correct_for_slices(Objects& objects, const Geometry& geometry) {
  const std::optional<std::size_t> column = objects.table.find("volume");
  if (!column || objects.count == 0 || !geometry.spacing) return;
  const Shape& shape = objects.labels.shape();
  std::ranges::copy(size_notices(shape, geometry), std::back_inserter(objects.notices));
  const std::vector<double> volumes =
      sizes_by_slice({.labels = objects.labels, .counts = std::vector<std::int64_t>(objects.count)},
                     pixel_sizes(shape, geometry));
  const std::span<double> cells = objects.table.values.values<double>();
  for (std::size_t row = 0; row < volumes.size(); ++row)
    cells[row * objects.table.columns.size() + *column] = volumes[row];
}

}  // namespace isopleth
