#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace isopleth {

/// False unless the zlib stream is sound and fills `to` exactly.
bool inflate_exactly(std::span<const std::uint8_t> stream, std::span<std::uint8_t> to);

/// Where the blocks of a zlib stream can be cut into at most `count` pieces of like size that
/// inflate apart, in bits from the first block. A stream of runs and literals, as OpenCV writes it,
/// has such places; one with matches from further back has none.
std::vector<std::size_t> find_cuts(std::span<const std::uint8_t> stream, int count);

/// As `inflate_exactly`, with a thread for each piece, and false too if a cut is none: the bytes of
/// a stored block can pass for blocks. Each piece but the first takes up to the memory of `to`.
bool inflate_pieces(std::span<const std::uint8_t> stream, std::span<const std::size_t> cuts,
                    std::span<std::uint8_t> to);

}  // namespace isopleth
