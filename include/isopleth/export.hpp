#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

struct ExportOptions {
  /// The image that the labels belong to. It gives them their place, and a .dcm its series.
  std::filesystem::path image;
  /// The UID of the series, if `image` is a DICOM folder that holds several.
  std::string series;
  /// Any other label is called "Label N".
  std::map<std::int64_t, std::string> names;
  /// The value that is no label. By default it is the labels' own nodata value, or else 0.
  std::optional<double> nodata;
  /// The place of labels that are in memory.
  Geometry geometry;

  Execution execution;
};

struct Exported {
  /// The labels, counted in each time point.
  std::int64_t count = 0;
  std::vector<std::string> notices;
};

/// Writes any tool's labels for another program, whole or not at all. The extension of `output`
/// picks the format: .geojson, .gpkg, .zip (ImageJ ROIs), .seg.nrrd (3D Slicer) or .dcm.
///
/// Throws OptionError, FileError, or Error if a label is no whole number, the image is on another
/// grid, or the format cannot hold the labels.
Exported export_labels(const ImageView& labels, const std::filesystem::path& output,
                       const ExportOptions& options = {});
/// The same for a file, which is read in parts if it is a large TIFF.
Exported export_labels(const std::filesystem::path& labels, const std::filesystem::path& output,
                       const ExportOptions& options = {});

}  // namespace isopleth
