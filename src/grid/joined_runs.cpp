#include "grid/joined_runs.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "image/pixel_type.hpp"

namespace isopleth {

void append_rows(const Runs& from, std::int64_t first, std::int64_t end, Runs& to) {
  if (to.row_starts.empty()) to.row_starts.push_back(0);
  const std::uint32_t shift = to.all.size() - from.row_starts[first];
  to.all.insert(to.all.end(), from.all.begin() + from.row_starts[first],
                from.all.begin() + from.row_starts[end]);
  for (std::int64_t row = first; row < end; ++row)
    to.row_starts.push_back(from.row_starts[row + 1] + shift);
}

Image paint_frames(std::span<const Runs> frames, const Shape& shape, const Execution& execution) {
  std::int64_t count = 0;
  for (const Runs& frame : frames) count += frame.count;
  Image labels(label_type(count), shape);
  std::byte* pixels = labels.bytes().data();
  std::uint32_t before = 0;
  for (const Runs& frame : frames) {
    paint_runs(frame, labels.type(), pixels, execution, before);
    pixels += labels.view().strides.frame;
    before += frame.count;
  }
  return labels;
}

void RunCollector::add(const Box& box, Runs runs) {
  if (runs.all.empty()) return;
  const std::scoped_lock lock(mutex_);
  tiles_.emplace(box.x, std::pair(box, std::move(runs)));
}

Runs RunCollector::join(const Shape& shape) {
  // A seam may have cut a run in two, so the first round counts them as they will be joined.
  std::vector<std::pair<std::int64_t, std::uint32_t>> ends_and_labels;
  const auto for_rows = [&](auto visit) {
    ends_and_labels.assign(shape.depth * shape.height, {});
    for (const auto& [left, tile] : tiles_) {
      const auto& [box, runs] = tile;
      for (std::int64_t i = 0; i < runs.rows(); ++i) {
        const std::span<const Run> own = runs.row(i);
        if (own.empty()) continue;
        const std::int64_t row = (box.z + i / box.height) * shape.height + box.y + i % box.height;
        const auto [end, label] =
            std::exchange(ends_and_labels[row], {left + own.back().end, own.back().label});
        const bool continues = end == left + own.front().begin && label == own.front().label;
        visit(row, own, static_cast<std::int32_t>(left), continues ? 1 : 0);
      }
    }
  };
  std::vector<std::uint32_t> sizes(shape.depth * shape.height);
  for_rows([&](std::int64_t row, auto own, int, int joined) { sizes[row] += own.size() - joined; });
  Runs whole = make_runs(shape, std::move(sizes));
  std::vector<std::uint32_t> next = whole.row_starts;
  for_rows([&](std::int64_t row, auto own, int left, int joined) {
    Run* out = whole.all.data() + next[row];
    if (joined > 0) out[-1].end = left + own.front().end;
    for (const Run& run : own.subspan(joined))
      *out++ = {left + run.begin, left + run.end, run.label};
    next[row] += own.size() - joined;
  });
  for (const auto& [left, tile] : tiles_) whole.count = std::max(whole.count, tile.second.count);
  tiles_.clear();
  return whole;
}

}  // namespace isopleth
