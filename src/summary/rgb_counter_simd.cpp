#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "image/buffer.hpp"
#include "image/simd.hpp"
#include "summary/radix_sort.hpp"
#include "summary/rgb_counter.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "summary/rgb_counter_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

// The keys that `interleave_bits` gives.
void rgb_keys(const std::uint8_t* HWY_RESTRICT rgb, std::size_t count,
              std::uint32_t* HWY_RESTRICT keys) {
  const auto spread = [](std::uint32_t bits) HWY_ATTR {
    bits = (bits | bits << 8) & 0x00F00F;
    bits = (bits | bits << 4) & 0x0C30C3;
    return (bits | bits << 2) & 0x249249;
  };
  for (std::size_t i = 0; i < count; ++i) {
    keys[i] = spread(rgb[3 * i]) | spread(rgb[3 * i + 1]) << 1 | spread(rgb[3 * i + 2]) << 2;
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

constexpr std::size_t rgb_chunk = 4096;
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
    cell.sums[c] = channel_of_key(key, c) * count + unpack_channel(offset_sums, c);
  }
  return cell;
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
    const std::size_t taken = blocks_ ? 0 : count_colors(keys, count);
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
  if ((pending_ += count) >= std::size_t{1} << 31) settle_colors();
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

void RgbCounter::count_blocks(const std::uint32_t* keys, std::size_t count) {
  auto* blocks = reinterpret_cast<std::uint64_t*>(blocks_.get());
  const auto add_key = [&](std::uint32_t key) {
    std::uint64_t& word = blocks[key / block_size];
    if (__builtin_add_overflow(word, block_terms[key % block_size], &word)) [[unlikely]] {
      spilled_.push_back(rgb_cell(key & ~(block_size - 1), full_block, std::exchange(word, 0)));
    }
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
  counted.cells.reserve(whole_blocks ? order.size()
                                     : colors_.size() - std::ranges::count(colors_, 0));
  for (const auto [block, place] : order) {
    std::uint32_t* counts = colors_.data() + place * block_size;
    if (whole_blocks) {
      std::uint64_t total = 0;
      for (std::size_t i = 0; i < block_size; ++i) total += counts[i];
      if (total == 0) continue;
      ColorCell& cell = counted.cells.emplace_back(rgb_cell(block, total, 0));
      for (int c = 0; c < 3; ++c) {
        for (std::size_t i = 0; i < block_size; ++i) {
          cell.sums[c] += counts[i] * unpack_channel(block_terms[i], c);
        }
      }
    } else {
      for (std::size_t i = 0; i < block_size; ++i) {
        if (counts[i] != 0) counted.cells.push_back(rgb_cell(block + i, counts[i], 0));
      }
    }
    std::fill_n(counts, block_size, 0);
  }
  pending_ = rgb_chunk;
  merge(cells_, counted);
}

void RgbCounter::settle_blocks() {
  auto* blocks = reinterpret_cast<std::uint64_t*>(blocks_.get());
  ColorCells counted{.dropped_bits = rgb8_block_bits, .cells = std::exchange(spilled_, {})};
  std::ranges::sort(counted.cells, {}, &ColorCell::key);
  const auto spills = static_cast<std::ptrdiff_t>(counted.cells.size());
  constexpr std::size_t stretch = 16;
  for (std::size_t start = 0; start < block_total; start += stretch) {
    std::uint64_t any = 0;
    for (std::size_t i = 0; i < stretch; ++i) any |= blocks[start + i];
    for (std::size_t block = start; any != 0 && block < start + stretch; ++block) {
      const std::uint64_t word = std::exchange(blocks[block], 0);
      if (word == 0) continue;
      counted.cells.push_back(rgb_cell(block * block_size, word >> block_count_shift, word));
    }
  }
  std::ranges::inplace_merge(counted.cells, counted.cells.begin() + spills, {}, &ColorCell::key);
  merge(cells_, counted);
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
