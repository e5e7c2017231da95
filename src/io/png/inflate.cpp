// RFC 1950 and RFC 1951 define the bits that are read and written here.

#include "io/png/inflate.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "image/driver.hpp"
#include "image/tile.hpp"
#include "io/bytes.hpp"
#include "io/decompressor.hpp"

namespace isopleth {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr std::size_t zlib_header_size = 2;
constexpr std::size_t adler_size = 4;

// At least 57 of them.
std::uint64_t bits_from(Bytes bytes, std::size_t bit) {
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes[bit / 8], sizeof word);
  return little_endian(word) >> bit % 8;
}

// A block with codes of its own starts with a complete code for their lengths.
bool has_complete_code(Bytes bytes, std::size_t block) {
  // The Kraft sums of any three lengths, in 128ths.
  static constexpr auto sums = [] {
    std::array<std::uint8_t, 512> table{};
    for (std::size_t i = 0; i < table.size(); ++i) {
      for (const int shift : {0, 3, 6}) table[i] += 128 >> (i >> shift & 7) & 127;
    }
    return table;
  }();
  const std::uint64_t count = 4 + (bits_from(bytes, block + 13) & 15);
  const std::uint64_t lengths =
      bits_from(bytes, block + 17) & ((std::uint64_t{1} << 3 * count) - 1);
  int sum = 0;
  for (int shift = 0; shift < 63; shift += 9) sum += sums[lengths >> shift & 511];
  return sum == 128;
}

// No match reaches further back than the window, so what follows a whole one needs nothing earlier.
bool inflates_alone(Bytes bytes, std::size_t bit) {
  std::vector<std::uint8_t> window(1 << MAX_WBITS);
  const Bytes rest = bytes.subspan(bit / 8 + 1);
  z_stream stream{.next_in = const_cast<Bytef*>(rest.data()),
                  .avail_in = static_cast<uInt>(std::min(rest.size(), 2 * window.size())),
                  .next_out = window.data(),
                  .avail_out = static_cast<uInt>(window.size())};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  inflatePrime(&stream, static_cast<int>(8 - bit % 8), bytes[bit / 8] >> bit % 8);
  inflate(&stream, Z_NO_FLUSH);
  inflateEnd(&stream);
  return stream.avail_out == 0;
}

// The first block from byte `begin` to `end` that is not the last, has its own codes and inflates
// alone.
std::optional<std::size_t> find_block(Bytes bytes, std::size_t begin, std::size_t end) {
  constexpr int step = 48;
  for (std::size_t first = 8 * begin; first < 8 * end; first += step) {
    // Its first bits are 0, 0 and 1.
    const std::uint64_t bits = bits_from(bytes, first);
    std::uint64_t starts = ~bits & ~bits >> 1 & bits >> 2 & ((std::uint64_t{1} << step) - 1);
    for (; starts != 0; starts &= starts - 1) {
      const std::size_t bit = first + std::countr_zero(starts);
      if (has_complete_code(bytes, bit) && inflates_alone(bytes, bit)) return bit;
    }
  }
  return std::nullopt;
}

// Overwrites the bits from `bit` on, and leaves those beside them.
void put_bits(std::uint8_t* bytes, std::size_t bit, std::string_view digits) {
  for (const char digit : digits) {
    bytes[bit / 8] = (bytes[bit / 8] & ~(1 << bit % 8)) | (digit - '0') << bit % 8;
    ++bit;
  }
}

