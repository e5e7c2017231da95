#pragma once

#include "io/dicom/stack.hpp"
#include "io/stored_image.hpp"

namespace isopleth {

/// The stored values of the planes, with color as RGB. Padding and missing slices are left out.
Image read_dicom_planes(const DicomStack& stack, int threads);

/// Adds what the values mean: a rescale, a table, a palette or inverted gray.
StoredImage interpret_dicom_values(Image values, const DicomStack& stack, bool labels);

}  // namespace isopleth
