#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "image/driver.hpp"

namespace isopleth {

/// Deflate blocks that end on a byte boundary and do not end the stream, so that pieces made on
/// different threads can be joined. It looks for runs only, which is what filtered rows have.
std::string deflate_piece(std::span<const std::uint8_t> bytes);

/// What stands before and after the pieces in a zlib stream, whose bytes have this checksum.
inline constexpr std::string_view zlib_header = "\x78\x01";
std::string zlib_ending(std::uint32_t adler);

/// Calls `encode(index, worker)` for each block in parallel, and `emit(index, result)` in order on
/// the calling thread. Only a few blocks for each worker are held at a time.
template <class Encode, class Emit>
void encode_in_order(std::int64_t blocks, int workers, Encode encode, Emit emit) {
  constexpr std::int64_t held_per_worker = 32;
  const std::int64_t batch = held_per_worker * workers;
  for (std::int64_t first = 0; first < blocks; first += batch) {
    std::vector<decltype(encode(first, 0))> results(std::min(batch, blocks - first));
    run_tasks(results.size(), workers,
              [&](std::int64_t i, int worker) { results[i] = encode(first + i, worker); });
    for (std::size_t i = 0; i < results.size(); ++i) emit(first + i, results[i]);
  }
}

}  // namespace isopleth
