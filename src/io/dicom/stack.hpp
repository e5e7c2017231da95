#pragma once

#include <string>
#include <vector>

#include "io/dicom/frames.hpp"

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

}  // namespace isopleth
