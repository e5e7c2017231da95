#include "measure/contingency.hpp"

#include <algorithm>
#include <numeric>

#include "image/driver.hpp"
#include "image/pixel_type.hpp"

namespace isopleth {
namespace {

using Cells = std::vector<Contingency::Cell>;

struct PixelSet {
  std::int64_t pixels = 0;
  std::int64_t first_pixel = INT64_MAX;
  Extent extent;
};

// The pixels of each key, or of each pair of keys.
struct PixelSets {
  std::uint32_t add(const PixelSet& part, std::uint64_t key, std::uint64_t second_key = 0) {
    const std::uint32_t number = index.number(key, second_key);
    if (number == sets.size()) sets.emplace_back();
    PixelSet& set = sets[number];
    set.pixels += part.pixels;
    set.first_pixel = std::min(set.first_pixel, part.first_pixel);
    set.extent.include(part.extent);
    return number;
  }

  KeyIndex index;
  std::vector<PixelSet> sets;
};

// One worker's counts. Pairs are gathered in a table that fits the cache, and then moved to a list,
// in which a pair may come more than once.
struct OverlapCounter {
  void flush(const LabelMap& label_map, const LabelMap& truth_map) {
    Cells& cells = lists.emplace_back();
    cells.reserve(recent.sets.size());
    for (std::size_t i = 0; i < recent.sets.size(); ++i) {
      const auto [label, truth] = recent.index.keys()[i];
      if (label_map.ignores(label) || truth_map.ignores(truth)) continue;
      const PixelSet& pair = recent.sets[i];
      cells.push_back({labels.add(pair, label), truths.add(pair, truth), pair.pixels});
    }
    recent.index.clear();
    recent.sets.clear();
  }

