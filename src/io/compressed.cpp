#include "io/compressed.hpp"

#include <bzlib.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "io/bytes.hpp"
#include "io/decompressor.hpp"
#include "io/deflate_piece.hpp"
#include "io/limits.hpp"
#include "io/mark.hpp"

namespace isopleth {
namespace {

// Slower than libdeflate, but it can stop anywhere, and it tells a cut stream from a corrupt one.
class GzipStream {
 public:
  enum Wrapper { none = -MAX_WBITS, gzip_or_zlib = MAX_WBITS + 32 };

  explicit GzipStream(std::string_view packed, Wrapper wrapper = gzip_or_zlib) : rest_(packed) {
    if (inflateInit2(&stream_, wrapper) != Z_OK) throw std::bad_alloc();
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() { inflateEnd(&stream_); }

  /// True after the checksum of a member.
  bool complete() const { return complete_; }

  std::size_t read(std::span<std::byte> to) {
    std::size_t done = 0;
    while (done < to.size() && (!complete_ || rest_.starts_with(gzip_signature))) {
      if (complete_) inflateReset(&stream_);
      const uInt given = stream_.avail_in = std::min<std::size_t>(rest_.size(), UINT_MAX);
      const uInt room = stream_.avail_out = std::min<std::size_t>(to.size() - done, UINT_MAX);
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(rest_.data()));
      stream_.next_out = reinterpret_cast<Bytef*>(&to[done]);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      rest_.remove_prefix(given - stream_.avail_in);
      done += room - stream_.avail_out;
      complete_ = status == Z_STREAM_END;
      if (status == Z_BUF_ERROR) break;
      if (status != Z_OK && !complete_)
        throw Error("the file is corrupt: its deflated data is invalid");
    }
    return done;
  }

 private:
  std::string_view rest_;
  z_stream stream_{};
  bool complete_ = false;
};

// Data after the image is unpacked only to reach the checksum, so a little must not cost minutes.
class SurplusData {
 public:
  explicit SurplusData(std::size_t image_size) : allowed_(image_size + (16 << 20)) {}

  std::span<std::byte> next_room() {
    if (taken_ > allowed_)
      throw Error("the file is corrupt: it unpacks to far more than its header describes");
    taken_ += room_.size();
    return room_;
  }

