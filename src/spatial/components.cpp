#include "spatial/components.hpp"

#include "spatial/disjoint_sets.hpp"

namespace isopleth {
namespace {

// `slack` is 1 if runs touch at their corners too.
void join_touching_runs(const Runs& runs, std::int64_t row, std::int64_t earlier, int slack,
                        DisjointSets& sets) {
  const Run* all = runs.all.data();
  std::uint32_t first = runs.row_starts[earlier];
  const std::uint32_t last = runs.row_starts[earlier + 1];
  for (std::uint32_t i = runs.row_starts[row]; i < runs.row_starts[row + 1]; ++i) {
    const Run run = all[i];
    while (first < last && all[first].end + slack <= run.begin) ++first;
    for (std::uint32_t k = first; k < last && all[k].begin < run.end + slack; ++k) {
      if (all[k].label == run.label) sets.join(i, k);
    }
  }
}

Parts connected_parts(Runs runs, Connectivity connectivity, const Execution& execution) {
  connect_runs(runs, connectivity, execution);
  return parts_of(runs, execution);
}

}  // namespace

void connect_runs(Runs& runs, Connectivity connectivity, const Execution&) {
  const std::int64_t height = runs.shape.height;
  const int slack = connectivity == Connectivity::corners ? 1 : 0;
  DisjointSets sets(runs.all.size());
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    const std::int64_t y = row % height;
    if (y > 0) join_touching_runs(runs, row, row - 1, slack, sets);
    if (row < height) continue;
    for (std::int64_t near = std::max(y - slack, 0L); near <= std::min(y + slack, height - 1);
         ++near)
      join_touching_runs(runs, row, row - height - y + near, slack, sets);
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

void fill_holes(Mask& mask, std::int64_t largest, const Execution& execution) {
  Runs gaps = runs_of(mask, false, execution);
  connect_runs(gaps, Connectivity::sides, execution);
  std::vector<std::int64_t> sizes(gaps.count + 1);
  std::vector<bool> open(gaps.count + 1);
  for (std::int64_t row = 0; row < gaps.rows(); ++row) {
    const std::int64_t z = row / mask.height();
    const std::int64_t y = row % mask.height();
    const bool at_edge =
        y == 0 || y == mask.height() - 1 || (mask.depth() > 1 && (z == 0 || z == mask.depth() - 1));
    for (const Run& gap : gaps.row(row)) {
      sizes[gap.label] += gap.end - gap.begin;
      if (at_edge || gap.begin == 0 || gap.end == mask.width()) open[gap.label] = true;
    }
  }
  for (std::int64_t row = 0; row < gaps.rows(); ++row) {
    for (const Run& gap : gaps.row(row)) {
      if (!open[gap.label] && sizes[gap.label] <= largest)
        std::fill(mask.row(row) + gap.begin, mask.row(row) + gap.end, 1);
    }
  }
}

}  // namespace isopleth
