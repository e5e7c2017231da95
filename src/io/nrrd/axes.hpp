#pragma once

#include "io/nrrd/header.hpp"
#include "io/voxels.hpp"

namespace isopleth {

/// What the axes of a NRRD file are, and where they lie.
struct NrrdAxes {
  /// With its shape and channels only.
  VoxelArray array;
  bool has_alpha = false;
  Geometry geometry;
};

NrrdAxes read_nrrd_axes(const NrrdHeader& header);

}  // namespace isopleth
