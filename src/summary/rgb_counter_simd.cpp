#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "image/simd.hpp"
#include "image/tile.hpp"
#include "summary/color_cells.hpp"
#include "summary/sorting.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "summary/rgb_counter_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// What a channel adds to one byte of the keys. Those are at most three neighboring bits of it.
template <int Channel, int Byte, class D>
HWY_INLINE hn::Vec<D> key_bits(D d, hn::Vec<D> values) {
  constexpr int lowest = (8 * Byte - Channel + 2) / 3;
  constexpr int place = 3 * lowest + Channel - 8 * Byte;
  alignas(16) static constexpr auto table = [] {
    std::array<std::uint8_t, 16> spread{};
    for (int bits = 0; bits < 16; ++bits)
      spread[bits] = ((bits & 1) | (bits & 2) << 2 | (bits & 4) << 4) << place & 0xFF;
    return spread;
  }();
  const hn::Repartition<std::uint16_t, D> words;
  const auto shifted = hn::BitCast(d, hn::ShiftRight<lowest>(hn::BitCast(words, values)));
  return hn::TableLookupBytes(hn::LoadDup128(d, table.data()), hn::And(shifted, hn::Set(d, 7)));
}

template <int Byte, class D, class V>
HWY_INLINE V key_byte(D d, V red, V green, V blue) {
  return hn::Or(key_bits<0, Byte>(d, red),
                hn::Or(key_bits<1, Byte>(d, green), key_bits<2, Byte>(d, blue)));
}

// The keys that `interleave_bits` gives.
void rgb_keys(const std::uint8_t* HWY_RESTRICT rgb, std::size_t count,
              std::uint32_t* HWY_RESTRICT keys) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::uint8_t> d;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    for (std::size_t line = 0; line < 3 * hn::Lanes(d); line += 64)
      __builtin_prefetch(rgb + 3 * (i + count) + line);
    hn::Vec<decltype(d)> red, green, blue;
    hn::LoadInterleaved3(d, rgb + 3 * i, red, green, blue);
    hn::StoreInterleaved4(key_byte<0>(d, red, green, blue), key_byte<1>(d, red, green, blue),
                          key_byte<2>(d, red, green, blue), hn::Zero(d), d,
                          reinterpret_cast<std::uint8_t*>(keys + i));
  }
#endif
  const auto spread = [](std::uint32_t bits) HWY_ATTR {
    bits = (bits | bits << 8) & 0x00F00F;
    bits = (bits | bits << 4) & 0x0C30C3;
    return (bits | bits << 2) & 0x249249;
  };
  for (; i < count; ++i)
    keys[i] = spread(rgb[3 * i]) | spread(rgb[3 * i + 1]) << 1 | spread(rgb[3 * i + 2]) << 2;
}

// A bit for each of 64 values that is not 0.
template <class T>
std::uint64_t nonzero_bits(const T* values) {
  const hn::ScalableTag<T> d;
  std::uint64_t zeros = 0;
  for (std::size_t i = 0; i < 64; i += hn::Lanes(d)) {
    std::uint8_t bits[8] = {};
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, values + i), hn::Zero(d)), bits);
    zeros |= (bits[0] | std::uint64_t{bits[1]} << 8) << i;
  }
  return ~zeros;
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

constexpr std::size_t rgb_chunk = 1024;
constexpr std::size_t block_size = 1 << rgb8_block_bits;
constexpr std::size_t block_total = (1 << 24) / block_size;
constexpr int block_count_shift = 50;
constexpr std::uint64_t full_block = std::uint64_t{1} << (64 - block_count_shift);

constexpr std::uint64_t channel_of_key(std::uint32_t key, int channel) {
  std::uint32_t bits = key >> channel & 0x249249;
  bits = (bits | bits >> 2) & 0x0C30C3;
  bits = (bits | bits >> 4) & 0x00F00F;
  return (bits | bits >> 8) & 0xFF;
}

// What one pixel adds to its block's word.
constexpr auto block_terms = [] {
  std::array<std::uint64_t, block_size> terms{};
  for (std::uint32_t key = 0; key < block_size; ++key) {
    terms[key] = std::uint64_t{1} << block_count_shift;
    for (int c = 0; c < 3; ++c) terms[key] |= channel_of_key(key, c) << 16 * c;
  }
  return terms;
}();

ColorCell rgb_cell(std::uint32_t key, std::uint64_t count, std::uint64_t offset_sums) {
  ColorCell cell{key, count};
  for (int c = 0; c < 3; ++c) {
    cell.least |= channel_of_key(key, c) << 16 * c;
    cell.sums[c] = channel_of_key(key, c) * count + unpack_channel(offset_sums, c);
  }
  return cell;
}

// Of 64 values, without a branch for each.
template <class T, class Take>
void for_each_nonzero(const T* values, Take take) {
  for (std::uint64_t bits = ISOPLETH_DISPATCH(nonzero_bits<T>)(values); bits != 0;
       bits &= bits - 1) {
    take(std::countr_zero(bits));
  }
}

}  // namespace

RgbCounter::RgbCounter(ColorCells cells) : cells_(std::move(cells)), block_places_(block_total) {
  colors_.reserve(rgb8_block_limit(cells_.capacity) * block_size);
}

