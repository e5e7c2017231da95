#pragma once

// What the folders among a job's arguments hold.

#include <filesystem>
#include <string>
#include <vector>

namespace isopleth {

/// As `visible_files`, but none for a file or for a folder that cannot be read.
std::vector<std::filesystem::path> files_if_folder(const std::filesystem::path& path);

/// The images directly in a folder, by name, without hidden files and our own outputs. A folder
/// with a DICOM volume is one image; with `series`, nothing else counts. Throws FileError.
std::vector<std::filesystem::path> images_in(const std::filesystem::path& folder,
                                             const std::string& series);

/// The DICOM images in the folders below, where scanners' disks and archives keep their series.
std::vector<std::filesystem::path> dicom_images_below(const std::filesystem::path& folder,
                                                      const std::string& series);

/// `path`; or for a folder without DICOM files, the image below it. Throws FileError for several.
std::filesystem::path only_image_at(const std::filesystem::path& path, const std::string& series);

/// Why a folder gives no input, with the folders below it that would.
std::string no_images_problem(const std::filesystem::path& folder);

/// Names the images in a folder that a scan passes over for their format; empty if there are none.
std::string unread_images_notice(const std::filesystem::path& folder);

/// Such as "a, b, c, d, e and 3 more".
std::string first_few(const std::vector<std::filesystem::path>& paths);

}  // namespace isopleth
