#pragma once

// What the folders among a job's arguments hold.

#include <filesystem>
#include <string>
#include <vector>

namespace isopleth {

/// The images directly in a folder, by name, without hidden files and our own outputs. A folder
/// with a DICOM volume is one image; with `series`, nothing else counts. Throws FileError.
std::vector<std::filesystem::path> images_in(const std::filesystem::path& folder,
                                             const std::string& series);

/// Why a folder gives no input, with the folders below it that would.
std::string no_images_problem(const std::filesystem::path& folder);

/// Names the images in a folder that a scan passes over for their format; empty if there are none.
std::string unread_images_notice(const std::filesystem::path& folder);

/// Such as "a, b, c, d, e and 3 more".
std::string first_few(const std::vector<std::filesystem::path>& paths);

}  // namespace isopleth
