#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

#include "isopleth/error.hpp"

namespace isopleth {
namespace {

constexpr mode_t mode_before_umask = 0666;

// Of fixed length, because the target's name may be as long as names can be.
std::filesystem::path temporary_name_beside(const std::filesystem::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".isopleth-{:08x}{:08x}.tmp", random(), random());
}

int open_without_name([[maybe_unused]] const std::filesystem::path& folder) {
#ifdef O_TMPFILE
  // Only /proc can give such a file its name later.
  if (access("/proc/self/fd", X_OK) == 0) {
    return open((folder / ".").c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode_before_umask);
  }
#endif
  return -1;
}

}  // namespace

StagedFile::StagedFile(std::filesystem::path path) : path_(std::move(path)), target_(path_) {
  struct stat earlier {};
  const bool replaces = stat(path_.c_str(), &earlier) == 0;
  if (!replaces && errno != ENOENT) fail();
  if (replaces && !S_ISREG(earlier.st_mode)) {
    throw FileError(path_, "is a folder, pipe or device; name a file to write");
  }
  if (replaces) target_ = std::filesystem::canonical(path_);

  descriptor_ = open_without_name(target_.parent_path());
  if (descriptor_ < 0) {
    temporary_ = temporary_name_beside(target_);
    descriptor_ =
        open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode_before_umask);
    if (descriptor_ < 0) fail();
  }
  // A file that was made private stays private.
  if (replaces) fchmod(descriptor_, earlier.st_mode & mode_before_umask);
}

StagedFile::StagedFile(StagedFile&& other) noexcept
    : path_(std::move(other.path_)),
      target_(std::move(other.target_)),
      temporary_(std::exchange(other.temporary_, {})),
      descriptor_(std::exchange(other.descriptor_, -1)) {}

StagedFile::~StagedFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void StagedFile::fail() const {
  const std::error_code code(errno, std::generic_category());
  throw FileError(path_, "cannot be written: " + code.message(), code);
}

void StagedFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void StagedFile::finish() {
  // A file without a name must stay open, and a high number shows that descriptors run short.
  constexpr int most_descriptors = 128;
  if (descriptor_ > most_descriptors) close_under_temporary_name();
}

void StagedFile::close_under_temporary_name() {
  if (descriptor_ < 0) return;
  if (temporary_.empty()) {
    temporary_ = temporary_name_beside(target_);
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail();
  }
  // Network file systems report a full disk only here.
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
}

void StagedFile::commit() {
  close_under_temporary_name();
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void commit_all(std::span<StagedFile> files) {
  for (StagedFile& file : files) file.close_under_temporary_name();
  for (StagedFile& file : files) file.commit();
}

StagedFile stage_file(const std::filesystem::path& path, std::string_view content) {
  StagedFile file(path);
  file.append(content);
  file.finish();
  return file;
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  stage_file(path, content).commit();
}

}  // namespace isopleth
