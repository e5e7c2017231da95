#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "io/tiff/metadata.hpp"
#include "io/tiff/page.hpp"

namespace isopleth {

/// Where the pixels of a TIFF file's image are. Finding it decodes at most a sample of them.
struct TiffLayout {
  /// In the order of `axes`. They agree in size and samples, but each has its own blocks.
  std::vector<TiffPage> pages;
  TiffAxes axes;
  /// What the order of the pages cannot do to give the axes their names; it needs the whole image.
  AxisMap axis_map;
  /// GDAL's mask of a single page: 0 where a pixel is left out.
  std::optional<TiffPage> mask;
  /// The tiles of the first page that a slide scanner passed over, in order.
  std::vector<std::int64_t> unscanned;
  /// The rows at the bottom that are no part of the picture.
  std::int64_t data_bar = 0;
  SampleMeaning meaning;
  bool lossy = false;
  int orientation = 1;
  /// Unless `meaning` has one for each band.
  std::optional<double> nodata;
  /// What the blocks that were never written hold.
  std::optional<double> sparse_value;
  Geometry geometry;
  std::vector<std::string> notices;
  std::string_view label_extension = ".tif";

  /// As stored, before the orientation and the meaning of the samples apply.
  Shape shape() const {
    return {axes.frames, axes.depth, pages[0].shape.height, pages[0].shape.width};
  }
  int channels() const { return static_cast<int>(axes.channels * pages[0].samples); }
  PixelType type() const { return pages[0].type; }

  /// Gives the stored samples of a box their nodata value, and masks what shows no specimen.
  void leave_out(const Box& box, Image& samples) const;

  const TiffPage& page(std::int64_t frame, std::int64_t z, std::int64_t channel) const {
    return pages[frame * axes.frame_step + z * axes.z_step + channel * axes.channel_step];
  }
};

/// The pages of the largest size, or the one chosen. Reduced copies and masks count as no page.
TiffLayout read_tiff_layout(const InputFile& file, const ReadOptions& options);

}  // namespace isopleth