// libdeflate takes only whole streams, so blocks with the fixed code make the piece one. That
// before it holds as many literals of 9 bits as keep the piece's bits at their place in a byte.
// Returns the part of `to` that holds the piece's own bytes.
std::optional<Bytes> inflate_piece(Bytes blocks, std::size_t first_bit, std::size_t end_bit,
                                   std::span<std::uint8_t> to) {
  const std::string end_of_block(7, '0');
  const std::size_t literals = (first_bit + 6) % 8;
  const std::string before =
      first_bit % 8 == 0 ? "" : "010" + std::string(9 * literals, '1') + end_of_block;
  const std::string after = end_bit == 8 * blocks.size() ? "" : "110" + end_of_block;
  const std::size_t length = before.size() + end_bit - first_bit;
  const std::size_t size = divide_up(length + after.size(), std::size_t{8});
  const std::shared_ptr<std::byte> buffer = allocate_buffer(size);
  auto* whole = reinterpret_cast<std::uint8_t*>(buffer.get());
  std::fill_n(whole, before.size() / 8, 0);
  std::fill(whole + length / 8, whole + size, 0);
  std::copy(&blocks[first_bit / 8], &blocks[(end_bit - 1) / 8] + 1, whole + before.size() / 8);
  put_bits(whole, 0, before);
  put_bits(whole, length, after);

  std::size_t used = 0;
  std::size_t made = 0;
  const libdeflate_result result = libdeflate_deflate_decompress_ex(
      new_decompressor().get(), whole, size, to.data(), to.size(), &used, &made);
  if (result != LIBDEFLATE_SUCCESS || used != size) return std::nullopt;
  return to.first(made).subspan(before.empty() ? 0 : literals);
}

}  // namespace

std::vector<std::size_t> find_cuts(Bytes stream, int count) {
  // Several of zlib's blocks.
  constexpr std::size_t searched_bytes = 1 << 17;
  const std::size_t pieces = std::min<std::size_t>(count, stream.size() / (2 * searched_bytes));
  // A valid header without a dictionary, in which the writer says that it took its fastest way.
  if (pieces < 2 || (stream[0] & 0x8f) != Z_DEFLATED || stream[1] >> 5 != 0 ||
      (stream[0] << 8 | stream[1]) % 31 != 0) {
    return {};
  }
  const Bytes blocks = stream.subspan(zlib_header_size);
  std::vector<std::size_t> cuts;
  for (std::size_t piece = 1; piece < pieces; ++piece) {
    const std::size_t begin = blocks.size() / pieces * piece;
    const std::optional<std::size_t> cut = find_block(blocks, begin, begin + searched_bytes);
    if (!cut) break;
    cuts.push_back(*cut);
  }
  return cuts;
}

bool inflate_pieces(Bytes stream, std::span<const std::size_t> cuts, std::span<std::uint8_t> to) {
  struct Piece {
    std::shared_ptr<std::byte> buffer;
    std::optional<Bytes> bytes;
    std::uint32_t checksum = 0;
  };
  const Bytes blocks = stream.first(stream.size() - adler_size).subspan(zlib_header_size);
  const int count = static_cast<int>(cuts.size()) + 1;
  std::vector<Piece> pieces(count);
  run_tasks(count, count, [&](std::int64_t i, int) {
    Piece& piece = pieces[i];
    // Only the first knows its place.
    if (i > 0) piece.buffer = allocate_buffer(to.size());
    auto* room = i > 0 ? reinterpret_cast<std::uint8_t*>(piece.buffer.get()) : to.data();
    piece.bytes = inflate_piece(blocks, i > 0 ? cuts[i - 1] : 0,
                                i + 1 < count ? cuts[i] : 8 * blocks.size(), {room, to.size()});
    if (piece.bytes)
      piece.checksum = libdeflate_adler32(1, piece.bytes->data(), piece.bytes->size());
  });

  std::size_t filled = 0;
  uLong checksum = 1;
  for (const Piece& piece : pieces) {
    const Bytes bytes = piece.bytes.value_or(Bytes());
    if (bytes.empty() || bytes.size() > to.size() - filled) return false;
    run_tasks(piece.buffer ? count : 0, count, [&](std::int64_t i, int) {
      const std::size_t begin = bytes.size() * i / count;
      std::memcpy(&to[filled + begin], &bytes[begin], bytes.size() * (i + 1) / count - begin);
    });
    // Only the length modulo Adler's prime counts, and zlib's type for it may have 32 bits.
    checksum =
        adler32_combine(checksum, piece.checksum, static_cast<z_off_t>(bytes.size() % 65521));
    filled += bytes.size();
  }
  const std::string_view stored(reinterpret_cast<const char*>(stream.data()), stream.size());
  return filled == to.size() &&
         checksum == number_at(stored, stored.size() - adler_size, 4, std::endian::big);
}

bool inflate_exactly(Bytes stream, std::span<std::uint8_t> to) {
  return libdeflate_zlib_decompress(new_decompressor().get(), stream.data(), stream.size(),
                                    to.data(), to.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace isopleth
