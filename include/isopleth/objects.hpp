#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"
#include "isopleth/measure.hpp"
#include "isopleth/model.hpp"
#include "isopleth/segment.hpp"

namespace isopleth {

struct ObjectsOptions {
  /// Whether the objects are "bright" or "dark" beside their background, or "auto" to find out.
  std::string foreground = "auto";
  /// Take the pixels of this class of a segmentation, from 1, as the objects'.
  std::optional<int> class_label;
  /// How that segmentation is fitted. Its `channels` and `gray` apply without a class too.
  SegmentOptions segmentation;
  /// Its classes, in place of fitting them.
  std::optional<Model> model;

  /// Leave objects that touch, by a side or a corner, as one.
  bool no_split = false;
  /// Drop the objects of fewer pixels.
  int min_pixels = 0;
  /// The size of a pixel along (z, y, x), as in `Geometry`; 1 if it is not given.
  std::optional<std::array<double, 3>> spacing;

  Execution execution;

  /// `spacing` takes the place of its geometry's, and `execution` of its own.
  MeasureOptions measurements;

  /// The objects' typical diameter in pixels, if those of another size are found.
  std::optional<double> diameter;
  /// Drop the objects of more pixels.
  std::optional<int> max_pixels;
  /// Drop the objects that touch the image's edge.
  bool exclude_border = false;

  /// Painted examples of objects and background, as for `segment`. The background's number is
  /// found, unless `class_label` gives that of the objects.
  std::optional<ImageView> strokes;
};

struct FrameCount {
  std::int64_t count = 0;
  double confidence = 1;
  std::string foreground;
};

struct Objects {
  /// From 1 to `count` in reading order, and 0 elsewhere: uint8, uint16 or uint32, as needed.
  Image labels;
  std::int64_t count = 0;
  ObjectTable table;
  /// What was taken as objects: "bright", "dark", "color" (by a hue that differs from the
  /// ground's), "class" or "strokes". Of time points, in the last.
  std::string foreground;
  std::vector<std::string> notices;
  /// As in `Measurements`.
  std::optional<double> positive_share;
  /// From 0 to 1: how clear the outlines are, and how far ahead of any other reading of the image.
  /// It is 1 for a mask, a class or strokes. Of time points, the lowest.
  double confidence = 1;
  /// For each time point.
  std::vector<FrameCount> frames;
};

/// Finds the objects of an image or volume, separates those that touch, and measures them. An image
/// of two values is a mask, and its pixels are taken as they are. Each time point stands alone.
/// Throws OptionError for options that suit no image, and Error for an image that they do not suit.
Objects objects(const ImageView& image, const ObjectsOptions& options = {});

}  // namespace isopleth
