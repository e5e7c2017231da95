#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "system/file.hpp"

namespace isopleth {

/// Whether a file gets the mark of the command's outputs. What the library writes is its user's
/// own.
enum class Marked : bool { no, yes };

/// A file that appears at its path whole, on `commit`, or not at all. Until then it has no name
/// where the file system allows that, so a killed process leaves nothing. Throws FileError.
class StagedFile {
 public:
  /// A folder, such as a Zarr store, takes the place of all that is at its path. A scratch file is
  /// never committed, and only lies on that path's disk.
  enum class Kind : std::uint8_t { file, folder, scratch };

  explicit StagedFile(std::filesystem::path path, Marked marked = Marked::no,
                      Kind kind = Kind::file);
  StagedFile(StagedFile&& other) noexcept;
  StagedFile& operator=(StagedFile&&) = delete;
  ~StagedFile();

  const std::filesystem::path& path() const { return path_; }
  bool marked() const { return marked_ == Marked::yes; }
  bool is_folder() const { return kind_ == Kind::folder; }
  /// Where a folder's files are written until the commit.
  const std::filesystem::path& folder() const { return temporary_; }

  /// These five are for use before `finish`.
  void append(std::string_view bytes);
  void write_at(std::uint64_t offset, std::string_view bytes);
  /// Shorter than `count` at the end of the file.
  std::string part(std::uint64_t offset, std::uint64_t count) const;
  std::uint64_t size() const;
  const OpenFile& file() const { return file_; }

  /// Ends the writing. Any number of finished files can wait for their commit.
  void finish();
  /// After `finish`, of a marked file: another file is at its path, with other bytes.
  bool changes_a_file() const { return changes_a_file_; }
  void commit();

  friend void commit_all(std::span<StagedFile> files,
                         std::span<const std::filesystem::path> obsolete);

 private:
  void take_temporary_name();
  void close_under_temporary_name();
  void take_place() const;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  /// `path_`, or the file that it links to.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  OpenFile file_;
  /// Where `append` goes on: at the end of what it or `write_at` wrote last.
  std::uint64_t position_ = 0;
  Marked marked_;
  Kind kind_;
  bool changes_a_file_ = false;
};

/// Does all that can fail for want of space before the first file appears, and at last removes the
/// obsolete ones.
void commit_all(std::span<StagedFile> files, std::span<const std::filesystem::path> obsolete = {});

/// For a process that is about to end: waits for the commits that have begun, lets no other begin,
/// and removes the temporary files.
void abandon_staged_files();

StagedFile stage_file(const std::filesystem::path& path, std::string_view content);
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace isopleth
