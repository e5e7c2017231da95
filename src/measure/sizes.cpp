#include "isopleth/sizes.hpp"

#include <algorithm>

#include "image/affine.hpp"
#include "image/pixel_type.hpp"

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

// Each slice reaches halfway to its neighbors, and an outer one as far outward as inward.
std::vector<double> counts_by_thickness(const Segmentation& result,
                                        const std::vector<double>& positions) {
  const Shape& shape = result.labels.shape();
  const std::int64_t area = shape.height * shape.width;
  std::vector<double> sums(result.counts.size());
  for (std::int64_t plane = 0; plane < shape.frames * shape.depth; ++plane) {
    const std::int64_t before = std::max<std::int64_t>(plane % shape.depth - 1, 0);
    const std::int64_t after = std::min(plane % shape.depth + 1, shape.depth - 1);
    const double thickness = (positions[after] - positions[before]) / (after - before);
    std::vector<std::int64_t> counts(sums.size() + 1);
    visit_type(result.labels.type(), [&]<class T>(T) {
      for (const T label : result.labels.values<T>().subspan(plane * area, area)) {
        ++counts.at(static_cast<std::size_t>(label));
      }
    });
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += counts[i + 1] * thickness;
  }
  return sums;
}

}  // namespace

std::optional<ClassSizes> class_sizes(const Segmentation& result, const Shape& shape,
                                      const Geometry& geometry) {
  const bool volume = shape.depth > 1;
  if (!geometry.spacing || (volume && geometry.z_spacing_guessed)) return std::nullopt;
  ClassSizes sizes{{result.counts.begin(), result.counts.end()}};
  if (volume && !geometry.slice_positions.empty()) {
    if (result.labels.shape().depth != std::ssize(geometry.slice_positions)) return std::nullopt;
    sizes.values = counts_by_thickness(result, geometry.slice_positions);
  }
  const auto [z, y, x] = *geometry.spacing;
  const double pixel = x * y * (volume ? z * upright_share(geometry) : 1);
  for (double& value : sizes.values) value = value * pixel / shape.frames;
  if (!geometry.unit.empty()) sizes.unit = geometry.unit + (volume ? "^3" : "^2");
  return sizes;
}

void correct_for_slices(Objects& objects, const Geometry& geometry) {
  const std::optional<std::size_t> column = objects.table.find("volume");
  if (!column || objects.count == 0 || !geometry.spacing) return;
  if (geometry.z_spacing_guessed) {
    objects.notices.emplace_back(
        "the file gives no distance between its slices, so the measurements take them to be one "
        "pixel width apart; give the spacing");
  }
  if (geometry.slice_positions.empty() && upright_share(geometry) == 1) return;
  const Shape& shape = objects.labels.shape();
  const std::vector<double> pixels = objects.table.column("pixels");
  const std::optional<ClassSizes> sizes = class_sizes(
      {.labels = objects.labels, .counts = {pixels.begin(), pixels.end()}}, shape, geometry);
  if (!sizes) return;
  const std::span<double> cells = objects.table.values.values<double>();
  // Each object lies in one time point, so it is no mean over them.
  for (std::size_t row = 0; row < pixels.size(); ++row)
    cells[row * objects.table.columns.size() + *column] = sizes->values[row] * shape.frames;
  objects.notices.emplace_back(
      "volumes follow the slices as they lie; the other measurements take them as upright and "
      "evenly spaced");
}

}  // namespace isopleth
