#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <random>
#include <set>
#include <shared_mutex>
#include <utility>

#include "io/input_file.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

constexpr mode_t mode_before_umask = 0666;

// The temporary names of marked files, for `abandon_staged_files`. Those of the library are left
// out, as a lock would not survive its users' forks.
struct TemporaryNames {
  /// Shared by whoever names or commits a file.
  std::shared_mutex gate;
  std::mutex mutex;
  std::set<std::filesystem::path> paths;
};

TemporaryNames& temporary_names() {
  // Never destroyed: a signal may come while the process exits.
  static auto* const names = new TemporaryNames;
  return *names;
}

std::shared_lock<std::shared_mutex> hold_off_abandoning(bool marked) {
  return marked ? std::shared_lock(temporary_names().gate) : std::shared_lock<std::shared_mutex>();
}

bool holds_other_bytes(const std::filesystem::path& path, const StagedFile& staged) {
  constexpr std::uint64_t part_size = 1 << 16;
  if (std::error_code missing; !exists(path, missing)) return false;
  try {
    const InputFile earlier(path);
    bool same = earlier.size() == staged.size();
    for (std::uint64_t at = 0; same && at < earlier.size(); at += part_size)
      same = earlier.part(at, part_size) == staged.part(at, part_size);
    return !same;
  } catch (const FileError&) {
    return true;
  }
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

StagedFile::StagedFile(std::filesystem::path path, Marked marked)
    : path_(std::move(path)), target_(path_), marked_(marked) {
  struct stat earlier {};
  const bool replaces = stat(path_.c_str(), &earlier) == 0;
  if (!replaces && errno != ENOENT) fail();
  if (replaces && !S_ISREG(earlier.st_mode)) {
    throw FileError(path_, "is a folder, pipe or device; name a file to write");
  }
  if (replaces) target_ = std::filesystem::canonical(path_);

  descriptor_ = open_without_name(target_.parent_path());
  if (descriptor_ < 0) {
    const auto lock = hold_off_abandoning(this->marked());
    take_temporary_name();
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
      descriptor_(std::exchange(other.descriptor_, -1)),
      marked_(other.marked_),
      changes_a_file_(other.changes_a_file_) {}

StagedFile::~StagedFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  if (!marked()) return;
  const std::lock_guard lock(temporary_names().mutex);
  temporary_names().paths.erase(temporary_);
}

void StagedFile::take_temporary_name() {
  // Of fixed length, because the target's name may be as long as names can be.
  std::random_device random;
  temporary_ =
      target_.parent_path() / fmt::format(".isopleth-{:08x}{:08x}.tmp", random(), random());
  if (!marked()) return;
  const std::lock_guard lock(temporary_names().mutex);
  temporary_names().paths.insert(temporary_);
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

void StagedFile::write_at(std::uint64_t offset, std::string_view bytes) {
  if (lseek(descriptor_, offset, SEEK_SET) < 0) fail();
  append(bytes);
}

std::string StagedFile::part(std::uint64_t offset, std::uint64_t count) const {
  std::string bytes(count, '\0');
  const std::int64_t got = read_fully(descriptor_, offset, bytes.data(), count);
  if (got < 0) fail();
  bytes.resize(got);
  return bytes;
}

std::uint64_t StagedFile::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail();
  return status.st_size;
}

void StagedFile::finish() {
  changes_a_file_ = marked() && holds_other_bytes(target_, *this);
  // A file without a name must stay open, and a high number shows that descriptors run short.
  constexpr int most_descriptors = 128;
  if (descriptor_ <= most_descriptors) return;
  const auto lock = hold_off_abandoning(marked());
  close_under_temporary_name();
}

void StagedFile::close_under_temporary_name() {
  if (descriptor_ < 0) return;
  if (temporary_.empty()) {
    take_temporary_name();
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail();
  }
  // Network file systems report a full disk only here.
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
}

void StagedFile::commit() {
  commit_all({this, 1});
}

void commit_all(std::span<StagedFile> files, std::span<const std::filesystem::path> obsolete) {
  const auto lock = hold_off_abandoning(!files.empty() && files[0].marked());
  for (StagedFile& file : files) file.close_under_temporary_name();
  for (const StagedFile& file : files) {
    if (rename(file.temporary_.c_str(), file.target_.c_str()) != 0) file.fail();
  }
  for (const std::filesystem::path& path : obsolete) unlink(path.c_str());
}

void abandon_staged_files() {
  TemporaryNames& names = temporary_names();
  names.gate.lock();
  const std::lock_guard lock(names.mutex);
  for (const std::filesystem::path& path : names.paths) unlink(path.c_str());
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
