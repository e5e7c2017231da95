#include <algorithm>

#include "grid/rows.hpp"
#include "image/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "grid/rows_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Sums the values from `first` on, as far as whole vectors reach, and returns where it stopped.
template <class Tag>
std::size_t weigh_vectors(Tag tag, const float* const* rows, std::span<const float> weights,
                          std::size_t first, std::size_t count, float* out) {
  const std::size_t lanes = hn::Lanes(tag);
  // Four sums at once hide the latency of the additions.
  for (; first + 4 * lanes <= count; first += 4 * lanes) {
    auto a = hn::Zero(tag);
    auto b = a;
    auto c = a;
    auto d = a;
    for (std::size_t k = 0; k < weights.size(); ++k) {
      const auto weight = hn::Set(tag, weights[k]);
      const float* row = rows[k] + first;
      a += weight * hn::LoadU(tag, row);
      b += weight * hn::LoadU(tag, row + lanes);
      c += weight * hn::LoadU(tag, row + 2 * lanes);
      d += weight * hn::LoadU(tag, row + 3 * lanes);
    }
    hn::StoreU(a, tag, out + first);
    hn::StoreU(b, tag, out + first + lanes);
    hn::StoreU(c, tag, out + first + 2 * lanes);
    hn::StoreU(d, tag, out + first + 3 * lanes);
  }
  for (; first < count && lanes <= count; first += lanes) {
    const std::size_t at = std::min(first, count - lanes);
    auto sum = hn::Zero(tag);
    for (std::size_t k = 0; k < weights.size(); ++k)
      sum += hn::Set(tag, weights[k]) * hn::LoadU(tag, rows[k] + at);
    hn::StoreU(sum, tag, out + at);
  }
  return first;
}

void weigh_rows(const float* const* rows, std::span<const float> weights, std::size_t count,
                float* out) {
  const std::size_t done = weigh_vectors(hn::ScalableTag<float>(), rows, weights, 0, count, out);
  weigh_vectors(hn::CappedTag<float, 1>(), rows, weights, done, count, out);
}

void pick_from_rows(const float* a, const float* b, std::size_t count, bool larger, float* out) {
  const hn::ScalableTag<float> tag;
  std::size_t i = 0;
  for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
    const auto first = hn::LoadU(tag, a + i);
    const auto second = hn::LoadU(tag, b + i);
    hn::StoreU(larger ? hn::Max(first, second) : hn::Min(first, second), tag, out + i);
  }
  for (; i < count; ++i) out[i] = larger ? std::max(b[i], a[i]) : std::min(b[i], a[i]);
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

void add_weighted_rows(const float* const* rows, std::span<const float> weights, std::size_t count,
                       float* out) {
  ISOPLETH_DISPATCH(weigh_rows)(rows, weights, count, out);
}

void extreme_of_rows(const float* a, const float* b, std::size_t count, bool larger, float* out) {
  ISOPLETH_DISPATCH(pick_from_rows)(a, b, count, larger, out);
}

}  // namespace isopleth
#endif
