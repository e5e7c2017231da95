#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/tiff/metadata.hpp"

// What programs say about a file in the description of its first page.

namespace isopleth {

/// The value of a "key=value" line in ImageJ's description; empty if there is none.
std::string_view imagej_value(std::string_view description, std::string_view key);

/// How ImageJ, tifffile or a QPTIFF scanner count the pages; a plain volume for any other file.
TiffAxes described_axes(std::string_view description, std::int64_t pages, int samples);

/// The letters for `map_axes`: those `given`, or else the ones that tifffile recorded for its
/// array.
std::string axis_names(std::string_view description, std::string_view given);

bool is_qptiff(std::string_view description);
bool is_by_imagej(std::string_view description);
bool is_by_tifffile(std::string_view description, std::string_view software);

/// From the labels of a hyperstack's pages; empty if they name no channels.
std::vector<std::string> imagej_channel_names(const TiffEntries& entries, std::int64_t channels);

/// As UTF-8.
std::string from_utf16(std::string_view bytes, std::endian order);

/// How many images ImageJ or tifffile say that a file of one directory holds.
double described_images(std::string_view description, double values_each);

}  // namespace isopleth
