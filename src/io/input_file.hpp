#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace isopleth {

/// An open file that any number of threads can read at once. Throws FileError.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  int descriptor() const { return descriptor_; }

  /// The number of bytes read: fewer than `count` at the end of the file, -1 after a failure.
  std::int64_t read_at(std::uint64_t offset, void* to, std::size_t count) const noexcept;
  /// The first `count` bytes, or all that there are.
  std::string head(std::uint64_t count) const;
  std::string contents() const { return head(size_); }

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

}  // namespace isopleth
