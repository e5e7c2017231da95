#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/tiff/metadata.hpp"

namespace isopleth {

/// What a microscope or a slide scanner says of a file in tags of its own.
struct Instrument {
  /// Each sample is a detector's reading, whatever palette or alpha the file has.
  bool measures = false;
  /// Smaller pages are a pyramid, a thumbnail and a label.
  bool is_slide = false;
  /// As for a volume.
  Geometry geometry;
  /// The images that follow each other under a single directory.
  std::int64_t planes = 1;
  /// The slices of each time point; 0 if the instrument does not say.
  std::int64_t depth = 0;
  /// The rows at the bottom that hold the magnification and a scale bar.
  std::int64_t data_bar = 0;
  std::vector<std::string> channel_names;
};

/// From the handle's current directory. A tag that is damaged says nothing.
Instrument read_instrument(const TiffHandle& tiff, const TiffEntries& entries);

}  // namespace isopleth
