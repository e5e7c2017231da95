#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/steady_sum.hpp"
#include "image/tile.hpp"

namespace isopleth {

/// What labeling found.
struct Tally {
  /// By label, so the first one counts the pixels that are left out.
  std::vector<std::int64_t> counts;
  SteadySum errors;

  void add(const Tally& other);
  void count(std::span<const std::uint8_t> labels);
  void count(std::span<const std::uint16_t> labels);
};

/// A few pixels whose labels and squared errors are known, but not yet stored.
struct LabelChunk {
  static constexpr std::size_t capacity = 1024;

  std::size_t first = 0;
  std::size_t size = 0;
  alignas(64) std::int32_t labels[capacity];
  alignas(64) double errors[capacity];
};

/// Writes the chunk into its tile's `labels`, with 0 where `valid` says so, and counts it in
/// `tally` unless that is null.
void store_chunk(LabelChunk& chunk, const std::uint8_t* valid, int k, void* labels, Tally* tally);

}  // namespace isopleth
