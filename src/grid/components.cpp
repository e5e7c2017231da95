#include "grid/components.hpp"

#include "image/driver.hpp"

namespace isopleth {
namespace {

// Joins the runs of `row` with those that they touch in earlier rows from `first` up to `last`.
void join_earlier_runs(const Runs& runs, std::int64_t row, std::int64_t first, std::int64_t last,
                       int slack, DisjointSets& sets) {
  const auto join_with = [&](std::int64_t other) {
    if (other < first || other >= last) return;
    for_touching_runs(runs, row, other, slack, [&](std::uint32_t i, std::uint32_t k) {
      if (runs.all[i].label == runs.all[k].label) sets.join(i, k);
    });
  };
  const std::int64_t height = runs.shape.height;
  const std::int64_t y = row % height;
  if (y > 0) join_with(row - 1);
  for (std::int64_t near = std::max<std::int64_t>(y - slack, 0);
       near <= std::min(y + slack, height - 1); ++near)
    join_with(row - height - y + near);
}

Parts connected_parts(Runs runs, Connectivity connectivity, const Execution& execution) {
  connect_runs(runs, connectivity, execution);
  return parts_of(runs, execution);
}

}  // namespace

void connect_runs(Runs& runs, Connectivity connectivity, const Execution& execution) {
  constexpr std::int64_t least_runs_per_strip = 1 << 14;
  const int slack = connectivity == Connectivity::corners ? 1 : 0;
  DisjointSets sets(runs.all.size());
  // Strips share no set until their seams are joined.
  const int strips = worker_count(execution.threads, std::ssize(runs.all) / least_runs_per_strip);
  const auto start = [&](std::int64_t strip) { return runs.rows() * strip / strips; };
  run_tasks(strips, strips, [&](std::int64_t strip, int) {
    for (std::int64_t row = start(strip), end = start(strip + 1); row < end; ++row)
      join_earlier_runs(runs, row, start(strip), row, slack, sets);
  });
  for (int strip = 1; strip < strips; ++strip) {
    const std::int64_t end = std::min(start(strip + 1), start(strip) + runs.shape.height + 1);
    for (std::int64_t row = start(strip); row < end; ++row)
      join_earlier_runs(runs, row, 0, start(strip), slack, sets);
  }
  const DisjointSets::Numbering numbers = std::move(sets).number();
  for (std::size_t i = 0; i < runs.all.size(); ++i) runs.all[i].label = numbers.of_member[i] + 1;
  runs.count = numbers.sets;
}

Parts label_components(const Mask& mask, Connectivity connectivity, const Execution& execution) {
  return connected_parts(runs_of(mask, true, execution), connectivity, execution);
}

Parts label_components(const Grid<std::uint32_t>& labels, Connectivity connectivity,
                       const Execution& execution) {
  return connected_parts(runs_of(labels, execution), connectivity, execution);
}

Runs find_holes(const Mask& mask, const Execution& execution) {
  Runs gaps = runs_of(mask, false, execution);
  connect_runs(gaps, Connectivity::sides, execution);
  std::vector<bool> closed(gaps.count + 1, true);
  for (std::int64_t row = 0; row < gaps.rows(); ++row) {
    const std::int64_t z = row / mask.height();
    const std::int64_t y = row % mask.height();
    const bool at_edge =
        y == 0 || y == mask.height() - 1 || (mask.depth() > 1 && (z == 0 || z == mask.depth() - 1));
    for (const Run& gap : gaps.row(row)) {
      if (at_edge || gap.begin == 0 || gap.end == mask.width()) closed[gap.label] = false;
    }
  }
  return keep_labels(gaps, closed);
}

void add_runs(const Runs& runs, Mask& mask) {
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    for (const Run& run : runs.row(row))
      std::fill(mask.row(row) + run.begin, mask.row(row) + run.end, 1);
  }
}

void fill_holes(Mask& mask, std::int64_t largest, const Execution& execution) {
  const Runs holes = find_holes(mask, execution);
  std::vector<bool> small;
  for (const std::int64_t size : label_sizes(holes)) small.push_back(size <= largest);
  add_runs(keep_labels(holes, small), mask);
}

}  // namespace isopleth
