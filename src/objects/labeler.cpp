#include "objects/labeler.hpp"

#include "grid/components.hpp"

namespace isopleth::detection {
namespace {

Patch largest_part(const Patch& patch, const Shape& shape) {
  const Box box = box_around(patch, shape.height);
  std::vector<std::uint32_t> sizes(box.depth * box.height);
  std::vector<Run> all;
  for (const RowRun& run : patch) {
    const auto [z, y] = std::div(std::int64_t{run.row}, shape.height);
    ++sizes[(z - box.z) * box.height + y - box.y];
    all.push_back({run.begin, run.end, 1});
  }
  Runs parts = make_runs({1, box.depth, box.height, shape.width}, std::move(sizes), std::move(all));
  connect_runs(parts, Connectivity::corners, {1});
  const std::vector<std::int64_t> pixels = label_sizes(parts);
  const auto largest = std::ranges::max_element(pixels) - pixels.begin();
  Patch kept;
  for (std::size_t i = 0; i < patch.size(); ++i) {
    if (parts.all[i].label == largest) kept.push_back(patch[i]);
  }
  return kept;
}

}  // namespace

bool ObjectFilter::keeps(std::span<const RowRun> pixels, const Shape& shape) const {
  const std::int64_t size = size_of_patch(pixels);
  if (size < min_pixels || size > max_pixels) return false;
  if (!exclude_border) return true;
  const Box box = box_around(pixels, shape.height);
  const auto inside = [](std::int64_t first, std::int64_t length, std::int64_t whole) {
    return whole == 1 || (first > 0 && first + length < whole);
  };
  return inside(box.z, box.depth, shape.depth) && inside(box.y, box.height, shape.height) &&
         inside(box.x, box.width, shape.width);
}

Runs ObjectFilter::apply(Runs objects) const {
  if (min_pixels <= 1 && max_pixels == INT64_MAX && !exclude_border) return objects;
  std::vector<bool> kept{false};
  for (const Patch& patch : patches_of(objects)) kept.push_back(keeps(patch, objects.shape));
  return keep_labels(objects, kept);
}

Patch OutlineLabeler::unclaimed(const Patch& outline) {
  if (const std::int64_t rows = outline.back().row + 1 - first_row_; rows > std::ssize(rows_))
    rows_.resize(rows);
  Patch free;
  for (RowRun run : outline) {
    const std::vector<Run>& row = rows_[run.row - first_row_];
    for (auto other = std::ranges::upper_bound(row, run.begin, {}, &Run::end);
         other != row.end() && other->begin < run.end; ++other) {
      if (other->begin > run.begin) free.push_back({run.row, run.begin, other->begin});
      run.begin = other->end;
    }
    if (run.begin < run.end) free.push_back(run);
  }
  return free;
}

void OutlineLabeler::add(const Patch& outline) {
  if (outline.empty()) return;
  Patch own = unclaimed(outline);
  if (2 * size_of_patch(own) < size_of_patch(outline)) return;
  own = largest_part(own, shape_);
  std::uint32_t label = 0;
  if (filter_.keeps(own, shape_)) {
    label = numbers_.size();
    numbers_.push_back(0);
  }
  claim(own, label);
}

void OutlineLabeler::cover(const Patch& outline) {
  numbers_.resize(2);
  if (!outline.empty()) claim(unclaimed(outline), 1);
}

void OutlineLabeler::claim(const Patch& free, std::uint32_t label) {
  for (const RowRun& run : free) {
    std::vector<Run>& row = rows_[run.row - first_row_];
    row.insert(std::ranges::upper_bound(row, run.begin, {}, &Run::end),
               {run.begin, run.end, label});
  }
}

Runs OutlineLabeler::take_rows(std::int64_t end) {
  const std::int64_t rows = end - std::exchange(first_row_, end);
  std::vector<std::uint32_t> sizes(rows);
  std::vector<Run> all;
  for (std::int64_t row = 0; row < rows && !rows_.empty(); ++row, rows_.pop_front()) {
    for (const Run& run : rows_.front()) {
      if (run.label == 0) continue;
      if (numbers_[run.label] == 0) numbers_[run.label] = ++count_;
      const std::uint32_t number = numbers_[run.label];
      if (sizes[row] == 0 || all.back().end != run.begin || all.back().label != number) {
        all.push_back({run.begin, run.end, number});
        ++sizes[row];
      }
      all.back().end = run.end;
    }
  }
  const Shape shape = shape_.depth > 1 ? Shape{1, rows / shape_.height, shape_.height, shape_.width}
                                       : Shape{1, 1, rows, shape_.width};
  Runs runs = make_runs(shape, std::move(sizes), std::move(all));
  runs.count = count_;
  return runs;
}

}  // namespace isopleth::detection