void RgbCounter::add(const Tile& row) {
  std::uint32_t keys[rgb_chunk];
  const std::size_t pixels = row.box.pixels();
  for (std::size_t first = 0; first < pixels; first += rgb_chunk) {
    const std::size_t count = std::min(rgb_chunk, pixels - first);
    ISOPLETH_DISPATCH(rgb_keys)(row.values<std::uint8_t>() + 3 * first, count, keys);
    std::size_t taken = blocks_ ? 0 : count_colors(keys, count);
    // A block's sums would not tell its least color, so then the table starts over instead.
    while (cells_.keeps_least && taken < count) {
      settle_colors();
      taken += count_colors(keys + taken, count - taken);
    }
    if (taken == count) continue;
    if (!blocks_) {
      cells_.dropped_bits = std::max(cells_.dropped_bits, rgb8_block_bits);
      settle_colors();
      blocks_ = allocate_buffer(block_total * sizeof(std::uint64_t));
      std::memset(blocks_.get(), 0, block_total * sizeof(std::uint64_t));
    }
    count_blocks(keys + taken, count - taken);
  }
}

std::size_t RgbCounter::count_colors(const std::uint32_t* keys, std::size_t count) {
  pending_ += count;
  if (pending_ >= std::size_t{1} << 31) settle_colors();
  std::uint16_t* places = block_places_.data();
  // The reserve in the constructor keeps this in place.
  std::uint32_t* colors = colors_.data();
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t block = keys[i] / block_size;
    if (places[block] == 0) [[unlikely]] {
      if (used_blocks_.size() == rgb8_block_limit(cells_.capacity)) return i;
      used_blocks_.push_back(block);
      places[block] = static_cast<std::uint16_t>(used_blocks_.size());
      colors_.resize(colors_.size() + block_size);
    }
    ++colors[(places[block] - 1) * block_size + keys[i] % block_size];
  }
  return count;
}

// The block's count has run over.
[[gnu::noinline]] void RgbCounter::spill(std::uint32_t block) {
  std::uint64_t& word = reinterpret_cast<std::uint64_t*>(blocks_.get())[block];
  spilled_.push_back(rgb_cell(block * block_size, full_block, std::exchange(word, 0)));
}

void RgbCounter::count_blocks(const std::uint32_t* keys, std::size_t count) {
  auto* blocks = reinterpret_cast<std::uint64_t*>(blocks_.get());
  const auto add_key = [&](std::uint32_t key) {
    const std::uint64_t term = block_terms[key % block_size];
    blocks[key / block_size] += term;
    if (blocks[key / block_size] < term) [[unlikely]]
      spill(key / block_size);
  };
  // Neighbors often share a block and would wait for each other, so distant parts take turns.
  constexpr std::size_t parts = 4;
  const std::size_t part = count / parts;
  for (std::size_t i = 0; i < part; ++i) {
#pragma GCC unroll 4
    for (std::size_t p = 0; p < parts; ++p) add_key(keys[p * part + i]);
  }
  for (std::size_t i = parts * part; i < count; ++i) add_key(keys[i]);
  if (spilled_.size() > block_total / 16) settle_blocks();
}

void RgbCounter::settle_colors() {
  std::vector<KeyedIndex> order(used_blocks_.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = {used_blocks_[i] * block_size, i};
  radix_sort(order);

  ColorCells counted{.dropped_bits = cells_.dropped_bits};
  const bool whole_blocks = cells_.dropped_bits >= rgb8_block_bits;
  counted.cells.reserve(whole_blocks ? order.size() : std::min(pending_, colors_.size()));
  for (const auto [block, place] : order) {
    std::uint32_t* counts = colors_.data() + place * block_size;
    ColorCell whole{.key = block, .least = UINT64_MAX};
    for_each_nonzero(counts, [&](std::size_t i) {
      const ColorCell color = rgb_cell(block + i, counts[i], 0);
      if (!whole_blocks) return counted.cells.push_back(color);
      whole.count += color.count;
      whole.least = std::min(whole.least, color.least);
      for (int c = 0; c < 3; ++c) whole.sums[c] += color.sums[c];
    });
    if (whole.count > 0) counted.cells.push_back(whole);
    block_places_[block / block_size] = 0;
  }
  used_blocks_.clear();
  colors_.clear();
  pending_ = rgb_chunk;
  merge(cells_, std::move(counted));
}

void RgbCounter::settle_blocks() {
  auto* blocks = reinterpret_cast<std::uint64_t*>(blocks_.get());
  ColorCells counted{.dropped_bits = rgb8_block_bits, .cells = std::exchange(spilled_, {})};
  std::ranges::sort(counted.cells, {}, &ColorCell::key);
  const auto spills = static_cast<std::ptrdiff_t>(counted.cells.size());
  counted.cells.reserve(cells_.capacity);
  for (std::size_t start = 0; start < block_total; start += 64) {
    for_each_nonzero(blocks + start, [&](std::size_t i) {
      const std::uint64_t word = std::exchange(blocks[start + i], 0);
      counted.cells.push_back(rgb_cell((start + i) * block_size, word >> block_count_shift, word));
    });
  }
  std::ranges::inplace_merge(counted.cells, counted.cells.begin() + spills, {}, &ColorCell::key);
  merge(cells_, std::move(counted));
}

ColorCells RgbCounter::finish() {
  if (blocks_) {
    settle_blocks();
  } else {
    settle_colors();
  }
  return std::move(cells_);
}

}  // namespace isopleth
#endif
