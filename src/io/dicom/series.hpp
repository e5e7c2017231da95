#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/stored_image.hpp"

namespace isopleth {

/// True for a file that is DICOM by its extension, or has none that we know and is so by content.
bool seems_dicom(const std::filesystem::path& path);

/// The DICOM inputs among a folder's files: the folder itself if some are slices of a volume, or
/// else the files that hold an image or cannot be read. A `series` narrows them.
std::vector<std::filesystem::path> dicom_images_in(const std::filesystem::path& folder,
                                                   const std::vector<std::filesystem::path>& files,
                                                   const std::string& series);
/// The same for all the folders below one.
std::vector<std::filesystem::path> dicom_images_below(const std::filesystem::path& folder,
                                                      const std::string& series);

/// The series that the options name, or the only one, in the folder or else below it.
StoredImage decode_dicom_folder(const std::filesystem::path& folder, const ReadOptions& options);

}  // namespace isopleth
