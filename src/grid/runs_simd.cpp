#include <bit>
#include <limits>
#include <numeric>

#include "grid/runs.hpp"
#include "image/pixel_type.hpp"
#include "image/simd.hpp"
#include "isopleth/error.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "grid/runs_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A bit for each of `count` bytes, at most 64, that is 0.
HWY_INLINE std::uint64_t zero_byte_bits(const std::uint8_t* bytes, std::int64_t count) {
  const hn::CappedTag<std::uint8_t, 64> tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  std::uint64_t bits = 0;
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    std::uint64_t part = 0;
    hn::StoreMaskBits(tag, hn::LoadU(tag, bytes + i) == hn::Zero(tag),
                      reinterpret_cast<std::uint8_t*>(&part));
    bits |= part << i;
  }
  for (; i < count; ++i) bits |= std::uint64_t{bytes[i] == 0} << i;
  return bits;
}

// Sets a bit where a run begins or ends, in `width / 64 + 1` words. Returns the number of runs.
std::uint32_t mark_run_edges(const std::uint8_t* row, std::int64_t width, bool inside,
                             std::uint64_t* edges) {
  const std::uint64_t flip = inside ? ~std::uint64_t{0} : 0;
  std::uint64_t before = 0;
  std::uint32_t count = 0;
  for (std::int64_t x = 0; x <= width; x += 64) {
    const std::uint64_t bits = x + 64 <= width ? zero_byte_bits(row + x, 64) ^ flip
                                               : (zero_byte_bits(row + x, width - x) ^ flip) &
                                                     ((std::uint64_t{1} << (width - x)) - 1);
    *edges = bits ^ (bits << 1 | before);
    count += std::popcount(*edges++);
    before = bits >> 63;
  }
  return count / 2;
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

Runs make_runs(const Shape& shape, std::vector<std::uint32_t> row_sizes, std::vector<Run> all) {
  const std::size_t total = std::accumulate(row_sizes.begin(), row_sizes.end(), std::size_t{0});
  if (std::max<std::size_t>(total, shape.width) >= std::numeric_limits<std::int32_t>::max())
    throw Error("the image has too many parts to number; crop it");
  row_sizes.resize(shape.depth * shape.height + 1);
  std::exclusive_scan(row_sizes.begin(), row_sizes.end(), row_sizes.begin(), 0U);
  all.resize(total);
  return {shape, std::move(all), std::move(row_sizes)};
}

Runs runs_of(const Grid<std::uint32_t>& labels, const Execution& execution) {
  const std::int64_t width = labels.width();
  std::vector<std::uint32_t> sizes(labels.rows());
  for_ranges(labels.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row) {
      const std::uint32_t* values = labels.row(row);
      std::uint32_t size = values[0] != 0 ? 1 : 0;
      for (std::int64_t x = 1; x < width; ++x)
        size += static_cast<int>(values[x] != 0) & static_cast<int>(values[x] != values[x - 1]);
      sizes[row] = size;
    }
  });
  Runs runs = make_runs(labels.shape(), std::move(sizes));
  for_ranges(labels.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    Run* out = runs.all.data() + runs.row_starts[first];
    for (std::int64_t row = first; row < last; ++row) {
      const std::uint32_t* values = labels.row(row);
      for (std::int32_t x = 0; x < width;) {
        const std::int32_t begin = x;
        while (x < width && values[x] == values[begin]) ++x;
        if (values[begin] != 0) *out++ = {begin, x, values[begin]};
      }
    }
  });
  for (const Run& run : runs.all) runs.count = std::max(runs.count, run.label);
  return runs;
}

std::vector<std::int64_t> label_sizes(const Runs& runs) {
  std::vector<std::int64_t> sizes(runs.count + 1);
  for (const Run& run : runs.all) sizes[run.label] += run.end - run.begin;
  return sizes;
}

Box bounds_of(const Runs& runs) {
  const Shape& shape = runs.shape;
  std::array low{shape.depth, shape.height, shape.width};
  std::array<std::int64_t, 3> high{};
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    for (const Run& run : runs.row(row)) {
      const std::int64_t y = row % shape.height;
      low = {std::min(low[0], row / shape.height), std::min(low[1], y),
             std::min<std::int64_t>(low[2], run.begin)};
      high = {row / shape.height + 1, std::max(high[1], y + 1),
              std::max<std::int64_t>(high[2], run.end)};
    }
  }
  return {0, low[0], low[1], low[2], high[0] - low[0], high[1] - low[1], high[2] - low[2]};
}

Runs keep_labels(const Runs& runs, const std::vector<bool>& kept) {
  const auto is_kept = [&](const Run& run) { return kept[run.label]; };
  std::vector<std::uint32_t> sizes(runs.rows());
  for (std::int64_t row = 0; row < runs.rows(); ++row)
    sizes[row] = std::ranges::count_if(runs.row(row), is_kept);
  Runs result = make_runs(runs.shape, std::move(sizes));
  std::vector<std::uint32_t> numbers(runs.count + 1);
  for (std::uint32_t label = 1; label <= runs.count; ++label) {
    if (kept[label]) numbers[label] = ++result.count;
  }
  std::ranges::copy_if(runs.all, result.all.begin(), is_kept);
  for (Run& run : result.all) run.label = numbers[run.label];
  return result;
}

void paint_runs(const Runs& runs, PixelType type, void* pixels, const Execution& execution,
                std::uint32_t offset) {
  const std::int64_t width = runs.shape.width;
  visit_type(type, [&]<class T>(T) {
    for_ranges(runs.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t row = first; row < last; ++row) {
        T* out = static_cast<T*>(pixels) + row * width;
        std::fill_n(out, width, 0);
        for (const Run& run : runs.row(row))
          std::fill(out + run.begin, out + run.end, static_cast<T>(run.label + offset));
      }
    });
  });
}

Parts parts_of(const Runs& runs, const Execution& execution) {
  Parts parts{Grid<std::uint32_t>(runs.shape), runs.count};
  paint_runs(runs, PixelType::uint32, parts.labels.data(), execution);
  return parts;
}

Runs runs_of(const std::uint8_t* mask, const Shape& shape, bool inside,
             const Execution& execution) {
  const std::int64_t rows = shape.depth * shape.height;
  Grid<std::uint64_t> edges({.height = rows, .width = shape.width / 64 + 1});
  std::vector<std::uint32_t> sizes(rows);
  for_ranges(rows, shape.width, execution, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row) {
      sizes[row] = ISOPLETH_DISPATCH(mark_run_edges)(mask + row * shape.width, shape.width, inside,
                                                     edges.row(row));
    }
  });

  Runs runs = make_runs(shape, std::move(sizes));
  runs.count = runs.all.empty() ? 0 : 1;
  for_ranges(rows, shape.width, execution, [&](std::int64_t first, std::int64_t last) {
    std::vector<std::int32_t> places(shape.width + 1);
    Run* out = runs.all.data() + runs.row_starts[first];
    for (std::int64_t row = first; row < last; ++row) {
      std::int32_t* end = places.data();
      for (std::int32_t word = 0; word < edges.width(); ++word) {
        for (std::uint64_t bits = edges.row(row)[word]; bits != 0; bits &= bits - 1)
          *end++ = 64 * word + std::countr_zero(bits);
      }
      for (const std::int32_t* pair = places.data(); pair < end; pair += 2)
        *out++ = {pair[0], pair[1], 1};
    }
  });
  return runs;
}

}  // namespace isopleth
#endif
