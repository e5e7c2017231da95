#include "io/deflate_piece.hpp"

#include <zlib.h>

#include <new>

namespace isopleth {

std::string deflate_piece(std::span<const std::uint8_t> bytes) {
  constexpr int memory_level = 8;
  constexpr std::size_t room_to_flush = 64;
  std::string piece(compressBound(bytes.size()) + room_to_flush, '\0');
  z_stream stream{};
  if (deflateInit2(&stream, 1, Z_DEFLATED, -MAX_WBITS, memory_level, Z_RLE) != Z_OK) {
    throw std::bad_alloc();
  }
  stream.next_in = const_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(piece.data());
  stream.avail_out = piece.size();
  deflate(&stream, Z_SYNC_FLUSH);
  deflateEnd(&stream);
  piece.resize(stream.total_out);
  return piece;
}

}  // namespace isopleth
