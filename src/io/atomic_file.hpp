#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace isopleth {

/// A file that appears at its path whole, on `commit`, or not at all. Until then it has no name
/// where the file system allows that, so a killed process leaves nothing. Throws FileError.
class StagedFile {
 public:
  explicit StagedFile(std::filesystem::path path);
  StagedFile(StagedFile&& other) noexcept;
  StagedFile& operator=(StagedFile&&) = delete;
  ~StagedFile();

  const std::filesystem::path& path() const { return path_; }

  void append(std::string_view bytes);
  /// For libraries that seek. Valid until `finish`.
  int descriptor() const { return descriptor_; }
  /// Ends the writing. Any number of finished files can wait for their commit.
  void finish();
  void commit();

  /// Does all that can fail for want of space before the first file appears.
  friend void commit_all(std::span<StagedFile> files);

 private:
  void close_under_temporary_name();
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  /// `path_`, or the file that it links to.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

void commit_all(std::span<StagedFile> files);

StagedFile stage_file(const std::filesystem::path& path, std::string_view content);
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace isopleth
