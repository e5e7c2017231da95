#include "objects/split.hpp"

#include <cmath>

#include "estimate/lattice.hpp"
#include "grid/components.hpp"
#include "grid/distance.hpp"
#include "grid/separable.hpp"
#include "grid/watershed.hpp"
#include "image/driver.hpp"
#include "image/math.hpp"
#include "objects/parameters.hpp"
#include "objects/patch.hpp"
#include "system/memory.hpp"

namespace isopleth::detection {
namespace {

// Pixels that may be several objects.
struct Clump {
  // With a pixel to spare on each side, as far as the image reaches.
  Box box;
  Patch runs;
};

struct Clumps {
  std::vector<Clump> all;
  // For each label, its clump from 1; 0 if it has none.
  std::vector<std::uint32_t> of_part;
};

constexpr std::int64_t most_box_per_clump_pixel = 16;
constexpr std::int64_t most_pixels_for_sharing = 1 << 25;

// True if no value lies a whole step above the lower convex hull: so the values are a convex curve,
// rounded up.
template <class Value>
bool is_rounded_convex_curve(std::int64_t count, Value value, std::vector<std::int64_t>& hull) {
  // How far the point `b` is above the line from `a` to `c`, times the line's length.
  const auto rise = [&](std::int64_t a, std::int64_t b, std::int64_t c) {
    return (value(b) - value(a)) * (c - a) - (value(c) - value(a)) * (b - a);
  };
  hull.clear();
  for (std::int64_t i = 0; i < count; ++i) {
    while (hull.size() > 1 && rise(hull[hull.size() - 2], hull.back(), i) >= 0) hull.pop_back();
    hull.push_back(i);
  }
  for (std::size_t k = 1; k < hull.size(); ++k) {
    for (std::int64_t i = hull[k - 1] + 1; i < hull[k]; ++i) {
      if (rise(hull[k - 1], i, hull[k]) >= hull[k] - hull[k - 1]) return false;
    }
  }
  return true;
}

bool is_convex_part(std::span<const RowRun> runs, std::vector<std::int64_t>& hull) {
  const std::int64_t rows = std::ssize(runs);
  return runs.back().row - runs.front().row + 1 == rows &&
         is_rounded_convex_curve(
             rows, [&](std::int64_t i) { return runs[i].begin; }, hull) &&
         is_rounded_convex_curve(
             rows, [&](std::int64_t i) { return -runs[i].end; }, hull);
}

Box clump_box(std::span<const RowRun> runs, const Shape& shape) {
  return grown(box_around(runs, shape.height), {1, 1, 1}, shape);
}

// A clump for each connected part that is neither tiny nor convex. Parts that fill little of their
// boxes may share one, so that the boxes add up to no more than a multiple of the image.
Clumps find_clumps(const Runs& parts) {
  // The box of a shared clump can be the whole image, which a slide has no memory for.
  const bool may_share = parts.shape.pixels() <= most_pixels_for_sharing;
  std::vector<Patch> patches = patches_of(parts);
  Clumps clumps{.of_part = std::vector<std::uint32_t>(parts.count + 1)};
  std::uint32_t shared = 0;
  std::vector<std::int64_t> hull;
  for (std::uint32_t label = 1; label <= parts.count; ++label) {
    Patch& runs = patches[label - 1];
    const std::int64_t pixels = size_of_patch(runs);
    if (pixels < parameters.least_clump_pixels ||
        (parts.shape.depth == 1 && is_convex_part(runs, hull)))
      continue;
    const Box box = clump_box(runs, parts.shape);
    if (!may_share || std::cmp_less_equal(box.pixels(), most_box_per_clump_pixel * pixels)) {
      clumps.all.push_back({box, std::move(runs)});
      clumps.of_part[label] = clumps.all.size();
      continue;
    }
    if (shared == 0) {
      clumps.all.emplace_back();
      shared = clumps.all.size();
    }
    clumps.of_part[label] = shared;
  }
  if (shared == 0) return clumps;

  Clump& sparse = clumps.all[shared - 1];
  for (std::uint32_t row = 0; row < parts.rows(); ++row) {
    for (const Run& run : parts.row(row)) {
      if (clumps.of_part[run.label] == shared) sparse.runs.push_back({row, run.begin, run.end});
    }
  }
  sparse.box = clump_box(sparse.runs, parts.shape);
  return clumps;
}

using LabelPair = std::pair<std::uint32_t, std::uint32_t>;

std::vector<LabelPair> touching_pieces(const Runs& pieces) {
  std::vector<LabelPair> pairs;
  const auto note = [&](const Run& a, const Run& b) {
    if (a.label != b.label) pairs.emplace_back(std::minmax(a.label, b.label));
  };
  for (std::int64_t row = 0; row < pieces.rows(); ++row) {
    const std::span<const Run> runs = pieces.row(row);
    for (std::size_t i = 1; i < runs.size(); ++i) {
      if (runs[i - 1].end == runs[i].begin) note(runs[i - 1], runs[i]);
    }
    for_earlier_neighbors(pieces, row, 1, [&](int, const Run& a, const Run& b) { note(a, b); });
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

// Pairs can miss that many ragged fragments make one good ellipse.
bool is_better_whole(std::span<const Moments> pieces, bool volume) {
  Moments whole;
  double apart = 0;
  for (const Moments& piece : pieces) {
    if (piece.size == 0) continue;
    whole = whole + piece;
    apart += piece.ellipse_size(volume);
  }
  return whole.ellipse_size(volume) < (1 - parameters.whole_gain) * apart;
}

// The least and the greatest variance of a flat piece along any direction.
std::pair<double, double> variance_range(const Moments& piece) {
  const std::array<double, 6> c = piece.covariances(unit_spacing);
  const double reach = math::hypot((c[1] - c[2]) / 2, c[3]);
  return {(c[1] + c[2]) / 2 - reach, (c[1] + c[2]) / 2 + reach};
}

// In a line of a few pixels' width, the steps of the pixel grid pass for waists.
bool continues_thin_rod(const Moments& a, const Moments& b) {
  const auto [across, along] = variance_range(a.size > b.size ? a : b);
  return along > parameters.rod_elongation * parameters.rod_elongation * across &&
         variance_range(a + b).first < parameters.widest_rod * parameters.widest_rod / 12;
}

// Gives one label to neighboring pieces that are closer to an ellipse together than apart, as the
// halves of a ring are, and to crumbs with a neighbor. Labels are left with gaps, and runs that
// meet may have the same one.
void rejoin_fragments(Runs& pieces) {
  constexpr int most_rounds = 10;
  const bool volume = pieces.shape.depth > 1;
  const std::vector<LabelPair> pairs = touching_pieces(pieces);
  std::vector<Moments> moments = moments_of(pieces);
  DisjointSets sets(moments.size());
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<std::pair<double, LabelPair>> gains;
    for (const LabelPair& pair : pairs) {
      const std::uint32_t a = sets.root(pair.first);
      const std::uint32_t b = sets.root(pair.second);
      if (a == b) continue;
      const double apart = moments[a].ellipse_size(volume) + moments[b].ellipse_size(volume);
      const double gain = 1 - (moments[a] + moments[b]).ellipse_size(volume) / apart;
      const bool crumb = std::min(moments[a].size, moments[b].size) <= parameters.crumb_piece;
      const bool rod = !volume && continues_thin_rod(moments[a], moments[b]);
      if (gain > parameters.pair_gain || crumb || rod) gains.push_back({gain, {a, b}});
    }
    if (gains.empty()) break;
    std::ranges::sort(gains, std::greater());
    std::vector<bool> changed(moments.size());
    for (const auto& [gain, pair] : gains) {
      const auto [a, b] = pair;
      if (changed[a] || changed[b]) continue;
      changed[a] = changed[b] = true;
      moments[sets.join(a, b)] = std::exchange(moments[a], {}) + std::exchange(moments[b], {});
    }
  }
  const bool whole = is_better_whole(moments, volume);
  for (Run& run : pieces.all) run.label = whole ? 1 : sets.root(run.label);
}

constexpr int clump_flood_levels = 256;

// Calls `visit(first index in the box, run)`.
template <class Visit>
void for_runs_in_box(const Clump& clump, const Shape& shape, Visit visit) {
  const auto height = static_cast<std::uint32_t>(shape.height);
  for (const RowRun& run : clump.runs)
    visit(clump.box.index(run.row / height, run.row % height, run.begin), run);
}

// The distance to the outside, downward and in steps of one waist.
Grid<float> clump_relief(const Mask& mask, const PerAxis& spacing, const Execution& execution) {
  Grid<float> relief = distance_transform(mask, spacing, execution);
  if (std::isinf(relief[0])) return {};
  const double pixel = std::max(spacing[1], spacing[2]);
  const double longest = mask.depth() > 1 ? std::max(pixel, spacing[0]) : pixel;
  const double step =
      std::max({parameters.waist_pixels * pixel, parameters.waist_longest_sides * longest,
                parameters.waist_clump_share * std::ranges::max(relief)});
  relief = gaussian_blur(relief, in_pixels(parameters.distance_blur * pixel, spacing), execution);
  const auto scale = static_cast<float>(parameters.waist_share / step);
  for (float& height : relief) {
    const float ratio = height * scale;
    height =
        (std::min(ratio, 1.0F) + rough_log(std::max(ratio, 1.0F))) * (-1 / parameters.waist_share);
  }
  return relief;
}

Parts flood_clump(const Clump& clump, const Shape& shape, const PerAxis& spacing,
                  const Execution& execution) {
  const Box& box = clump.box;
  Mask mask({.depth = box.depth, .height = box.height, .width = box.width}, 0);
  for_runs_in_box(clump, shape, [&](std::size_t first, const RowRun& run) {
    std::fill_n(&mask[first], run.end - run.begin, 1);
  });
  Grid<float> relief = clump_relief(mask, spacing, execution);
  if (relief.empty()) return {};
  // Water passes only through sides, so pixels that meet at a corner get a bridge.
  for_runs_in_box(clump, shape, [&](std::size_t first, const RowRun& run) {
    const std::int64_t bridged = std::min<std::int64_t>(run.end + 1, box.x + box.width) - run.begin;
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

Runs split_touching(Runs parts, const PerAxis& spacing, const Execution& execution) {
  const Clumps clumps = find_clumps(parts);
  const std::int64_t count = std::ssize(clumps.all);
  // A mask, the distances, their blur and the basins.
  constexpr double bytes_per_pixel = 13;
  for (const Clump& clump : clumps.all) {
    check_fits_memory(bytes_per_pixel * static_cast<double>(clump.box.pixels()),
                      "touching objects, unless they are left unsplit,");
  }
  std::vector<std::vector<Run>> pieces(count + 1);
  run_tasks(count, worker_count(execution.threads, count), [&](std::int64_t index, int worker) {
    const Clump& clump = clumps.all[index];
    pieces[index + 1] = cut_clump(clump, parts.shape,
                                  flood_clump(clump, parts.shape, spacing, {execution.threads}));
    if (worker == 0 && index % (count / 64 + 1) == 0) report_pass(execution, index, count);
  });
  if (std::ranges::all_of(pieces, &std::vector<Run>::empty)) return parts;
  // Pieces of different parts may share a label, but never touch.
  Runs result = with_pieces(parts, clumps, pieces);
  connect_runs(result, Connectivity::corners, execution);
  return result;
}

}  // namespace isopleth::detection
