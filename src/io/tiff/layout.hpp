#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "io/tiff/metadata.hpp"
#include "io/tiff/page.hpp"

namespace isopleth {

/// Where the pixels of a TIFF file's image are. Finding it decodes none of them.
struct TiffLayout {
  /// In the order of `axes`. They agree in size and samples, but each has its own blocks.
  std::vector<TiffPage> pages;
  TiffAxes axes;
  /// What the order of the pages cannot do to give the axes their names; it needs the whole image.
  AxisMap axis_map;
  /// GDAL's mask of a single page: 0 where a pixel is left out.
  std::optional<TiffPage> mask;
  SampleMeaning meaning;
  bool lossy = false;
  int orientation = 1;
  std::optional<double> nodata;
  Geometry geometry;
  std::vector<std::string> notices;
  std::string_view label_extension = ".tif";

  /// As stored, before the orientation and the meaning of the samples apply.
  Shape shape() const {
    return {axes.frames, axes.depth, pages[0].shape.height, pages[0].shape.width};
  }
  int channels() const { return static_cast<int>(axes.channels * pages[0].samples); }
  PixelType type() const { return pages[0].type; }

  const TiffPage& page(std::int64_t frame, std::int64_t z, std::int64_t channel) const {
    return pages[frame * axes.frame_step + z * axes.z_step + channel * axes.channel_step];
  }
};

/// The pages of the largest size, or the one chosen. Reduced copies and masks count as no page.
TiffLayout read_tiff_layout(const InputFile& file, const ReadOptions& options);

}  // namespace isopleth
