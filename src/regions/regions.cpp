#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "estimate/noise.hpp"
#include "grid/runs.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "isopleth/regions.hpp"
#include "regions/borders.hpp"
#include "regions/merge_tree.hpp"
#include "regions/options.hpp"
#include "regions/parameters.hpp"

namespace isopleth::merging {
namespace {

PartGraph graph_with_enough_parts(const WorkingImage& image, std::size_t wanted,
                                  const Execution& execution) {
  const Appearance appearance(image.planes, execution);
  const double zoom =
      std::sqrt(static_cast<double>(image.shape().pixels()) / parameters.working_pixels);
  PartGraph graph =
      part_graph(appearance, image.planes.valid,
                 std::max(parameters.least_smoothing, parameters.smoothing * zoom), execution);
  if (graph.parts.size() >= wanted) return graph;
  return part_graph(appearance, image.planes.valid, 0, execution);
}

// The edges of a small image are steeper, and its histograms noisier, so its regions must be a
// larger share of it to count. A tiny image without noise is a drawing, and is taken as it is.
float effective_area(const PartGraph& graph, const Planes& planes) {
  double area = 0;
  for (const PartSums& part : graph.parts) area += part.area;
  double doubt = area / parameters.tiny_area;
  for (std::size_t c = 0; c < planes.channels.size() && doubt < 1; ++c)
    doubt =
        std::max(doubt, estimate_noise(planes.channels[c], planes.valid) / parameters.pure_noise);
  const double raised =
      std::max(parameters.least_area, std::sqrt(area * parameters.working_pixels));
  return static_cast<float>(std::lerp(area, raised, std::min(1.0, doubt * doubt)));
}

std::size_t merges_to_make(const MergeTree& tree, std::optional<int> wanted) {
  if (wanted)
    return std::clamp<std::int64_t>(std::int64_t(tree.parts) - *wanted, 0, std::ssize(tree.costs));
  const auto too_dear = [](float cost) { return cost > parameters.highest_merge_cost; };
  return std::ranges::find_if(tree.costs, too_dear) - tree.costs.begin();
}

// Moving the borders can wipe out a small region; such a one is then left as it was.
Runs runs_of_every_region(const WorkingImage& image, const Grid<std::uint32_t>& labels,
                          std::size_t count, const Execution& execution) {
  std::vector<bool> fixed(count + 1);
  while (true) {
    Runs runs = runs_of(full_labels(image, labels, fixed, execution), execution);
    std::vector<bool> present = fixed;
    for (const Run& run : runs.all) present[run.label] = true;
    bool complete = true;
    for (std::size_t label = 1; label <= count; ++label) {
      if (present[label]) continue;
      fixed[label] = true;
      complete = false;
    }
    if (complete) return runs;
  }
}

/// The connected regions of a 2-D image: `wanted` of them, if the image has that many parts and
/// its mask no more islands, or else as many as stand out.
Runs find_regions(const ImageView& image, std::optional<int> wanted, const Execution& execution) {
  const Execution quiet{.threads = execution.threads};
  const Progress progress(execution, 3);
  const WorkingImage working(image, parameters.working_pixels, 1, quiet);
  end_pass(progress.execution());
  PartGraph graph = graph_with_enough_parts(working, wanted.value_or(0), quiet);
  const MergeTree tree = merge_tree(graph, contour_cost, effective_area(graph, working.planes));
  const std::size_t merges = merges_to_make(tree, wanted);
  const std::vector<std::uint32_t> regions = tree.regions_after(merges);
  for (std::uint32_t& label : graph.labels) label = label == 0 ? 0 : regions[label - 1];
  end_pass(progress.execution());

  Runs runs = runs_of_every_region(working, graph.labels, tree.parts - merges, quiet);
  const std::int64_t least_kept =
      wanted || working.planes.valid.empty()
          ? INT64_MAX
          : std::max(image.shape.pixels() / parameters.pixels_per_kept_piece,
                     parameters.pixels_per_kept_piece);
  make_regions_whole(runs, least_kept, quiet);
  progress.finish();
  return runs;
}

}  // namespace
}  // namespace isopleth::merging

namespace isopleth {

Regions regions(const ImageView& image, const RegionOptions& options) {
  check_options(options);
  require_one_slice(image.shape, "regions");
  if (image.shape.pixels() == 0) return {Image(PixelType::uint8, image.shape)};
  const Runs runs = merging::find_regions(image, options.n, options.execution);

  const PixelType type = label_type(runs.count);
  Regions result{Image(type, image.shape), label_sizes(runs)};
  result.sizes.erase(result.sizes.begin());
  paint_runs(runs, type, result.labels.bytes().data(), options.execution);

  if (result.count() == 0) {
    result.notices.emplace_back("all pixels are left out, so there are no regions");
  } else if (options.n && result.count() != *options.n) {
    result.notices.push_back(fmt::format(
        "found {} instead of {} regions: {}", result.count(), *options.n,
        result.count() < *options.n ? "the image has no more edges to follow"
                                    : "left-out pixels cut the image into separate pieces"));
  }
  return result;
}

}  // namespace isopleth
