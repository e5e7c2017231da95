#pragma once

// The images that a command's arguments name.

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "segment/option_field.hpp"

namespace isopleth {

/// One image to work on.
struct Input {
  /// One file, or several that are the image's channels or slices.
  std::vector<std::filesystem::path> files;
  /// Why there is nothing to read, such as a folder without images.
  std::string problem;
  /// For a partner: how it was paired, if that was a guess.
  std::vector<std::string> notices = {};
  /// It was an argument itself, and not found in a folder.
  bool named = false;

  /// The files are the slices of one volume.
  bool slices = false;
  /// The folder of those slices, if it was the argument.
  std::filesystem::path folder = {};

  const std::filesystem::path& path() const { return folder.empty() ? files.front() : folder; }
};

/// How the inputs of a job are read.
struct InputOptions {
  std::string mask;
  std::optional<double> nodata;
  std::optional<int> page;
  std::string series;
  std::string variable = {};
  std::string axes;
  std::string spacing;
  bool stack = false;
  bool volume = false;
};

OptionFields input_fields(InputOptions& options);

/// Files as they are, and for a folder its images, or else the DICOM images below it. With `stack`
/// or `volume`, all of them make one input. Unless `keep_outputs`, an unedited output of ours is
/// skipped even if it is named, when its source is an input too. `notices` gets all that is
/// skipped.
std::vector<Input> list_inputs(const std::vector<std::string>& arguments,
                               const InputOptions& options, std::vector<std::string>& notices,
                               bool keep_outputs = false);

/// The inputs that the arguments gave as the slices of one; or the first that has a problem.
Input as_slices(const std::vector<Input>& inputs, const std::vector<std::string>& arguments);

/// Names the images in a folder that a scan passes over for their format; empty if there are none.
std::string unread_images_notice(const std::filesystem::path& folder);

/// Such as "a, b, c, d, e and 3 more".
std::string first_few(const std::vector<std::filesystem::path>& paths);

/// What an input's outputs may be called, best first. For a/x.png: x, a-x, x-png and a-x-png.
std::array<std::string, 4> output_names(const std::filesystem::path& input);

/// Shells complete the name of a store with one.
std::filesystem::path without_last_slash(const std::filesystem::path& path);

/// The file's name without its extension, which may have two parts as in `.nii.gz`. A folder keeps
/// its whole name.
std::string base_name(const std::filesystem::path& path);

/// What `base_name` takes off the name of a file.
std::string whole_extension(const std::filesystem::path& file);

}  // namespace isopleth
