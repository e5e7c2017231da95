#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/atomic_file.hpp"
#include "workflow/outputs.hpp"

namespace isopleth {

/// Files that appear together, on `commit`, or not at all. None replaces a protected file.
class StagedOutputs {
 public:
  explicit StagedOutputs(const ProtectedFiles& read, int threads = 0)
      : protected_(read), threads_(threads) {}

  /// Adds a notice if the file cannot say where the labels lie.
  void add_labels(const std::filesystem::path& path, const Image& labels, const Geometry& geometry,
                  std::vector<std::string>& notices);
  void add_image(const std::filesystem::path& path, const Image& image,
                 const Geometry& geometry = {});
  void add_text(const std::filesystem::path& path, std::string_view text);

  void commit() { commit_all(files_); }

 private:
  const ProtectedFiles& protected_;
  int threads_;
  std::vector<StagedFile> files_;
};

}  // namespace isopleth
