#include "io/spool.hpp"

#include <libdeflate.h>

#include <memory>
#include <utility>

#include "io/decompressor.hpp"
#include "io/deflate_piece.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

std::string deflated(std::string_view bytes) {
  // Labels are runs, and looking for nothing else is several times as fast.
  constexpr std::string_view last_block("\3\0", 2);
  std::string runs =
      deflate_piece({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
  if (runs.size() < bytes.size() / 4) return runs.append(last_block);
  constexpr int fastest_level = 1;
  thread_local const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)>
      compressor(libdeflate_alloc_compressor(fastest_level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_deflate_compress_bound(compressor.get(), bytes.size()), '\0');
  return packed.substr(0, libdeflate_deflate_compress(compressor.get(), bytes.data(), bytes.size(),
                                                      packed.data(), packed.size()));
}

bool inflate_to(std::string& bytes, std::size_t size) {
  const Decompressor inflater = new_decompressor();
  const std::string packed = std::exchange(bytes, std::string(size, '\0'));
  return libdeflate_deflate_decompress(inflater.get(), packed.data(), packed.size(), bytes.data(),
                                       size, nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

Spool::Item Spool::write(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  file_.append(bytes);
  return {std::exchange(size_, size_ + bytes.size()), bytes.size()};
}

Spool::Item Spool::hold(std::string bytes) {
  const std::int64_t room_left = room_ -= std::ssize(bytes);
  if (room_left >= 0) return {.held = std::move(bytes)};
  room_ += std::ssize(bytes);
  Item item = write(deflated(bytes));
  item.plain_size = bytes.size();
  return item;
}

std::string Spool::take(Item item) {
  room_ += std::ssize(item.held);
  std::string bytes = item.size == 0 ? std::move(item.held) : file_.part(item.offset, item.size);
  if (bytes.size() >= item.size && (item.plain_size == 0 || inflate_to(bytes, item.plain_size)))
    return bytes;
  throw FileError(file_.path(), "cannot be written: its temporary file was damaged");
}

}  // namespace isopleth
