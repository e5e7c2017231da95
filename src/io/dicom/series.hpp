#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "io/dicom/stack.hpp"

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

/// A series without its pixels. Each member points into the one before, so it can only be moved.
struct DicomSeries {
  std::unique_ptr<const std::vector<DicomFile>> files;
  std::vector<DicomFrame> frames = {};
  DicomStack stack = {};
};

/// That of a file; or the one that the options name, or the only one, in a folder or else below it.
DicomSeries open_dicom_series(const std::filesystem::path& input, const ReadOptions& options);
/// The same with its pixels.
StoredImage decode_dicom_series(const std::filesystem::path& input, const ReadOptions& options);

}  // namespace isopleth
