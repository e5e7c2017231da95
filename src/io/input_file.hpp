#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "system/file.hpp"

namespace isopleth {

/// An open file that any number of threads can read at once. Once another program has changed it,
/// every read fails, so that no image is a mix of two. Throws FileError.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return stamp_.size; }
  const OpenFile& file() const { return file_; }

  /// The number of bytes read: fewer than `count` at the end of the file.
  std::int64_t read_at(std::uint64_t offset, void* to, std::size_t count) const;
  /// `count` bytes, or all that there are from `offset` on.
  std::string part(std::uint64_t offset, std::uint64_t count) const;
  std::string head(std::uint64_t count) const { return part(0, count); }
  std::string contents() const { return head(size()); }

  /// For those who read through `file`.
  void check_unchanged() const;

 private:
  FileStamp stamp_now() const;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  OpenFile file_;
  FileStamp stamp_;
};

}  // namespace isopleth
