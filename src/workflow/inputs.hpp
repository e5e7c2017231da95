#pragma once

#include <array>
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
  /// About how the files were found, such as which others were passed over.
  std::vector<std::string> notices = {};
  /// It was an argument itself, and not found in a folder.
  bool named = false;

  const std::filesystem::path& path() const { return files.front(); }
};

/// Files as they are, and for a folder the images directly in it, by name, without hidden files
/// and our own outputs. A folder with a DICOM volume is one input; with `series`, a folder gives
/// nothing else. With `stack`, all of them make one input. Unless `keep_outputs`, an output of ours
/// is skipped even if it is named, when its source is an input too.
std::vector<Input> list_inputs(const std::vector<std::string>& arguments, bool stack = false,
                               const std::string& series = {}, bool keep_outputs = false);

/// Names the images in a folder that a scan passes over for their format; empty if there are none.
std::string unread_images_notice(const std::filesystem::path& folder);

/// What an input's outputs may be called, best first. For a/x.png: x, a-x, x-png and a-x-png.
std::array<std::string, 4> output_names(const std::filesystem::path& input);

/// The file's name without its extension, which may have two parts as in `.nii.gz`. A folder keeps
/// its whole name.
std::string base_name(const std::filesystem::path& path);

}  // namespace isopleth
