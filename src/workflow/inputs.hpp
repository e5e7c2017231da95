#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "segment/option_field.hpp"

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

/// How the inputs of a job are read.
struct InputOptions {
  std::string mask;
  std::optional<double> nodata;
  std::optional<int> page;
  std::string series;
  bool stack = false;
};

OptionFields input_fields(InputOptions& options);

/// Files as they are, and for a folder its images, or else the DICOM images below it. With `stack`,
/// all of them make one input. Unless `keep_outputs`, an output of ours is skipped even if it is
/// named, when its source is an input too.
std::vector<Input> list_inputs(const std::vector<std::string>& arguments,
                               const InputOptions& options = {}, bool keep_outputs = false);

}  // namespace isopleth
