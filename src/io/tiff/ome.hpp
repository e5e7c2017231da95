#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isopleth/image.hpp"

namespace isopleth {

/// The part of an OME image that one TIFF file holds.
struct OmeImage {
  Shape shape;
  /// Those that have pages of their own.
  std::int64_t channels = 1;
  /// The directory of each plane in (frame, z, channel) order. Empty if the planes cannot be put in
  /// order, for the reason in `problem`.
  std::vector<std::int64_t> directories;
  std::string problem;
  /// That of the axes in the file, such as "tzcyx".
  std::string order;
  /// As for a volume.
  Geometry geometry;
  std::vector<std::string> channel_names;
  std::vector<std::string> notices;
};

/// The largest image of the OME-XML in a TIFF description; none if the text is something else, or
/// is left over from an image of another size than the file's `pages`.
std::optional<OmeImage> read_ome(std::string_view description, std::string_view file_name,
                                 const std::vector<Shape>& pages);

/// Describes pages in (frame, z, channel) order, each with `samples` of the channels.
std::string ome_description(const Shape& shape, PixelType type, int channels, int samples,
                            const Geometry& geometry);

}  // namespace isopleth
