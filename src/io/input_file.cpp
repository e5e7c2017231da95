#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "io/limits.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

FileStamp stamp_from(const struct stat& status) {
  constexpr std::uint64_t nanoseconds = 1'000'000'000;
  return {{status.st_dev, status.st_ino},
          static_cast<std::uint64_t>(status.st_size),
          static_cast<std::int64_t>(status.st_mtim.tv_sec * nanoseconds + status.st_mtim.tv_nsec)};
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return stamp_from(status);
}

std::int64_t read_fully(int descriptor, std::uint64_t offset, void* to,
                        std::size_t count) noexcept {
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got =
        pread(descriptor, static_cast<char*>(to) + done, count - done, offset + done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return -1;
    if (got > 0) done += got;
  }
  return done;
}

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) fail();
  if (S_ISDIR(status.st_mode)) {
    throw FileError(path_, "is a folder, not a file", make_error_code(std::errc::is_a_directory));
  }
  if (!S_ISREG(status.st_mode)) throw FileError(path_, "is a pipe or device; save it as a file");
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail();
  // Its name may have passed to another file meanwhile.
  fstat(descriptor_, &status);
  stamp_ = stamp_from(status);
}

InputFile::~InputFile() {
  close(descriptor_);
}

void InputFile::fail() const {
  const std::error_code code(errno, std::generic_category());
  throw FileError(path_, "cannot be read: " + code.message(), code);
}

void InputFile::check_unchanged() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail();
  if (stamp_from(status) != stamp_) throw FileError(path_, "it changed while it was being read");
}

std::int64_t InputFile::read_at(std::uint64_t offset, void* to, std::size_t count) const {
  const std::int64_t got = offset < size() ? read_fully(descriptor_, offset, to, count) : 0;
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
