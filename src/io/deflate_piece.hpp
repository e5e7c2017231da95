#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace isopleth {

/// Deflate blocks that end on a byte boundary and do not end the stream, so that pieces made on
/// different threads can be joined. It looks for runs only, which is what filtered rows have.
std::string deflate_piece(std::span<const std::uint8_t> bytes);

}  // namespace isopleth
