#pragma once

#include <string>
#include <vector>

#include "io/dicom/frames.hpp"
#include "io/stored_image.hpp"

namespace isopleth {

/// Frames in their places.
struct DicomStack {
  Shape shape;
  /// In (time, z) order; null where a slice is missing.
  std::vector<const DicomFrame*> planes;
  Geometry geometry;
  std::vector<std::string> notices;
};

/// Sorts frames by position, along the normal of their plane, then by time. Frames without a
/// position keep their order. Throws Error if they make no volume.
DicomStack stack_dicom_frames(const std::vector<DicomFrame>& frames);

/// The stored values of the planes, with color as RGB. Padding and missing slices are left out.
Image read_dicom_planes(const DicomStack& stack, int threads);

/// Adds what the values mean: a rescale, a table, a palette or inverted gray.
StoredImage interpret_dicom_values(Image values, const DicomStack& stack, bool labels);

}  // namespace isopleth
