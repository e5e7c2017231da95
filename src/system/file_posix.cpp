#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <string>

#include "system/file.hpp"

namespace isopleth {
namespace {

constexpr mode_t mode_before_umask = 0666;

thread_local volatile std::sig_atomic_t page_was_lost = 0;

FileStamp stamp_from(const struct stat& status) {
#ifdef __APPLE__
  const timespec time = status.st_mtimespec;
#else
  const timespec time = status.st_mtim;
#endif
  constexpr std::uint64_t nanoseconds = 1'000'000'000;
  return {{status.st_dev, status.st_ino},
          static_cast<std::uint64_t>(status.st_size),
          static_cast<std::int64_t>(time.tv_sec * nanoseconds + time.tv_nsec)};
}

// Touching a mapped page that the file no longer has would end the process.
void survive_lost_pages() {
  static const auto page_size = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int number, siginfo_t* fault, void*) {
    char* page = static_cast<char*>(fault->si_addr);
    page -= reinterpret_cast<std::uintptr_t>(page) % page_size;
    page_was_lost = 1;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) {
      std::signal(number, SIG_DFL);
      std::raise(number);
    }
  };
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace

std::error_code last_system_error() {
  return {errno, std::generic_category()};
}

std::optional<FileStamp> stamp_of(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return stamp_from(status);
}

bool may_write(const std::filesystem::path& path) {
  return access(path.c_str(), W_OK) == 0;
}

bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

OpenFile OpenFile::to_read(const std::filesystem::path& path) {
  return OpenFile(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

OpenFile OpenFile::create(const std::filesystem::path& path) {
  return OpenFile(open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode_before_umask));
}

OpenFile OpenFile::create_unnamed([[maybe_unused]] const std::filesystem::path& folder) {
#ifdef O_TMPFILE
  // Only /proc can give such a file its name later.
  if (access("/proc/self/fd", X_OK) == 0) {
    return OpenFile(
        open((folder / ".").c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode_before_umask));
  }
#endif
  return {};
}

std::int64_t OpenFile::read_at(std::uint64_t offset, void* to, std::size_t count) const noexcept {
  // macOS refuses 2 GB at once.
  constexpr std::size_t most = 1 << 30;
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got =
        pread(handle_, static_cast<char*>(to) + done, std::min(count - done, most), offset + done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return -1;
    if (got > 0) done += got;
  }
  return done;
}

bool OpenFile::write_at(std::uint64_t offset, std::string_view bytes) const noexcept {
  constexpr std::size_t most = 1 << 30;
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written =
        pwrite(handle_, bytes.data() + done, std::min(bytes.size() - done, most), offset + done);
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) done += written;
  }
  return true;
}

std::optional<FileStamp> OpenFile::stamp() const {
  struct stat status {};
  if (fstat(handle_, &status) != 0) return std::nullopt;
  return stamp_from(status);
}

void OpenFile::take_permissions_of(const std::filesystem::path& other) const {
  struct stat status {};
  if (stat(other.c_str(), &status) == 0) fchmod(handle_, status.st_mode & mode_before_umask);
}

bool OpenFile::give_name(const std::filesystem::path& path) const {
  const std::string self = "/proc/self/fd/" + std::to_string(handle_);
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool OpenFile::is_one_of_many() const {
  // Each file gets the lowest free number, and a usual limit is 256 or 1,024.
  return handle_ > 128;
}

bool OpenFile::close() noexcept {
  return handle_ == closed || ::close(std::exchange(handle_, closed)) == 0;
}

void* OpenFile::map(std::uint64_t size) const {
  survive_lost_pages();
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, handle_, 0);
  return start == MAP_FAILED ? nullptr : start;
}

void unmap(void* start, std::uint64_t size) {
  munmap(start, size);
}

void release_mapped(void* start, std::uint64_t size) {
  madvise(start, size, MADV_DONTNEED);
}

bool lost_mapped_page() {
  return std::exchange(page_was_lost, 0) != 0;
}

}  // namespace isopleth
