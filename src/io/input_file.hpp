#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

namespace isopleth {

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

/// The number of bytes read: fewer than `count` at the end of the file, -1 after a failure.
std::int64_t read_fully(int descriptor, std::uint64_t offset, void* to, std::size_t count) noexcept;

/// An open file that any number of threads can read at once. Once another program has changed it,
/// every read fails, so that no image is a mix of two. Throws FileError.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return stamp_.size; }
  int descriptor() const { return descriptor_; }

  /// The number of bytes read: fewer than `count` at the end of the file.
  std::int64_t read_at(std::uint64_t offset, void* to, std::size_t count) const;
  /// `count` bytes, or all that there are from `offset` on.
  std::string part(std::uint64_t offset, std::uint64_t count) const;
  std::string head(std::uint64_t count) const { return part(0, count); }
  std::string contents() const { return head(size()); }

  /// For those who read through the descriptor.
  void check_unchanged() const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
  FileStamp stamp_;
};

}  // namespace isopleth
