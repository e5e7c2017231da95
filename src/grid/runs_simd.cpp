#include <bit>

#include "grid/runs.hpp"
#include "image/simd.hpp"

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
