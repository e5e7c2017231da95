#include "io/spool.hpp"

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "isopleth/error.hpp"

namespace isopleth {

Spool::Item Spool::write(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  file_.append(bytes);
  return {std::exchange(size_, size_ + bytes.size()), bytes.size()};
}

Spool::Item Spool::hold(std::string bytes) {
  const std::ptrdiff_t room_left = room_ -= std::ssize(bytes);
  if (room_left >= 0) return {.held = std::move(bytes)};
  room_ += std::ssize(bytes);
  return write(bytes);
}

std::string Spool::take(Item item) {
  room_ += std::ssize(item.held);
  if (item.size == 0) return std::move(item.held);
  std::string bytes(item.size, '\0');
  const ssize_t got = pread(file_.descriptor(), bytes.data(), bytes.size(), item.offset);
  if (got == std::ssize(bytes)) return bytes;
  const std::error_code code(got < 0 ? errno : EIO, std::generic_category());
  throw FileError(file_.path(), "cannot be written: " + code.message(), code);
}

}  // namespace isopleth
