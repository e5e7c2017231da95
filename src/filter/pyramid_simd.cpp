#include <algorithm>

#include "filter/pyramid.hpp"
#include "image/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/pyramid_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

// `sums` has room for a row and five samples beside it, twice over for a step of 2.
template <int Step>
void binomial_filter(const PyramidLevel& from, const PyramidLevel& to, float* HWY_RESTRICT sums) {
  const std::int64_t width = from.width;
  for (std::int64_t y = 0; y < to.height; ++y) {
    const float* rows[5];
    for (int i = 0; i < 5; ++i)
      rows[i] = from.row(std::clamp<std::int64_t>(Step * y + i - 2, 0, from.height - 1));
    for (std::int64_t x = 0; x < width; ++x)
      sums[x + 2] = (rows[0][x] + rows[4][x]) + 4 * (rows[1][x] + rows[3][x]) + 6 * rows[2][x];
    sums[0] = sums[1] = sums[2];
    std::fill_n(sums + width + 2, 3, sums[width + 1]);
    float* HWY_RESTRICT out = to.row(y);
    const float* taps[5] = {sums, sums + 1, sums + 2, sums + 3, sums + 4};
    if constexpr (Step == 2) {
      // Parted once, or each of the five taps would shuffle.
      float* even = sums + width + 5;
      float* odd = even + to.width + 2;
      for (std::int64_t x = 0; x < to.width + 2; ++x) {
        even[x] = sums[2 * x];
        odd[x] = sums[2 * x + 1];
      }
      std::ranges::copy(std::array{even, odd, even + 1, odd + 1, even + 2}, taps);
    }
    for (std::int64_t x = 0; x < to.width; ++x)
      out[x] = ((taps[0][x] + taps[4][x]) + 4 * (taps[1][x] + taps[3][x]) + 6 * taps[2][x]) / 256;
  }
}

// Of the samples and the means between them, `count` from the `first` on.
void double_samples(const float* HWY_RESTRICT from, std::int64_t first, std::int64_t count,
                    float* HWY_RESTRICT to) {
  from += first / 2;
  if (first % 2 == 1) {
    *to++ = (from[0] + from[1]) / 2;
    ++from;
    --count;
  }
  for (std::int64_t i = 0; i < count / 2; ++i) {
    to[2 * i] = from[i];
    to[2 * i + 1] = (from[i] + from[i + 1]) / 2;
  }
  if (count % 2 == 1) to[count - 1] = from[count / 2];
}

void interpolate_row(const PyramidLevel& plane, std::int64_t y, std::int64_t x, std::int64_t count,
                     float gain, float* HWY_RESTRICT out) {
  const int level = plane.level;
  const std::int64_t first = x >> level;
  const float* above = plane.row(y >> level) + first;
  if (level == 0) {
    for (std::int64_t i = 0; i < count; ++i) out[i] = gain * above[i];
    return;
  }
  const float* below = plane.row(std::min((y >> level) + 1, plane.height - 1)) + first;
  const float share = static_cast<float>(y % (1 << level)) / static_cast<float>(1 << level);
  float buffers[2][longest_upsampled_row + 64];
  std::int64_t gaps = ((x + count - 1) >> level) - first + 1;
  const std::int64_t held = std::min(gaps + 1, plane.width - first);
  for (std::int64_t i = 0; i < held; ++i)
    buffers[0][i] = gain * (above[i] + share * (below[i] - above[i]));
  buffers[0][gaps] = buffers[0][held - 1];
  for (int i = 1; i < level; ++i, gaps *= 2)
    double_samples(buffers[(i - 1) % 2], 0, 2 * gaps + 1, buffers[i % 2]);
  double_samples(buffers[(level - 1) % 2], x - (first << level), count, out);
}

// Where slope * guide + offset, with the margin of the label's own pixels, beats `best`, it wins.
void offer_label(const PyramidLevel& guide, const PyramidLevel& slope, const PyramidLevel& offset,
                 const float* margins, const std::uint16_t* labels, std::uint16_t label,
                 float* HWY_RESTRICT best, std::uint16_t* HWY_RESTRICT winners) {
  float slopes[longest_upsampled_row];
  float offsets[longest_upsampled_row];
  for (std::int64_t y = 0; y < guide.height; ++y) {
    for (std::int64_t x = 0; x < guide.width; x += longest_upsampled_row) {
      const std::int64_t count = std::min(longest_upsampled_row, guide.width - x);
      interpolate_row(slope, y, x, count, 1, slopes);
      interpolate_row(offset, y, x, count, 1, offsets);
      const std::int64_t first = y * guide.width + x;
      for (std::int64_t i = 0; i < count; ++i) {
        const float margin = margins[first + i];
        const float share = slopes[i] * guide.values[first + i] + offsets[i] +
                            (labels[first + i] == label ? margin : 0);
        const float before = best[first + i];
        const std::uint16_t holder = winners[first + i];
        winners[first + i] = share > before ? label : holder;
        best[first + i] = std::max(before, share);
      }
    }
  }
}

