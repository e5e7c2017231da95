#include "objects/split.hpp"

#include <cmath>

#include "grid/components.hpp"
#include "grid/distance.hpp"
#include "grid/grid.hpp"
#include "grid/separable.hpp"
#include "grid/watershed.hpp"
#include "image/driver.hpp"
#include "objects/clumps.hpp"
#include "objects/rejoin.hpp"

namespace isopleth {
namespace {

// A waist counts if it is narrower than the thinner side by all of these: a share of that side's
// radius, of the clump's largest radius, of a pixel's width, and of its longest side.
constexpr float waist_share = 0.05F;
constexpr double waist_clump_share = 0.03;
constexpr double waist_pixels = 0.6;
constexpr double waist_longest_sides = 0.3;
// Against the ripples that the pixel grid leaves on a ridge.
constexpr double distance_blur_pixels = 1;
// A seam that is darker by a factor of e counts as much as so many waists.
constexpr float seam_weight = 3;
constexpr int clump_flood_levels = 256;

// Calls `visit(first index in the box, run)`.
template <class Visit>
void for_runs_in_box(const Clump& clump, const Shape& shape, Visit visit) {
  const auto height = static_cast<std::uint32_t>(shape.height);
  for (const RowRun& run : clump.runs)
    visit(clump.box.index(run.row / height, run.row % height, run.begin), run);
}

// The distance to the outside, downward and in steps of one waist.
Grid<float> clump_relief(const Mask& cores, const PerAxis& spacing, const Execution& execution) {
  Grid<float> relief = distance_transform(cores, spacing, execution);
  if (std::isinf(relief[0])) return {};
  const double pixel = std::max(spacing[1], spacing[2]);
  const double longest = cores.depth() > 1 ? std::max(pixel, spacing[0]) : pixel;
  const double step = std::max({waist_pixels * pixel, waist_longest_sides * longest,
                                waist_clump_share * std::ranges::max(relief)});
  relief = gaussian_blur(relief, in_pixels(distance_blur_pixels * pixel, spacing), execution);
  const auto scale = static_cast<float>(waist_share / step);
  for (float& height : relief) {
    const float ratio = height * scale;
    height = (std::min(ratio, 1.0F) + rough_log(std::max(ratio, 1.0F))) * (-1 / waist_share);
  }
  return relief;
}

Parts flood_clump(const Clump& clump, const Shape& shape, const SeamHints& hints,
                  const PerAxis& spacing, const Execution& execution) {
  const Box& box = clump.box;
  Mask mask({.depth = box.depth, .height = box.height, .width = box.width}, 0);
  for_runs_in_box(clump, shape, [&](std::size_t first, const RowRun& run) {
    if (hints.cores.empty()) {
      std::fill_n(&mask[first], run.end - run.begin, 1);
    } else {
      std::copy_n(hints.cores.row(run.row) + run.begin, run.end - run.begin, &mask[first]);
    }
  });
  Grid<float> relief = clump_relief(mask, spacing, execution);
  if (relief.empty()) return {};
  for (std::int64_t row = 0; row < relief.rows() && !hints.brightness.empty(); ++row) {
    const float* values =
        &hints.brightness.at(box.z + row / box.height, box.y + row % box.height, box.x);
    float* heights = relief.row(row);
    for (std::int64_t x = 0; x < box.width; ++x) heights[x] -= seam_weight * rough_log(values[x]);
  }
  // Water passes only through sides, so pixels that meet at a corner get a bridge.
  for_runs_in_box(clump, shape, [&](std::size_t first, const RowRun& run) {
    const std::int64_t bridged = std::min(run.end + 1L, box.x + box.width) - run.begin;
    std::fill_n(&mask[first], bridged, 1);
    if (shape.depth > 1 && run.row % shape.height + 1 < box.y + box.height)
      std::fill_n(&mask[first + box.width], bridged, 1);
  });
  return watershed(relief, 1, mask, clump_flood_levels);
}

// The clump's runs, cut where the basin changes; none if it stays whole.
std::vector<Run> cut_clump(const Clump& clump, const Shape& shape, const Parts& basins) {
  if (basins.count < 2) return {};
  std::vector<Run> cut;
  std::vector<std::uint32_t> sizes(basins.labels.rows());
  for_runs_in_box(clump, shape, [&](std::size_t first, const RowRun& run) {
    const std::size_t before = cut.size();
    const std::uint32_t* label = &basins.labels[first];
    cut.push_back({run.begin, run.end, *label});
    for (std::int32_t x = run.begin + 1; x < run.end; ++x) {
      if (*++label == cut.back().label) continue;
      cut.back().end = x;
      cut.push_back({x, run.end, *label});
    }
    sizes[first / clump.box.width] += cut.size() - before;
  });
  Runs pieces = make_runs(basins.labels.shape(), std::move(sizes), std::move(cut));
  // A basin may hang together only by a bridge.
  connect_runs(pieces, Connectivity::corners, {1});
  rejoin_fragments(pieces);
  return std::move(pieces.all);
}

// `parts` with the runs of each clump that was cut replaced by its pieces.
Runs with_pieces(const Runs& parts, const Clumps& clumps,
                 const std::vector<std::vector<Run>>& pieces) {
  std::vector<Run> all;
  all.reserve(parts.all.size() + parts.all.size() / 2);
  std::vector<std::uint32_t> sizes(parts.rows());
  std::vector<std::size_t> taken(pieces.size());
  for (std::int64_t row = 0; row < parts.rows(); ++row) {
    const std::size_t before = all.size();
    for (const Run& run : parts.row(row)) {
      const std::uint32_t clump = clumps.of_part[run.label];
      all.push_back(pieces[clump].empty() ? run : pieces[clump][taken[clump]++]);
      while (all.back().end != run.end) {
        const Run& next = pieces[clump][taken[clump]++];
        if (next.label != all.back().label) all.push_back(next);
        all.back().end = next.end;
      }
    }
    sizes[row] = all.size() - before;
  }
  return make_runs(parts.shape, std::move(sizes), std::move(all));
}

}  // namespace

Runs split_touching(Runs parts, const SeamHints& hints, const PerAxis& spacing,
                    const Execution& execution) {
  const Clumps clumps = find_clumps(parts);
  const std::int64_t count = std::ssize(clumps.all);
  std::vector<std::vector<Run>> pieces(count + 1);
  run_tasks(count, worker_count(execution.threads, count), [&](std::int64_t index, int worker) {
    const Clump& clump = clumps.all[index];
    pieces[index + 1] = cut_clump(
        clump, parts.shape, flood_clump(clump, parts.shape, hints, spacing, {execution.threads}));
    if (worker == 0 && index % (count / 64 + 1) == 0) report_pass(execution, index, count);
  });
  if (std::ranges::all_of(pieces, &std::vector<Run>::empty)) return parts;
  // Pieces of different parts may share a label, but never touch.
  Runs result = with_pieces(parts, clumps, pieces);
  connect_runs(result, Connectivity::corners, execution);
  return result;
}

}  // namespace isopleth
