#include "spatial/runs.hpp"

#include <limits>
#include <numeric>

#include "image/pixel_type.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

template <class Label>
Runs collect_runs(const Shape& shape, Label label_at) {
  Runs runs{.shape = shape, .row_starts = {0}};
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    for (std::int32_t x = 0; x < shape.width;) {
      const std::int32_t begin = x;
      const std::uint32_t label = label_at(row * shape.width + x);
      while (x < shape.width && label_at(row * shape.width + x) == label) ++x;
      if (label != 0) runs.all.push_back({begin, x, label});
      runs.count = std::max(runs.count, label);
    }
    runs.row_starts.push_back(runs.all.size());
  }
  return runs;
}

}  // namespace

Runs runs_of(const Mask& mask, bool inside, const Execution&) {
  return collect_runs(mask.shape(), [&](std::size_t i) { return (mask[i] != 0) == inside; });
}

Runs runs_of(const Grid<std::uint32_t>& labels, const Execution&) {
  return collect_runs(labels.shape(), [&](std::size_t i) { return labels[i]; });
}

void paint_runs(const Runs& runs, PixelType type, void* pixels, const Execution& execution) {
  const std::int64_t width = runs.shape.width;
  visit_type(type, [&]<class T>(T) {
    for_ranges(runs.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t row = first; row < last; ++row) {
        T* out = static_cast<T*>(pixels) + row * width;
        std::fill_n(out, width, 0);
        for (const Run& run : runs.row(row)) std::fill(out + run.begin, out + run.end, run.label);
      }
    });
  });
}

Parts parts_of(const Runs& runs, const Execution& execution) {
  Parts parts{Grid<std::uint32_t>(runs.shape), runs.count};
  paint_runs(runs, PixelType::uint32, parts.labels.data(), execution);
  return parts;
}

}  // namespace isopleth