  PixelSets recent;
  PixelSets labels;
  PixelSets truths;
  std::vector<Cells> lists;
};

TilePass pass_over(const MapPair& pair, const Execution& execution) {
  return {layout_of_keys(pair.labels.layout()), execution};
}

LabelRuns runs_of_pair(const MapPair& pair, const Box& box, Scratch& scratch) {
  const std::uint8_t* valid = pair.image ? pair.image->read(box, scratch).valid : nullptr;
  return {std::array{&pair.labels, &pair.truth}, box, valid, scratch};
}

std::vector<OverlapCounter> scan_overlaps(const MapPair& pair, const Execution& execution) {
  constexpr std::size_t most_recent_pairs = 1 << 16;
  const Shape& shape = pair.labels.layout().shape;
  const auto scan = [&](OverlapCounter& counter, const Box& box, Scratch& scratch) {
    const LabelRuns runs = runs_of_pair(pair, box, scratch);
    const std::uint64_t* label_keys = runs.keys(0);
    const std::uint64_t* truth_keys = runs.keys(1);
    runs.for_each([&](std::size_t run, int z, int y, int x, int end) {
      const std::int64_t row = (box.frame * shape.depth + z) * shape.height + y;
      counter.recent.add({end - x, row * shape.width + x, {{z, y, x}, {z + 1, y + 1, end}}},
                         label_keys[run], truth_keys[run]);
    });
    if (counter.recent.sets.size() > most_recent_pairs) counter.flush(pair.labels, pair.truth);
  };
  auto counters = pass_over(pair, execution).scan([] { return OverlapCounter(); }, scan);
  for (OverlapCounter& counter : counters) counter.flush(pair.labels, pair.truth);
  return counters;
}

// Merges the workers' classes on one side of the table, and gives their cells the final numbers.
std::vector<Contingency::Class> merge_side(std::vector<OverlapCounter>& counters,
                                           const LabelMap& map, PixelSets OverlapCounter::*side,
                                           std::uint32_t Contingency::Cell::*number) {
  PixelSets all = std::move(counters[0].*side);
  std::vector<std::vector<std::uint32_t>> merged(counters.size());
  for (std::size_t worker = 1; worker < counters.size(); ++worker) {
    const PixelSets own = std::move(counters[worker].*side);
    for (std::size_t i = 0; i < own.sets.size(); ++i)
      merged[worker].push_back(all.add(own.sets[i], own.index.keys()[i].first));
  }
  std::vector<std::pair<std::int64_t, std::uint32_t>> order(all.sets.size());
  for (std::uint32_t i = 0; i < order.size(); ++i) order[i] = {all.sets[i].first_pixel, i};
  // A merge sort, which is quick on the ascending stretches that the workers left.
  std::ranges::stable_sort(order);

  std::vector<Contingency::Class> classes;
  classes.reserve(order.size());
  std::vector<std::uint32_t> places(order.size());
  for (const auto& [first_pixel, i] : order) {
    places[i] = classes.size();
    const std::uint64_t key = all.index.keys()[i].first;
    classes.push_back({map.value_of(key), all.sets[i].pixels, all.sets[i].extent, key});
  }
  for (std::size_t worker = 0; worker < counters.size(); ++worker) {
    for (Cells& cells : counters[worker].lists) {
      for (Contingency::Cell& cell : cells)
        cell.*number = places[worker == 0 ? cell.*number : merged[worker][cell.*number]];
    }
  }
  return classes;
}

Cells merge_cells(const std::vector<OverlapCounter>& counters, std::size_t labels) {
  const auto for_each_cell = [&](auto visit) {
    for (const OverlapCounter& counter : counters) {
      for (const Cells& list : counter.lists) std::ranges::for_each(list, visit);
    }
  };
  std::vector<std::size_t> starts(labels + 1);
  for_each_cell([&](const Contingency::Cell& cell) { ++starts[cell.label]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Cells cells(starts.back());
  for_each_cell([&](const Contingency::Cell& cell) { cells[--starts[cell.label]] = cell; });

  std::size_t kept = 0;
  for (std::size_t label = 0; label < labels; ++label) {
    const std::span row(&cells[starts[label]], starts[label + 1] - starts[label]);
    std::ranges::sort(row, {}, &Contingency::Cell::truth);
    cells[kept++] = row[0];
    for (const Contingency::Cell& cell : row.subspan(1)) {
      if (cell.truth == cells[kept - 1].truth) {
        cells[kept - 1].pixels += cell.pixels;
      } else {
        cells[kept++] = cell;
      }
    }
  }
  cells.resize(kept);
  return cells;
}

// Classes that a matching added have no pixels, and so no key.
KeyIndex index_of(const std::vector<Contingency::Class>& classes) {
  KeyIndex index;
  for (const Contingency::Class& each : classes) {
    if (each.pixels > 0) index.number(each.key);
  }
  return index;
}

double volume_of(const Extent& extent) {
  double volume = 1;
  for (int axis = 0; axis < 3; ++axis) volume *= std::max(0, extent.high[axis] - extent.low[axis]);
  return volume;
}

}  // namespace

double box_iou(const Extent& first, const Extent& second) {
  Extent shared;
  for (int axis = 0; axis < 3; ++axis) {
    shared.low[axis] = std::max(first.low[axis], second.low[axis]);
    shared.high[axis] = std::min(first.high[axis], second.high[axis]);
  }
  const double both = volume_of(shared);
  return both == 0 ? 0 : both / (volume_of(first) + volume_of(second) - both);
}

Contingency count_overlaps(const MapPair& pair, const Execution& execution) {
  std::vector<OverlapCounter> counters = scan_overlaps(pair, execution);
  Contingency table{
      merge_side(counters, pair.labels, &OverlapCounter::labels, &Contingency::Cell::label),
      merge_side(counters, pair.truth, &OverlapCounter::truths, &Contingency::Cell::truth)};
  table.cells = merge_cells(counters, table.labels.size());
  for (const Contingency::Class& label : table.labels) table.pixels += label.pixels;
  return table;
}

PaintedPair paint_pair(const MapPair& pair, const Contingency& table,
                       std::span<const std::uint32_t> label_numbers,
                       std::span<const std::uint32_t> truth_numbers, const Execution& execution) {
  const Shape& shape = pair.labels.layout().shape;
  const PixelType type =
      label_type(std::max(std::ranges::max(label_numbers), std::ranges::max(truth_numbers)));
  PaintedPair painted{Image(type, shape), Image(type, shape)};
  const KeyIndex labels = index_of(table.labels);
  const KeyIndex truths = index_of(table.truths);
  const auto paint = [&]<class T>(const Box& box, Scratch& scratch, T) {
    // Short runs are written as one block, whose excess the next runs cover.
    constexpr int block = 16;
    const LabelRuns runs = runs_of_pair(pair, box, scratch);
    const std::array tiles{scratch.take<T>(box.pixels() + block),
                           scratch.take<T>(box.pixels() + block)};
    std::size_t done = 0;
    const auto fill_up_to = [&](std::size_t end, T label, T truth) {
      for (; done < end; done += block) {
        std::fill_n(tiles[0] + done, block, label);
        std::fill_n(tiles[1] + done, block, truth);
      }
      done = end;
    };
    runs.for_each([&](std::size_t run, int z, int y, int x, int end) {
      const std::uint32_t label = labels.find(runs.keys(0)[run]);
      const std::uint32_t truth = truths.find(runs.keys(1)[run]);
      if (label == KeyIndex::absent || truth == KeyIndex::absent) return;
      fill_up_to(box.index(z, y, x), 0, 0);
      fill_up_to(box.index(z, y, end), label_numbers[label], truth_numbers[truth]);
    });
    fill_up_to(box.pixels(), 0, 0);
    ImageSink(painted.labels).store(box, tiles[0]);
    ImageSink(painted.truth).store(box, tiles[1]);
  };
  pass_over(pair, execution).run([&](const Box& box, Scratch& scratch, int) {
    visit_label_type(type, [&](auto zero) { paint(box, scratch, zero); });
  });
  return painted;
}

std::vector<std::uint32_t> numbers_from_one(std::size_t count) {
  std::vector<std::uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

}  // namespace isopleth
