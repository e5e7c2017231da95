#pragma once

#include <span>

#include "binding.hpp"
#include "isopleth/image.hpp"
#include "isopleth/model.hpp"

namespace isopleth::python {

/// The pixels, mask and nodata value of an `isopleth.Image`, in place. Valid while it lives.
ImageView view_of(nb::handle image);
Geometry geometry_of(nb::handle image);

/// A NumPy array that shares the image's pixels, with the lengths that `array_shape` gives.
nb::object array_of(const Image& image);

/// Copies of small results. `Centers` become a table with this many columns.
nb::object array_of(std::span<const double> values);
nb::object array_of(std::span<const std::int64_t> values);
nb::object array_of(const Centers& rows, int columns);

}  // namespace isopleth::python
