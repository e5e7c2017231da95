#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace isopleth {

/// Deflate blocks that end on a byte boundary and do not end the stream, so that pieces made on
/// different threads can be joined. It looks for runs only, which is what filtered rows have.
std::string deflate_piece(std::span<const std::uint8_t> bytes);

/// What stands before and after the pieces in a zlib stream, whose bytes have this checksum.
inline constexpr std::string_view zlib_header = "\x78\x01";
std::string zlib_ending(std::uint32_t adler);

}  // namespace isopleth
