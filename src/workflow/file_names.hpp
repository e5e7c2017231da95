#pragma once

#include <array>
#include <filesystem>
#include <string>

namespace isopleth {

/// What an input's outputs may be called, best first. For a/x.png: x, a-x, x-png and a-x-png.
std::array<std::string, 4> output_names(const std::filesystem::path& input);

/// The file's name without its extension, which may have two parts as in `.nii.gz`. A folder keeps
/// its whole name.
std::string base_name(const std::filesystem::path& path);

/// What `base_name` takes off the name of a file.
std::string whole_extension(const std::filesystem::path& file);

}  // namespace isopleth
