#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/stored_image.hpp"

namespace isopleth {

/// True for a file that is DICOM by its extension, or has none that we know and is so by content.
bool seems_dicom(const std::filesystem::path& path);

/// What the DICOM files of a folder are.
struct DicomSurvey {
  /// Some of them are slices of a volume, so the folder is one input.
  bool has_volume = false;
  /// Those of `series` that hold an image or cannot be read.
  std::vector<std::filesystem::path> images;
};

DicomSurvey survey_dicom(const std::vector<std::filesystem::path>& files,
                         const std::string& series);

/// The series that the options name, or the only one.
StoredImage decode_dicom_folder(const std::filesystem::path& folder, const ReadOptions& options);

}  // namespace isopleth
