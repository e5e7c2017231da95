#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "io/limits.hpp"
#include "isopleth/error.hpp"

namespace isopleth {

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) fail();
  if (S_ISDIR(status.st_mode)) {
    throw FileError(path_, "is a folder, not a file", make_error_code(std::errc::is_a_directory));
  }
  if (!S_ISREG(status.st_mode)) throw FileError(path_, "is a pipe or device; save it as a file");
  size_ = status.st_size;
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail();
}

InputFile::~InputFile() {
  close(descriptor_);
}

void InputFile::fail() const {
  const std::error_code code(errno, std::generic_category());
  throw FileError(path_, "cannot be read: " + code.message(), code);
}

std::int64_t InputFile::read_at(std::uint64_t offset, void* to, std::size_t count) const noexcept {
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(to) + done, count - done, offset + done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return -1;
    if (got > 0) done += got;
  }
  return done;
}

std::string InputFile::head(std::uint64_t count) const {
  check_fits_memory(std::min(count, size_), "contents");
  std::string bytes(std::min(count, size_), '\0');
  const std::int64_t got = read_at(0, bytes.data(), bytes.size());
  if (got < 0) fail();
  bytes.resize(got);
  return bytes;
}

}  // namespace isopleth
