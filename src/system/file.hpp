#pragma once

// After a failure, which a false or negative result shows, `last_system_error` has the cause.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

namespace isopleth {

/// A number of `errno`, also on Windows.
std::error_code last_system_error();

/// What shows, without reading a file, that it is still the same.
struct FileStamp {
  /// The device and the file's number on it, which all its names and links share.
  std::pair<std::uint64_t, std::uint64_t> identity;
  std::uint64_t size = 0;
  std::int64_t modified = 0;

  bool operator==(const FileStamp&) const = default;
};

/// Nothing if there is no such file.
std::optional<FileStamp> stamp_of(const std::filesystem::path& path);

/// Whether this process may change a file, or add one to a folder.
bool may_write(const std::filesystem::path& path);

/// In one step, whether or not `to` exists.
bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// A file without a position, so that any number of threads can use it. No child inherits it.
class OpenFile {
 public:
  OpenFile() = default;
  OpenFile(OpenFile&& other) noexcept : handle_(std::exchange(other.handle_, closed)) {}
  OpenFile& operator=(OpenFile&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~OpenFile() { close(); }

  static OpenFile to_read(const std::filesystem::path& path);
  /// Fails if the name is taken.
  static OpenFile create(const std::filesystem::path& path);
  /// A file that vanishes unless it is given a name. Only some file systems of Linux have them.
  static OpenFile create_unnamed(const std::filesystem::path& folder);

  explicit operator bool() const { return handle_ != closed; }

  /// The number of bytes read: fewer than `count` at the end of the file.
  std::int64_t read_at(std::uint64_t offset, void* to, std::size_t count) const noexcept;
  bool write_at(std::uint64_t offset, std::string_view bytes) const noexcept;
  std::optional<FileStamp> stamp() const;

  /// As far as the file system allows.
  void take_permissions_of(const std::filesystem::path& other) const;
  bool give_name(const std::filesystem::path& path) const;
  /// Whether so many files were open before this one that the process should hold no more.
  bool is_one_of_many() const;
  /// Network file systems report a full disk only here.
  bool close() noexcept;

  /// The first `size` bytes, or null. If they are lost from the file they read as zeros, and
  /// `lost_mapped_page` says so. That takes a signal handler, so only the command maps files.
  void* map(std::uint64_t size) const;

 private:
  static constexpr std::intptr_t closed = -1;
  explicit OpenFile(std::intptr_t handle) : handle_(handle) {}

  std::intptr_t handle_ = closed;
};

void unmap(void* start, std::uint64_t size);
/// Stops what has been read of a mapping from counting as this process's memory.
void release_mapped(void* start, std::uint64_t size);
/// On this thread, since the last call.
bool lost_mapped_page();

}  // namespace isopleth
