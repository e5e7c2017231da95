#include "io/input_file.hpp"

#include <algorithm>

#include "io/limits.hpp"
#include "isopleth/error.hpp"

namespace isopleth {

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code code;
  const std::filesystem::file_status kind = status(path_, code);
  if (code) throw FileError(path_, "cannot be read: " + code.message(), code);
  if (is_directory(kind)) {
    throw FileError(path_, "is a folder, not a file", make_error_code(std::errc::is_a_directory));
  }
  if (!is_regular_file(kind)) throw FileError(path_, "is a pipe or device; save it as a file");
  file_ = OpenFile::to_read(path_);
  if (!file_) fail();
  stamp_ = stamp_now();
}

void InputFile::fail() const {
  const std::error_code code = last_system_error();
  throw FileError(path_, "cannot be read: " + code.message(), code);
}

FileStamp InputFile::stamp_now() const {
  const std::optional<FileStamp> stamp = file_.stamp();
  if (!stamp) fail();
  return *stamp;
}

void InputFile::check_unchanged() const {
  if (stamp_now() != stamp_) throw FileError(path_, "it changed while it was being read");
}

std::int64_t InputFile::read_at(std::uint64_t offset, void* to, std::size_t count) const {
  const std::int64_t got = offset < size() ? file_.read_at(offset, to, count) : 0;
  if (got < 0) fail();
  // A write renews the file's time before it changes a byte.
  check_unchanged();
  return got;
}

std::string InputFile::part(std::uint64_t offset, std::uint64_t count) const {
  count = std::min(count, size() - std::min(offset, size()));
  check_fits_memory(count, "contents");
  std::string bytes(count, '\0');
  bytes.resize(read_at(offset, bytes.data(), count));
  return bytes;
}

}  // namespace isopleth
