#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/tiff/metadata.hpp"

// What programs and slide scanners say about a file in the description of its first page.

namespace isopleth {

/// The value of a "key=value" line in ImageJ's description; empty if there is none.
std::string_view imagej_value(std::string_view description, std::string_view key);

/// How ImageJ, tifffile or a QPTIFF scanner count the pages; a plain volume for any other file.
TiffAxes described_axes(std::string_view description, std::int64_t pages, int samples);

/// The letters for `map_axes`: those `given`, or else the ones that tifffile recorded for its
/// array.
std::string axis_names(std::string_view description, std::string_view given);

/// True for the files of tifffile and ImageJ, which do not invert what they mark as min-is-white.
bool stores_plain_numbers(std::string_view description, std::string_view software);

/// The micrometers per pixel of an Aperio slide.
std::optional<double> aperio_pixel_size(std::string_view description);

/// True if the pages below the largest size are a slide's pyramid, thumbnail and label.
bool is_slide_description(std::string_view description);

/// How many images ImageJ or tifffile say that a file of one directory holds.
double described_images(std::string_view description, double values_each);

}  // namespace isopleth