void guide_labels(const PyramidLevel& guide, int k, const float* margins, std::uint16_t* labels,
                  Scratch& scratch) {
  // Edges of less variance than this are smoothed over.
  constexpr float faint = 0.01F;
  constexpr int window_level = 2;
  const std::size_t size = guide.size();
  const PyramidLevel plane = guide.blank(scratch);
  for (std::size_t i = 0; i < size; ++i) plane.values[i] = guide.values[i] * guide.values[i];
  const PyramidLevel square = pooled(plane, window_level, scratch);
  const PyramidLevel mean = pooled(guide, window_level, scratch);
  auto* best = scratch.take<float>(size);
  auto* winners = scratch.take<std::uint16_t>(size);
  std::fill_n(best, size, 0.0F);
  std::copy_n(labels, size, winners);
  std::vector<std::uint8_t> present(k + 1);
  for (std::size_t i = 0; i < size; ++i) present[labels[i]] = 1;

  Scratch own;
  for (int label = 1; label <= k; ++label, own.reset()) {
    if (present[label] == 0) continue;
    for (std::size_t i = 0; i < size; ++i) plane.values[i] = labels[i] == label ? 1 : 0;
    const PyramidLevel offset = pooled(plane, window_level, own);
    for (std::size_t i = 0; i < size; ++i) plane.values[i] *= guide.values[i];
    const PyramidLevel slope = pooled(plane, window_level, own);
    for (std::size_t i = 0; i < mean.size(); ++i) {
      const float variance = std::max(0.0F, square.values[i] - mean.values[i] * mean.values[i]);
      slope.values[i] = (slope.values[i] - mean.values[i] * offset.values[i]) / (variance + faint);
      offset.values[i] -= slope.values[i] * mean.values[i];
    }
    offer_label(guide, slope, offset, margins, labels, label, best, winners);
  }
  for (std::size_t i = 0; i < size; ++i) labels[i] = winners[i] * (labels[i] != 0 ? 1 : 0);
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

float PyramidLevel::at(std::int64_t y, std::int64_t x) const {
  if (level == 0) return row(y)[x];
  const auto between = [&](float first, float next, std::int64_t place) {
    const std::int64_t step = std::int64_t{1} << level;
    return first +
           static_cast<float>(place & (step - 1)) / static_cast<float>(step) * (next - first);
  };
  const auto along = [&](const float* samples) {
    return between(samples[x >> level], samples[std::min((x >> level) + 1, width - 1)], x);
  };
  return between(along(row(y >> level)), along(row(std::min((y >> level) + 1, height - 1))), y);
}

PyramidLevel blurred(const PyramidLevel& plane, Scratch& scratch) {
  const PyramidLevel out = plane.blank(scratch);
  ISOPLETH_DISPATCH(binomial_filter<1>)(plane, out, scratch.take<float>(plane.width + 5));
  return out;
}

PyramidLevel halved(const PyramidLevel& plane, Scratch& scratch) {
  const PyramidLevel out =
      PyramidLevel{nullptr, divide_up(plane.height, 2), divide_up(plane.width, 2), plane.level + 1}
          .blank(scratch);
  ISOPLETH_DISPATCH(binomial_filter<2>)(plane, out, scratch.take<float>(2 * plane.width + 10));
  return out;
}

PyramidLevel pooled(PyramidLevel plane, int level, Scratch& scratch) {
  while (plane.level < level) plane = halved(plane, scratch);
  return blurred(plane, scratch);
}

void upsample_row(const PyramidLevel& plane, std::int64_t y, std::int64_t x, std::int64_t count,
                  float gain, float* out) {
  ISOPLETH_DISPATCH(interpolate_row)(plane, y, x, count, gain, out);
}

Box aligned_around(const Box& box, int border, int step, const Shape& image) {
  Box around = box.grown(border, image);
  around.height += around.y % step;
  around.width += around.x % step;
  around.y -= around.y % step;
  around.x -= around.x % step;
  return around;
}

void follow_edges(const PyramidLevel& guide, int k, const float* margins, std::uint16_t* labels,
                  Scratch& scratch) {
  ISOPLETH_DISPATCH(guide_labels)(guide, k, margins, labels, scratch);
}

}  // namespace isopleth
#endif
