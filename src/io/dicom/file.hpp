#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/dicom/data_set.hpp"

namespace isopleth {

struct DicomExtent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// A file's elements, and where its pixels are. The patient's group and private ones are skipped.
struct DicomFile {
  std::filesystem::path path;
  DicomDataSet data;
  /// The UID of the transfer syntax.
  std::string syntax;
  /// One extent of plain values, or the fragments of compressed frames. None without an image.
  std::vector<DicomExtent> pixels;
  bool compressed = false;
  /// Plain values are stored as words of 16 bits, whatever their own size.
  bool in_words = false;
  /// If the file is deflated, all that follows its meta information; extents then refer to this.
  std::string inflated;
};

/// Throws FileError, also if the file ends before its pixels do.
DicomFile parse_dicom(const std::filesystem::path& path);

}  // namespace isopleth
