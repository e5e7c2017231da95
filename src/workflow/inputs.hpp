#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace isopleth {

/// One image to work on.
struct Input {
  /// One file, or several that are the channels of the image.
  std::vector<std::filesystem::path> files;
  /// Why there is nothing to read, such as a folder without images.
  std::string problem;

  const std::filesystem::path& path() const { return files.front(); }
};

/// Files as they are, and for a folder the images directly in it, by name, without hidden files
/// and our own outputs. A folder with a DICOM volume is one input; with `series`, a folder gives
/// nothing else. With `stack`, all of them make one input.
std::vector<Input> list_inputs(const std::vector<std::string>& arguments, bool stack = false,
                               const std::string& series = {});

/// The file's name without its extension, which may have two parts as in `.nii.gz`. A folder keeps
/// its whole name.
std::string base_name(const std::filesystem::path& path);

}  // namespace isopleth
