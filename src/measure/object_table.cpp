#include "measure/object_table.hpp"

#include <fmt/format.h>

#include <Eigen/Eigenvalues>

#include "image/driver.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "measure/object_boundary.hpp"
#include "measure/object_sums.hpp"

namespace isopleth {
namespace {

// In the order in which `ObjectRows` writes them.
std::vector<std::string> object_columns(const Shape& shape, int channels) {
  const bool volume = shape.depth > 1;
  std::vector<std::string> names{"label"};
  if (shape.frames > 1) names.emplace_back("frame");
  names.insert(names.end(), {volume ? "volume" : "area", "pixels"});
  using Names = std::array<const char*, 3>;
  for (const Names& axes :
       {Names{"centroid_z", "centroid_y", "centroid_x"}, Names{"box_z", "box_y", "box_x"},
        Names{"box_depth", "box_height", "box_width"}})
    names.insert(names.end(), axes.begin() + (volume ? 0 : 1), axes.end());
  names.insert(names.end(),
               {volume ? "surface" : "perimeter", "eccentricity", "major_axis", "minor_axis"});
  for (int c = 0; c < channels; ++c) {
    for (const char* kind : {"mean", "std", "min", "max"})
      names.push_back(channels == 1 ? fmt::format("intensity_{}", kind)
                                    : fmt::format("intensity_{}_{}", kind, c));
  }
  return names;
}

// The squares of the longest and the shortest axis of the ellipse, or ellipsoid, of equal moments.
std::pair<double, double> squared_axes(const Moments& moments, const PerAxis& spacing,
                                       bool volume) {
  const auto [zz, yy, xx, yx, zx, zy] = moments.covariances(spacing);
  if (!volume) {
    const double reach = std::sqrt((yy - xx) * (yy - xx) + 4 * yx * yx);
    return {8 * (yy + xx + reach), 8 * std::max(yy + xx - reach, 0.0)};
  }
  const Eigen::Matrix3d covariance{{zz, zy, zx}, {zy, yy, yx}, {zx, yx, xx}};
  const Eigen::Vector3d variances = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>()
                                        .computeDirect(covariance, Eigen::EigenvaluesOnly)
                                        .eigenvalues();
  return {20 * variances[2], 20 * std::max(variances[0], 0.0)};
}

// Measures the objects of one frame. Each object's runs are added up by one thread, in reading
// order.
struct ObjectRows {
  const FrameObjects& objects;
  const ViewSource& image;
  std::int64_t frame;
  std::int64_t labels_before;
  PerAxis spacing;
  Grid<double> boundaries;

  // The rows of the objects from `first` up to `last`, counted from 0.
  void write(std::uint32_t first, std::uint32_t last, double* out) const {
    const Runs& runs = objects.runs;
    const int channels = image.layout().channels;
    std::vector<ShapeSums> shapes(last - first);
    std::vector<IntensitySums> intensities(objects.value ? 0 : shapes.size() * channels);
    std::vector<double> buffer(runs.shape.width * channels);
    Scratch scratch;
    for (std::int64_t row = 0; row < runs.rows(); ++row) {
      const auto z = static_cast<std::int32_t>(row / runs.shape.height);
      const auto y = static_cast<std::int32_t>(row % runs.shape.height);
      Tile pixels;
      scratch.reset();
      for (const Run& run : runs.row(row)) {
        const std::size_t index = run.label - 1 - first;
        if (index >= shapes.size()) continue;
        shapes[index].add(z, y, run, boundaries[&run - runs.all.data()]);
        if (objects.value) continue;
        if (pixels.data == nullptr)
          pixels = image.read({frame, z, y, 0, 1, 1, runs.shape.width}, scratch);
        const std::int64_t length = run.end - run.begin;
        const double* values = as_doubles(pixels, std::int64_t{run.begin} * channels,
                                          length * channels, buffer.data());
        for (int c = 0; c < channels; ++c)
          intensities[index * channels + c].add(values + c, length, channels);
      }
    }
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      out = write_shape(labels_before + first + static_cast<std::int64_t>(index) + 1, shapes[index],
                        out);
      for (int c = 0; c < channels; ++c) {
        const IntensitySums sums =
            objects.value ? IntensitySums{*objects.value, 0, 0, *objects.value, *objects.value}
                          : intensities[index * channels + c];
        const double shift = sums.sum / shapes[index].moments.size;
        const double variance =
            std::max(sums.squares / shapes[index].moments.size - shift * shift, 0.0);
        for (const double value :
             {sums.origin + shift, std::sqrt(variance), sums.lowest, sums.highest})
          *out++ = value;
      }
    }
  }

