// Arithmetic on one block of points. Highway includes this once for each instruction set.

#if defined(ISOPLETH_BLOCK_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOPLETH_BLOCK_MATH_INL
#undef ISOPLETH_BLOCK_MATH_INL
#else
#define ISOPLETH_BLOCK_MATH_INL
#endif

#include <hwy/highway.h>

#include "cluster/point_blocks.hpp"

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The number of running sums in a block, whatever the vector width.
constexpr std::size_t block_sums = 8;
using BlockTag = hn::CappedTag<double, block_sums>;
constexpr BlockTag block_tag;
constexpr std::size_t block_lanes = hn::MaxLanes(block_tag);

/// A few vectors of points, worked on together so that they do not wait for each other.
constexpr std::size_t strip_vectors = points_per_block / block_sums;
constexpr std::size_t strip_points = strip_vectors * block_lanes;
struct Strip {
  // GCC would compile a default one without the instruction set, which NEON's vectors need.
  HWY_INLINE Strip() {}  // NOLINT(modernize-use-equals-default)

  hn::Vec<BlockTag> parts[strip_vectors];
  HWY_INLINE auto& operator[](std::size_t part) { return parts[part]; }
  HWY_INLINE const auto& operator[](std::size_t part) const { return parts[part]; }
};

HWY_INLINE Strip filled_strip(double value) {
  Strip strip;
  for (auto& part : strip.parts) part = hn::Set(block_tag, value);
  return strip;
}

/// Squared distances; `values` points into a block's first channel.
HWY_INLINE Strip strip_distances(const double* values, std::span<const double> center) {
  Strip sums;
  for (std::size_t part = 0; part < strip_vectors; ++part) {
    const auto gap =
        hn::LoadU(block_tag, values + part * block_lanes) - hn::Set(block_tag, center[0]);
    sums[part] = gap * gap;
  }
  for (const double coordinate : center.subspan(1)) {
    values += points_per_block;
    for (std::size_t part = 0; part < strip_vectors; ++part) {
      const auto gap =
          hn::LoadU(block_tag, values + part * block_lanes) - hn::Set(block_tag, coordinate);
      sums[part] = sums[part] + gap * gap;
    }
  }
  return sums;
}

HWY_INLINE void block_distances(const double* values, std::span<const double> center,
                                double* squared) {
  for (std::size_t lane = 0; lane < points_per_block; lane += strip_points) {
    const Strip strip = strip_distances(values + lane, center);
    for (std::size_t part = 0; part < strip_vectors; ++part) {
      hn::StoreU(strip[part], block_tag, squared + lane + part * block_lanes);
    }
  }
}

/// Adds `factors * (values - origin)` over a block to `block_sums` running sums.
HWY_INLINE void add_block_products(const double* factors, const double* values, double origin,
                                   double* sums) {
  for (std::size_t lane = 0; lane < block_sums; lane += block_lanes) {
    auto sum = hn::LoadU(block_tag, sums + lane);
    for (std::size_t at = lane; at < points_per_block; at += block_sums) {
      sum = sum + hn::LoadU(block_tag, factors + at) *
                      (hn::LoadU(block_tag, values + at) - hn::Set(block_tag, origin));
    }
    hn::StoreU(sum, block_tag, sums + lane);
  }
}

HWY_INLINE double total_of_sums(const double* sums) {
  return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

HWY_INLINE double block_dot(const double* left, const double* right) {
  double sums[block_sums] = {};
  add_block_products(left, right, 0, sums);
  return total_of_sums(sums);
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
