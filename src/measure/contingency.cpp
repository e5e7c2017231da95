#include "measure/contingency.hpp"

#include <algorithm>

#include "image/driver.hpp"
#include "measure/key_index.hpp"

namespace isopleth {
namespace {

struct Overlap {
  std::int64_t pixels = 0;
  std::int64_t first_pixel = INT64_MAX;
  Extent extent;
};

struct OverlapCounter {
  void add(std::uint64_t label, std::uint64_t truth, const Overlap& part) {
    const std::uint32_t number = index.number(label, truth);
    if (number == overlaps.size()) overlaps.emplace_back();
    Overlap& overlap = overlaps[number];
    overlap.pixels += part.pixels;
    overlap.first_pixel = std::min(overlap.first_pixel, part.first_pixel);
    overlap.extent.include(part.extent);
  }

  KeyIndex index;
  std::vector<Overlap> overlaps;
};

OverlapCounter scan_overlaps(const LabelMap& labels, const LabelMap& truth, const TileSource* image,
                             const Execution& execution) {
  // Tiles are sized for the keys, which are wider than most labels.
  Layout layout = labels.layout();
  layout.type = PixelType::uint64;
  layout.channels = 1;
  const Shape& shape = layout.shape;
  const auto scan = [&](OverlapCounter& counter, const Box& box, Scratch& scratch) {
    const std::uint8_t* valid = image == nullptr ? nullptr : image->read(box, scratch).valid;
    const LabelRuns runs(std::array{&labels, &truth}, box, valid, scratch);
    const std::uint64_t* label_keys = runs.keys(0);
    const std::uint64_t* truth_keys = runs.keys(1);
    runs.for_each([&](std::size_t run, int z, int y, int x, int end) {
      const std::int64_t row = (box.frame * shape.depth + z) * shape.height + y;
      counter.add(label_keys[run], truth_keys[run],
                  {end - x, row * shape.width + x, {{z, y, x}, {z + 1, y + 1, end}}});
    });
  };
  auto counters = TilePass(layout, execution).scan([] { return OverlapCounter(); }, scan);
  for (; counters.size() > 1; counters.pop_back()) {
    const OverlapCounter& last = counters.back();
    for (std::size_t i = 0; i < last.overlaps.size(); ++i) {
      const auto [label, truth_key] = last.index.keys()[i];
      counters[0].add(label, truth_key, last.overlaps[i]);
    }
  }
  return std::move(counters[0]);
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

Contingency count_overlaps(const LabelMap& labels, const LabelMap& truth, const TileSource* image,
                           const Execution& execution) {
  const OverlapCounter counter = scan_overlaps(labels, truth, image, execution);
  std::vector<std::pair<std::int64_t, std::uint32_t>> order;
  for (std::uint32_t i = 0; i < counter.overlaps.size(); ++i) {
    const auto [label, truth_key] = counter.index.keys()[i];
    if (labels.ignores(label) || truth.ignores(truth_key)) continue;
    order.emplace_back(counter.overlaps[i].first_pixel, i);
  }
  // A merge sort, which is quick on the ascending stretches that the workers left.
  std::ranges::stable_sort(order);

  Contingency table;
  table.cells.reserve(order.size());
  KeyIndex label_index;
  KeyIndex truth_index;
  for (const auto& [first_pixel, number] : order) {
    const Overlap& overlap = counter.overlaps[number];
    const auto enter = [&](const LabelMap& map, std::uint64_t key, KeyIndex& index,
                           std::vector<Contingency::Class>& classes) {
      const std::uint32_t place = index.number(key);
      if (place == classes.size()) classes.push_back({map.value_of(key)});
      classes[place].pixels += overlap.pixels;
      classes[place].extent.include(overlap.extent);
      return place;
    };
    const auto [label, truth_key] = counter.index.keys()[number];
    table.cells.push_back({enter(labels, label, label_index, table.labels),
                           enter(truth, truth_key, truth_index, table.truths), overlap.pixels});
    table.pixels += overlap.pixels;
  }
  return table;
}

}  // namespace isopleth