  double* write_shape(std::int64_t label, const ShapeSums& shape, double* out) const {
    const bool volume = objects.runs.shape.depth > 1;
    const int first_axis = volume ? 0 : 1;
    const double size = shape.moments.size;
    *out++ = static_cast<double>(label);
    if (image.layout().shape.frames > 1) *out++ = static_cast<double>(frame);
    *out++ = size * (volume ? spacing[0] : 1) * spacing[1] * spacing[2];
    *out++ = size;
    for (int axis = first_axis; axis < 3; ++axis)
      *out++ = (shape.origin[axis] + shape.moments.sums[axis] / size) * spacing[axis];
    for (int axis = first_axis; axis < 3; ++axis) *out++ = shape.low[axis];
    for (int axis = first_axis; axis < 3; ++axis) *out++ = shape.high[axis] - shape.low[axis];
    const auto [longest, shortest] = squared_axes(shape.moments, spacing, volume);
    *out++ = shape.boundary;
    *out++ = longest > 0 ? std::sqrt(1 - shortest / longest) : 0;
    *out++ = std::sqrt(longest);
    *out++ = std::sqrt(shortest);
    return out;
  }
};

}  // namespace

std::optional<std::size_t> ObjectTable::find(std::string_view column) const {
  const auto found = std::ranges::find(columns, column);
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

std::vector<double> ObjectTable::column(std::string_view name) const {
  const std::optional<std::size_t> place = find(name);
  if (!place)
    throw Error(fmt::format("there is no column {}; there are {}", name, fmt::join(columns, ", ")));
  const std::span<const double> all = values.values<double>();
  std::vector<double> picked;
  for (std::size_t i = *place; i < all.size(); i += columns.size()) picked.push_back(all[i]);
  return picked;
}

ObjectTable measure_objects(std::span<const FrameObjects> frames, const Image& labels,
                            const ImageView& image, const PerAxis& spacing,
                            const Execution& execution) {
  constexpr std::int64_t least_runs_per_share = 1 << 13;
  ObjectTable table{object_columns(image.shape, image.channels)};
  const std::int64_t width = std::ssize(table.columns);
  std::int64_t count = 0;
  for (const FrameObjects& frame : frames) count += frame.runs.count;
  table.values = Image(PixelType::float64, {.height = count, .width = width});

  const ViewSource source(image);
  std::int64_t before = 0;
  for (std::int64_t frame = 0; frame < std::ssize(frames); ++frame) {
    const Runs& runs = frames[frame].runs;
    if (runs.count == 0) continue;
    const std::byte* painted = labels.bytes().data() + frame * labels.view().strides.frame;
    const ObjectRows rows{frames[frame],
                          source,
                          frame,
                          before,
                          spacing,
                          image.shape.depth > 1
                              ? run_surfaces(runs, spacing)
                              : run_perimeters(runs, labels.type(), painted, spacing, execution)};
    const int shares = worker_count(execution.threads, std::ssize(runs.all) / least_runs_per_share);
    run_tasks(shares, shares, [&](std::int64_t share, int) {
      const std::int64_t first = runs.count * share / shares;
      rows.write(first, runs.count * (share + 1) / shares,
                 table.values.values<double>().data() + (before + first) * width);
    });
    before += runs.count;
  }
  return table;
}

}  // namespace isopleth
