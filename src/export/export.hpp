#pragma once

// Labels in the formats of other programs: the table of those formats, and what their writers
// share.

#include <bit>
#include <functional>
#include <span>

#include "grid/polygons.hpp"
#include "io/atomic_file.hpp"
#include "io/bytes.hpp"
#include "io/palette.hpp"
#include "isopleth/export.hpp"
#include "measure/measure.hpp"

namespace isopleth {

struct DicomSeries;
using LabelNames = decltype(ExportOptions::names);

/// From texts such as "water" and "7=forest". One without a number names the label after that of
/// the one before, or 1, and an empty one passes over it. Throws OptionError.
LabelNames parse_label_names(std::span<const std::string> texts);

/// What a writer is given.
struct LabelExport {
  const ObjectSource& source;
  const Geometry& geometry;
  const LabelNames& names;
  /// Set for a format that needs it; the labels are on its grid.
  const DicomSeries* series;
  const Execution& execution;
  std::vector<std::string>& notices;

  const Shape& shape() const { return source.layout().shape; }
  std::int64_t label(std::size_t object) const;
  std::string name(std::int64_t label) const;
  static Color color(std::int64_t label);

  /// The runs of the first time point.
  Runs read_volume() const;
};

struct ExportFormat {
  /// Without its first dot.
  std::string_view extension;
  void (*write)(StagedFile& file, const LabelExport& labels);
  /// It holds the voxels of one volume, and not outlines.
  bool holds_voxels = false;
  bool needs_series = false;
};

/// The one that a path's extension names. Throws OptionError.
const ExportFormat& export_format(const std::filesystem::path& path);

/// The finished file. Throws as `export_labels` does.
StagedFile stage_export(const std::filesystem::path& path, const LabelExport& labels,
                        Marked marked);

void write_geojson(StagedFile& file, const LabelExport& labels);
void write_geopackage(StagedFile& file, const LabelExport& labels);
void write_imagej_rois(StagedFile& file, const LabelExport& labels);
void write_slicer_segments(StagedFile& file, const LabelExport& labels);
void write_dicom_segmentation(StagedFile& file, const LabelExport& labels);

/// One label in one plane.
struct Outline {
  std::int64_t label = 0;
  std::int64_t frame = 0;
  std::int64_t z = 0;
  /// Gone once the outline is encoded.
  Polygons<std::int32_t> polygons;
  /// What `encode` made of it.
  std::string bytes = {};
};

/// Traces the labels by time point, slice and number. `encode` gets some outlines at a time, on any
/// thread, and `emit` gets them again in order, on the caller's. A label is held whole, at about
/// `run_size` bytes for each of its runs; throws Error if the machine has no room for that.
void for_each_outline(const LabelExport& labels, const StagedFile& beside, double run_size,
                      const std::function<void(std::span<Outline>)>& encode,
                      const std::function<void(std::span<const Outline>)>& emit);

/// In longitude and latitude as RFC 7946 has them, cut at the antimeridian. Throws Error.
std::vector<Polygons<double>> on_the_globe(std::span<const Outline> outlines, const Shape& shape,
                                           const Georeference& reference);

/// Appends a multipolygon as OGC's well-known binary.
void append_well_known_binary(std::string& bytes, const Polygons<double>& polygons);

template <class Number, std::endian order = std::endian::little>
void append_number(std::string& bytes, std::type_identity_t<Number> value) {
  if (order != std::endian::native) value = with_bytes_swapped(value);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace isopleth
