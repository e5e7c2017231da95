#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "image/affine.hpp"
#include "io/dicom/file.hpp"
#include "io/dicom/frame_format.hpp"
#include "io/stored_image.hpp"

namespace isopleth {

/// One plane of a file. Lengths are millimeters, in DICOM's LPS coordinates.
struct DicomFrame {
  const DicomFile* file = nullptr;
  std::int64_t index = 0;
  /// Its part of the file's plain values, or its fragments.
  std::vector<DicomExtent> extents;
  Rescale rescale;
  /// Between rows, then between columns.
  std::optional<std::array<double, 2>> spacing;
  /// The spacing is that of a radiograph of unknown magnification.
  bool is_detector_spacing = false;
  double thickness = 0;
  double slice_distance = 0;
  /// The center of its first pixel, if that and both directions are known.
  std::optional<Vector3> position;
  Vector3 along_row{};
  Vector3 along_column{};
  /// Sorts the frames at one position.
  std::array<double, 8> time_key{};
};

/// Throws Error that names what cannot be read.
DicomFrameFormat dicom_frame_format(const DicomFile& file);
PixelType dicom_pixel_type(const DicomFile& file);
/// True if each two pixels of a row are stored with one pair of chroma samples.
bool shares_chroma(const DicomFile& file);
bool is_dicom_movie(const DicomFile& file);

/// Without its extents. It never throws. `offsets` are the file's, which frame 0 does not need.
DicomFrame describe_dicom_frame(const DicomFile& file, std::int64_t index,
                                std::span<const double> offsets = {});
/// Throws Error if the file holds fewer than it claims.
std::vector<DicomFrame> list_dicom_frames(const DicomFile& file);

/// True if the frames could be slices of one volume.
bool are_parallel_twins(const DicomFrame& a, const DicomFrame& b);

}  // namespace isopleth
