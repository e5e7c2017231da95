#include <cmath>
#include <mutex>
#include <numeric>

#include "image/driver.hpp"
#include "isopleth/error.hpp"
#include "measure/measure.hpp"

namespace isopleth {
namespace {

using Object = ObjectSource::Object;

void reach_layer(Object& object, std::int32_t layer) {
  object.first = std::min(object.first, layer);
  object.end = std::max(object.end, layer + 1);
}

}  // namespace

RunsSource::RunsSource(std::span<const Runs> frames) : frames_(frames) {
  layout_.shape = frames[0].shape;
  layout_.shape.frames = std::ssize(frames);
  const std::int64_t layer_rows = layout_.shape.depth > 1 ? layout_.shape.height : 1;
  for (std::int32_t frame = 0; frame < std::ssize(frames); ++frame) {
    const Runs& runs = frames[frame];
    const std::uint32_t before = objects_before_.emplace_back(objects_.size());
    objects_.resize(objects_.size() + runs.count, {.frame = frame});
    for (std::size_t i = before; i < objects_.size(); ++i) objects_[i].label = i + 1;
    for (std::int64_t row = 0; row < runs.rows(); ++row) {
      const auto layer = static_cast<std::int32_t>(row / layer_rows);
      for (const Run& run : runs.row(row)) reach_layer(objects_[before + run.label - 1], layer);
    }
  }
}

Runs RunsSource::read(const Box& layers, const Execution& /*execution*/) const {
  Runs part{layers.shape()};
  const std::int64_t first = layers.z * layout_.shape.height + layers.y;
  append_rows(frames_[layers.frame], first, first + part.rows(), part);
  for (Run& run : part.all) run.label += objects_before_[layers.frame];
  return part;
}

LabelSource::LabelSource(SourcePtr labels, const Execution& execution,
                         std::optional<double> background)
    : map_(std::move(labels),
           background.value_or(0) == 0 ? std::vector<double>() : std::vector{*background}) {
  layout_ = map_.layout();
  std::mutex turn;
  TilePass(layout_of_keys(layout_), execution).run([&](const Box& box, Scratch& scratch, int) {
    const LabelRuns runs(std::array{&std::as_const(map_)}, box, nullptr, scratch);
    const std::scoped_lock lock(turn);
    runs.for_each([&](std::size_t run, int z, int y, int, int) {
      const std::uint64_t key = runs.keys(0)[run];
      if (is_background(key)) return;
      const std::uint32_t number = index_.number(key, box.frame);
      if (number == objects_.size()) {
        const Label label = map_.value_of(key);
        if (const double value = label; value != std::floor(value)) {
          throw Error(
              "the labels are not all whole numbers; is this the image, or a map of "
              "probabilities?");
        }
        objects_.push_back({label, static_cast<std::int32_t>(box.frame)});
      }
      reach_layer(objects_[number], layout_.shape.depth > 1 ? z : y);
    });
  });
  const auto rank = [](const Object& object) { return std::pair(object.frame, object.label); };
  std::vector<std::uint32_t> order(objects_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return rank(objects_[i]); });
  places_.resize(order.size());
  std::vector<Object> sorted;
  sorted.reserve(order.size());
  for (const std::uint32_t number : order) {
    places_[number] = sorted.size();
    sorted.push_back(objects_[number]);
  }
  objects_ = std::move(sorted);
}

Runs LabelSource::read(const Box& layers, const Execution& execution) const {
  RunCollector collector;
  const Region region{{layers.frame, layers.z, layers.y, 0}, layers.shape()};
  region.pass(layout_of_keys(layout_), execution).run([&](const Box& part, Scratch& scratch, int) {
    const Box box = region.in_image(part);
    const LabelRuns runs(std::array{&map_}, box, nullptr, scratch);
    std::vector<std::uint32_t> sizes(box.depth * box.height);
    std::vector<Run> found;
    const auto left = static_cast<int>(box.x);
    runs.for_each([&](std::size_t run, int z, int y, int x, int end) {
      const std::uint64_t key = runs.keys(0)[run];
      if (is_background(key)) return;
      const std::uint32_t number = index_.find(key, layers.frame);
      if (number == KeyIndex::absent) throw Error("the labels changed while they were read");
      ++sizes[(z - box.z) * box.height + y - box.y];
      found.push_back({x - left, end - left, places_[number] + 1});
    });
    collector.add(part, make_runs(box.shape(), std::move(sizes), std::move(found)));
  });
  return collector.join(layers.shape());
}

}  // namespace isopleth
