#include <algorithm>
#include <functional>

#include "image/pixel_type.hpp"
#include "image/simd.hpp"
#include "segment/labelers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/tally_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void blank_chunk(const std::uint8_t* HWY_RESTRICT valid, std::size_t count,
                 std::int32_t* HWY_RESTRICT labels, double* HWY_RESTRICT errors) {
  for (std::size_t i = 0; i < count; ++i) {
    labels[i] = valid[i] != 0 ? labels[i] : 0;
    errors[i] = valid[i] != 0 ? errors[i] : 0;
  }
}

template <class Label>
void narrow_labels(const std::int32_t* HWY_RESTRICT wide, std::size_t count,
                   Label* HWY_RESTRICT labels) {
  for (std::size_t i = 0; i < count; ++i) labels[i] = static_cast<Label>(wide[i]);
}

// With few classes, comparing whole vectors with each label beats counting pixel by pixel.
// Returns how many pixels it counted.
std::size_t count_few_labels(const std::uint8_t* labels, std::size_t count,
                             std::span<std::int64_t> counts) {
  const hn::ScalableTag<std::uint8_t> d;
  if (counts.size() > 2 * hn::Lanes(d)) return 0;
  count -= count % hn::Lanes(d);
  // The last label has the pixels that the others leave.
  counts.back() += static_cast<std::int64_t>(count);
  for (std::size_t label = 0; label + 1 < counts.size(); ++label) {
    const auto wanted = hn::Set(d, static_cast<std::uint8_t>(label));
    std::int64_t found = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; i += HWY_LANES(std::uint8_t)) {
      found +=
          static_cast<std::int64_t>(hn::CountTrue(d, hn::Eq(hn::LoadU(d, labels + i), wanted)));
    }
    counts[label] += found;
    counts.back() -= found;
  }
  return count;
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

void Tally::add(const Tally& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
  errors.add(other.errors);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i].add(other.steps[i]);
}

void Tally::count(std::span<const std::uint8_t> labels) {
  const std::size_t done =
      ISOPLETH_DISPATCH(count_few_labels)(labels.data(), labels.size(), counts);
  for (const std::uint8_t label : labels.subspan(done)) ++counts[label];
}

void Tally::count(std::span<const std::uint16_t> labels) {
  for (const std::uint16_t label : labels) ++counts[label];
}

void store_chunk(LabelChunk& chunk, const std::uint8_t* valid, int k, void* labels, Tally* tally) {
  if (valid != nullptr) {
    ISOPLETH_DISPATCH(blank_chunk)(valid + chunk.first, chunk.size, chunk.labels, chunk.errors);
  }
  if (label_type(k) == PixelType::uint8) {
    std::uint8_t* out = static_cast<std::uint8_t*>(labels) + chunk.first;
    ISOPLETH_DISPATCH(narrow_labels<std::uint8_t>)(chunk.labels, chunk.size, out);
    if (tally != nullptr) tally->count(std::span<const std::uint8_t>(out, chunk.size));
  } else {
    std::uint16_t* out = static_cast<std::uint16_t*>(labels) + chunk.first;
    ISOPLETH_DISPATCH(narrow_labels<std::uint16_t>)(chunk.labels, chunk.size, out);
    if (tally != nullptr) tally->count(std::span<const std::uint16_t>(out, chunk.size));
  }
  if (tally != nullptr) tally->errors.add({chunk.errors, chunk.size});
}

}  // namespace isopleth
#endif