 private:
  std::size_t allowed_;
  std::size_t taken_ = 0;
  std::vector<std::byte> room_ = std::vector<std::byte>(1 << 16);
};

// False unless whole members fill `to` exactly.
bool gunzip_exactly(std::string_view packed, std::span<std::byte> to) {
  const Decompressor state = new_decompressor();
  const auto unpack = packed.starts_with(gzip_signature) ? libdeflate_gzip_decompress_ex
                                                         : libdeflate_zlib_decompress_ex;
  while (!to.empty()) {
    std::size_t used = 0;
    std::size_t made = 0;
    if (unpack(state.get(), packed.data(), packed.size(), to.data(), to.size(), &used, &made) !=
        LIBDEFLATE_SUCCESS) {
      return false;
    }
    packed.remove_prefix(used);
    to = to.subspan(made);
  }
  return true;
}

std::string gzip_number(std::uint32_t value) {
  return {char(value), char(value >> 8), char(value >> 16), char(value >> 24)};
}

struct GzipPiece {
  std::string bytes;
  std::uint32_t checksum = 0;
  std::size_t plain_size = 0;
};

}  // namespace

Packing packing_of(const InputFile& file) {
  return file.head(gzip_signature.size()) == gzip_signature ? Packing::gzip : Packing::raw;
}

std::string unpacked_head(const InputFile& file, std::size_t count) {
  std::string bytes = file.head(count);
  if (!bytes.starts_with(gzip_signature)) return bytes;
  constexpr std::size_t longest_packed_head = 1 << 17;
  const std::string packed = file.head(longest_packed_head);
  bytes.resize(count);
  bytes.resize(GzipStream(packed).read(std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

std::string inflate_all(std::string_view packed) {
  constexpr std::size_t step = 1 << 18;
  constexpr std::size_t most_bytes = 500'000'000;
  GzipStream stream(packed, GzipStream::none);
  std::string bytes;
  while (!stream.complete()) {
    const std::size_t start = bytes.size();
    if (start > most_bytes) throw Error("its deflated data unpacks to more than 500 MB");
    // The string moves as it grows.
    check_fits_memory(3.0 * start, "deflated contents");
    bytes.resize(start + step);
    bytes.resize(start + stream.read(std::as_writable_bytes(std::span(bytes).subspan(start))));
    if (bytes.size() == start && !stream.complete()) throw_truncated();
  }
  return bytes;
}

void gunzip(std::string_view packed, std::span<std::byte> to) {
  if (gunzip_exactly(packed, to)) return;
  GzipStream stream(packed);
  if (stream.read(to) < to.size()) throw_truncated();
  for (SurplusData surplus(to.size()); !stream.complete();) {
    if (stream.read(surplus.next_room()) == 0 && !stream.complete()) throw_truncated();
  }
}

void bunzip2(std::string_view packed, std::span<std::byte> to) {
  SurplusData surplus(to.size());
  // Parallel compressors write several streams.
  while (!to.empty()) {
    bz_stream stream{};
    if (BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK) throw std::bad_alloc();
    const std::unique_ptr<bz_stream, decltype(&BZ2_bzDecompressEnd)> end(&stream,
                                                                         BZ2_bzDecompressEnd);
    for (int status = BZ_OK; status != BZ_STREAM_END;) {
      const std::span<std::byte> target = to.empty() ? surplus.next_room() : to;
      const unsigned given = stream.avail_in = std::min<std::size_t>(packed.size(), UINT_MAX);
      const unsigned room = stream.avail_out = std::min<std::size_t>(target.size(), UINT_MAX);
      stream.next_in = const_cast<char*>(packed.data());
      stream.next_out = reinterpret_cast<char*>(target.data());
      status = BZ2_bzDecompress(&stream);
      if (status < 0) throw Error("the file is corrupt: its bzip2 data is invalid");
      if (status == BZ_OK && given == 0 && room == stream.avail_out) throw_truncated();
      packed.remove_prefix(given - stream.avail_in);
      if (!to.empty()) to = to.subspan(room - stream.avail_out);
    }
  }
}

void append_pieces(StagedFile& file, std::int64_t count, Packing packing, int threads,
                   const std::function<std::vector<std::uint8_t>(std::int64_t)>& piece) {
  constexpr std::string_view empty_last_block("\x03\0", 2);
  // Without a name or a time.
  std::string header("\x1f\x8b\x08\0\0\0\0\0\0\xff", 10);
  if (file.marked() && file.size() == 0) {
    constexpr char has_comment = 0x10;
    header[3] = has_comment;
    header.append(blank_mark) += '\0';
  }
  const bool gzip = packing == Packing::gzip;
  if (packing != Packing::raw) file.append(gzip ? header : zlib_header);
  const auto add_up = gzip ? libdeflate_crc32 : libdeflate_adler32;
  const std::uint32_t sum_of_nothing = add_up(0, nullptr, 0);
  std::uint32_t checksum = sum_of_nothing;
  std::uint32_t size = 0;
  encode_in_order(
      count, worker_count(threads, count / 2),
      [&](std::int64_t index, int) {
        const std::vector<std::uint8_t> bytes = piece(index);
        if (packing == Packing::raw)
          return GzipPiece{{reinterpret_cast<const char*>(bytes.data()), bytes.size()}};
        return GzipPiece{deflate_piece(bytes), add_up(sum_of_nothing, bytes.data(), bytes.size()),
                         bytes.size()};
      },
      [&](std::int64_t, const GzipPiece& done) {
        file.append(done.bytes);
        checksum =
            (gzip ? crc32_combine : adler32_combine)(checksum, done.checksum, done.plain_size);
        size += done.plain_size;
      });
  if (packing == Packing::zlib) file.append(zlib_ending(checksum));
  if (gzip)
    file.append(
        std::string(empty_last_block).append(gzip_number(checksum)).append(gzip_number(size)));
}

}  // namespace isopleth
