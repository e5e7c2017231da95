#include "io/png/image_data.hpp"

#include <libdeflate.h>
#include <png.h>

#include <atomic>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "image/driver.hpp"
#include "io/limits.hpp"
#include "io/png/inflate.hpp"

namespace isopleth {
namespace {

// Moves the data of the IDAT chunks together, into one zlib stream. Nothing if a chunk is damaged,
// or if one that matters follows them.
std::optional<std::span<const std::uint8_t>> join_image_data(std::span<std::uint8_t> chunks) {
  constexpr std::size_t length_type_and_crc = 12;
  constexpr char ancillary_bit = 0x20;
  std::size_t joined = 0;
  bool ended = false;
  for (std::span<std::uint8_t> rest = chunks; rest.size() >= length_type_and_crc;) {
    const std::size_t length = png_get_uint_32(rest.data());
    if (length > rest.size() - length_type_and_crc) break;
    if (libdeflate_crc32(0, &rest[4], 4 + length) != png_get_uint_32(&rest[8 + length])) break;
    const std::string_view type(reinterpret_cast<const char*>(&rest[4]), 4);
    if (type == "IEND") return chunks.first(joined);
    if (type == "IDAT" && !ended) {
      std::memmove(&chunks[joined], &rest[8], length);
      joined += length;
    } else {
      if ((type[0] & ancillary_bit) == 0 || type == "eXIf") break;
      ended = true;
    }
    rest = rest.subspan(length + length_type_and_crc);
  }
  return std::nullopt;
}

// The first touch of a page takes as long as unfiltering it.
void touch_pages(std::span<std::byte> bytes) {
  constexpr std::size_t page = 4096;
  for (std::size_t at = 0; at < bytes.size(); at += page) bytes[at] = {};
}

bool inflate_rows(std::span<const std::uint8_t> stream, std::span<std::uint8_t> to, int workers,
                  Image& image) {
  // Each takes memory, and with more, inflating is no longer the slowest step.
  constexpr int most_pieces = 4;
  const std::vector<std::size_t> cuts = find_cuts(stream, std::min(workers, most_pieces));
  if (!cuts.empty()) return inflate_pieces(stream, cuts, to);
  bool sound = false;
  run_tasks(std::min(workers, 2), std::min(workers, 2), [&](std::int64_t task, int) {
    if (task == 0) sound = inflate_exactly(stream, to);
    if (task == 1) touch_pages(image.bytes());
  });
  return sound;
}

template <int Bits>
void unpack_samples(const std::uint8_t* row, std::size_t count, std::uint8_t* to) {
  constexpr std::size_t in_byte = 8 / Bits;
  const auto sample = [](std::uint8_t byte, std::size_t place) {
    return byte >> (8 - Bits * (place + 1)) & ((1 << Bits) - 1);
  };
  for (std::size_t i = 0; i < count / in_byte; ++i) {
    for (std::size_t place = 0; place < in_byte; ++place) {
      to[i * in_byte + place] = sample(row[i], place);
    }
  }
  for (std::size_t i = count - count % in_byte; i < count; ++i) {
    to[i] = sample(row[i / in_byte], i % in_byte);
  }
}

void store_samples(const std::uint8_t* row, std::size_t count, int bits, std::uint8_t* to) {
  if (bits == 1) unpack_samples<1>(row, count, to);
  if (bits == 2) unpack_samples<2>(row, count, to);
  if (bits == 4) unpack_samples<4>(row, count, to);
  if (bits == 8) std::memcpy(to, row, count);
  if (bits != 16) return;
  for (std::size_t i = 0; i < count; ++i) {
    reinterpret_cast<std::uint16_t*>(to)[i] = png_get_uint_16(row + 2 * i);
  }
}

// The first rows of pieces that can be unfiltered apart, then the end. Empty if a filter is
// unknown.
std::vector<std::int64_t> independent_pieces(const FilteredRows& rows) {
  constexpr std::int64_t least_rows = 256;
  std::vector<std::int64_t> starts{0};
  for (std::int64_t y = 0; y < rows.count; ++y) {
    const std::uint8_t filter = rows.bytes[y * (rows.row_size + 1)];
    if (filter >= PNG_FILTER_VALUE_LAST) return {};
    if (filter <= PNG_FILTER_VALUE_SUB && y >= starts.back() + least_rows) starts.push_back(y);
  }
  starts.push_back(rows.count);
  return starts;
}

}  // namespace

bool decode_png_image_data(std::span<std::uint8_t> chunks, int bits, int threads, Image& image) {
  // A few long rows would leave most lanes idle.
  constexpr std::int64_t least_rows = 16;
  // libdeflate cannot pause, so the filtered rows are held beside the image, if there is ample
  // room.
  constexpr double room = 8;
  constexpr std::size_t bytes_for_a_thread = 1 << 20;

  const std::size_t row_samples = image.shape().width * image.channels();
  FilteredRows rows{.count = image.shape().height,
                    .row_size = (row_samples * bits + 7) / 8,
                    .pixel_size = std::max<std::size_t>(1, image.channels() * bits / 8)};
  const std::size_t size = rows.count * (rows.row_size + 1);
  if (rows.count < least_rows || !fits_memory(room * size)) return false;

  const std::shared_ptr<std::byte> buffer = allocate_buffer(size);
  const std::span filtered(reinterpret_cast<std::uint8_t*>(buffer.get()), size);
  const int workers = worker_count(threads, image.bytes().size() / bytes_for_a_thread);
  const auto stream = join_image_data(chunks);
  if (!stream || !inflate_rows(*stream, filtered, workers, image)) return false;

  rows.bytes = filtered.data();
  const std::vector<std::int64_t> starts = independent_pieces(rows);
  if (starts.empty()) return false;
  auto* pixels = reinterpret_cast<std::uint8_t*>(image.bytes().data());
  const std::size_t stored_row = row_samples * size_of(image.type());
  std::atomic<bool> sound = true;
  run_tasks(std::ssize(starts) - 1, workers, [&](std::int64_t index, int) {
    FilteredRows piece = rows;
    piece.bytes += starts[index] * (rows.row_size + 1);
    piece.count = starts[index + 1] - starts[index];
    const auto store = [&](std::int64_t y, const std::uint8_t* row) {
      store_samples(row, row_samples, bits, pixels + (starts[index] + y) * stored_row);
    };
    if (!unfilter_rows(piece, store)) sound = false;
  });
  return sound;
}

}  // namespace isopleth
