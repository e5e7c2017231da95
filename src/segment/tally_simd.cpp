#include <algorithm>
#include <functional>

#include "image/simd.hpp"
#include "segment/tally.hpp"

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
std::size_t count_few_labels([[maybe_unused]] const std::uint8_t* labels,
                             [[maybe_unused]] std::size_t count,
                             [[maybe_unused]] std::span<std::int64_t> counts) {
#if HWY_TARGET == HWY_SCALAR
  return 0;
#else
  const hn::ScalableTag<std::uint8_t> d;
  if (counts.size() > hn::Lanes(d)) return 0;
  count -= count % hn::Lanes(d);
  for (std::size_t label = 0; label < counts.size(); ++label) {
    const auto wanted = hn::Set(d, static_cast<std::uint8_t>(label));
    // A chunk is too short for a lane to count past 255.
    auto found = hn::Zero(d);
    for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
      found = hn::Sub(found, hn::VecFromMask(d, hn::Eq(hn::LoadU(d, labels + i), wanted)));
    }
    const hn::Repartition<std::uint64_t, decltype(d)> sums;
    counts[label] +=
        static_cast<std::int64_t>(hn::GetLane(hn::SumOfLanes(sums, hn::SumsOf8(found))));
  }
  return count;
#endif
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

void Tally::add(const Tally& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
  errors.add(other.errors);
}

PixelType label_type(int k) {
  return k <= 255 ? PixelType::uint8 : PixelType::uint16;
}

void store_chunk(LabelChunk& chunk, const std::uint8_t* valid, int k, void* labels, Tally* tally) {
  if (valid != nullptr) {
    ISOPLETH_DISPATCH(blank_chunk)(valid + chunk.first, chunk.size, chunk.labels, chunk.errors);
  }
  std::size_t counted = 0;
  if (label_type(k) == PixelType::uint8) {
    std::uint8_t* out = static_cast<std::uint8_t*>(labels) + chunk.first;
    ISOPLETH_DISPATCH(narrow_labels<std::uint8_t>)(chunk.labels, chunk.size, out);
    if (tally != nullptr)
      counted = ISOPLETH_DISPATCH(count_few_labels)(out, chunk.size, tally->counts);
  } else {
    std::uint16_t* out = static_cast<std::uint16_t*>(labels) + chunk.first;
    ISOPLETH_DISPATCH(narrow_labels<std::uint16_t>)(chunk.labels, chunk.size, out);
  }
  if (tally == nullptr) return;
  for (std::size_t i = counted; i < chunk.size; ++i) ++tally->counts[chunk.labels[i]];
  tally->errors.add({chunk.errors, chunk.size});
}

}  // namespace isopleth
#endif
