#include "objects/objects.hpp"

#include <fmt/format.h>

#include "grid/components.hpp"
#include "image/driver.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "objects/finder.hpp"
#include "objects/labeler.hpp"
#include "objects/mask.hpp"
#include "objects/options.hpp"
#include "objects/painted.hpp"
#include "objects/split.hpp"
#include "segment/preparation.hpp"

namespace isopleth::detection {
namespace {

class OneFrame : public TileSource {
 public:
  OneFrame(SourcePtr image, std::int64_t frame)
      : TileSource(of_one_frame(image->layout())), image_(std::move(image)), frame_(frame) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    Box place = box;
    place.frame = frame_;
    Tile tile = image_->read(place, scratch);
    tile.box = box;
    return tile;
  }

 private:
  static Layout of_one_frame(Layout layout) {
    layout.shape.frames = 1;
    return layout;
  }

  SourcePtr image_;
  std::int64_t frame_;
};

// The channels in which to look.
SourcePtr chosen_channels(const SourcePtr& source, const SegmentOptions& options) {
  Preparation choice =
      choice_of_channels({.channels = options.channels}, source->layout().channels);
  choice.gray = options.gray;
  return choose_channels(source, choice);
}

// Puts the rows of each frame together.
TakeLabels keep_in(std::vector<Runs>& frames, const Shape& image) {
  return [&frames, shape = frame_box(image, 0).shape()](std::int64_t index, Runs rows) {
    Runs& frame = frames[index];
    if (frame.row_starts.empty()) {
      frame = std::move(rows);
    } else {
      append_rows(rows, 0, rows.rows(), frame);
      frame.count = rows.count;
    }
    frame.shape = shape;
  };
}

// All their pixels with the label 1.
Runs without_labels(const Runs& objects) {
  OutlineLabeler labeler(objects.shape, {});
  for (const Patch& object : patches_of(objects)) labeler.cover(object);
  return labeler.take_rows(objects.rows());
}

// Labels the objects of each frame, and notes what it took them to be.
class FrameCounter {
 public:
  FrameCounter(const ObjectsInput& image, const ObjectsOptions& options, const TakeLabels& take,
               const Execution& execution)
      : image_(image),
        options_(options),
        take_(take),
        execution_(execution),
        spacing_(options.spacing.value_or(unit_spacing)),
        hints_{.diameter = options.diameter},
        filter_{options.min_pixels, options.max_pixels ? *options.max_pixels : INT64_MAX,
                options.exclude_border} {
    if (options.foreground != "auto") hints_.bright = options.foreground == "bright";
    // In widths of a pixel, so that the unit changes nothing.
    const double pixel = std::min(spacing_[1], spacing_[2]);
    for (double& size : spacing_) size /= pixel;
    if (image.pixels->layout().shape.depth == 1) spacing_[0] = 1;
  }

  CountedObjects count_class(int label) {
    const LocalImage image(image_.pixels, options_.spacing);
    const Fit fit =
        plan_labeling(image, study_of({&image, 1}), options_.model ? &*options_.model : nullptr,
                      options_.segmentation, execution_);
    result_.notices = fit.model.notices;
    if (label > fit.model.k()) {
      result_.notices.push_back(fmt::format("there are only {} classes, so class {} has no objects",
                                            fit.model.k(), label));
    }
    for (Runs& pixels : pixels_of_class(image, fit, label, execution_)) {
      result_.frames.push_back({.foreground = "class"});
      separate(std::move(pixels));
    }
    return {std::move(result_)};
  }

  CountedObjects count_painted(const Strokes& strokes) {
    const Fit fit = plan_painted(
        {strokes, image_.pixels->layout().channels, options_.spacing, [&] { return image_.pixels; },
         std::make_shared<KeptFeatures>(features_kept_once)},
        options_.segmentation, execution_);
    // Without filters, which must not bring a dropped object back as a missed one.
    ObjectsOptions plain = options_;
    plain.no_split = plain.exclude_border = false;
    plain.min_pixels = 0;
    plain.max_pixels.reset();
    std::vector<Runs> outlines(image_.pixels->layout().shape.frames);
    const TakeLabels keep = keep_in(outlines, image_.pixels->layout().shape);
    FrameCounter(image_, plain, keep, execution_).count_foreground();
    PaintedObjects painted =
        objects_like_painted(LocalImage(image_.pixels, options_.spacing), fit, std::move(outlines),
                             options_.class_label, spacing_, execution_);
    result_.notices = std::move(painted.notices);
    for (Runs& frame : painted.frames) {
      result_.frames.push_back({.foreground = "strokes"});
      if (options_.no_split) {
        separate(without_labels(frame));
      } else {
        hand_over(filter_.apply(std::move(frame)));
      }
    }
    return {std::move(result_)};
  }

  CountedObjects count_foreground() {
    SegmentOptions choice = options_.segmentation;
    // Hematoxylin takes the most of red light and DAB the least, so there pale blue nuclei are not
    // lost beside dark brown ones.
    if (options_.measurements.stains == "hdab" && choice.channels.empty() && !choice.gray) {
      choice.channels = {0};
      hints_.bright = hints_.bright.value_or(false);
    }
    const SourcePtr channels = chosen_channels(image_.pixels, choice);
    bool flat = image_.pixels->layout().channels == 1;
    for (std::int64_t index = 0; index < channels->layout().shape.frames; ++index) {
      const SourcePtr frame = std::make_shared<OneFrame>(channels, index);
      FrameCount& found = result_.frames.emplace_back();
      std::optional<MaskPixels> mask =
          pixels_of_mask(*frame, image_.boolean, hints_.bright, execution_);
      flat = flat && mask;
      if (!mask) mask = lone_dots(*frame, hints_.bright, execution_);
      if (mask) {
        found.foreground = mask->bright ? "bright" : "dark";
        separate(std::move(mask->runs));
      } else {
        find(image_.for_windows ? image_.for_windows(frame) : frame, found);
      }
    }
    return {std::move(result_), flat};
  }

 private:
  void hand_over(Runs rows) {
    result_.frames.back().count = rows.count;
    if (rows.rows() > 0) take_(std::ssize(result_.frames) - 1, std::move(rows));
  }

  // For all the pixels of a frame.
  void separate(Runs pixels) {
    connect_runs(pixels, Connectivity::corners, execution_);
    if (!options_.no_split) pixels = split_touching(std::move(pixels), spacing_, execution_);
    hand_over(filter_.apply(std::move(pixels)));
    end_pass(execution_);
  }

  void find(const SourcePtr& frame, FrameCount& found) {
    const Shape& shape = frame->layout().shape;
    const bool flood = options_.no_split;
    OutlineLabeler labeler(shape, filter_);
    const auto take = [&](std::span<const Patch> outlines, std::int64_t settled_rows) {
      for (const Patch& outline : outlines) flood ? labeler.cover(outline) : labeler.add(outline);
      if (!flood) hand_over(labeler.take_rows(settled_rows));
    };
    const Finding finding = find_objects(frame, spacing_, hints_, flood, take, execution_);
    found.foreground = finding.foreground;
    found.confidence = finding.confidence;
    if (flood) return separate(labeler.take_rows(shape.depth * shape.height));
    end_pass(execution_);
  }

  const ObjectsInput& image_;
  const ObjectsOptions& options_;
  const TakeLabels& take_;
  const Execution& execution_;
  PerAxis spacing_;
  Hints hints_;
  ObjectFilter filter_;
  Objects result_;
};

std::string advice_on(const Objects& result) {
  return fmt::format(
      "the confidence is only {:.2f}, so {}; if that is wrong, give the objects' diameter, their "
      "foreground (bright or dark), their channel or a mask, or take a class of a segmentation",
      result.confidence, result.count > 0 ? "check the outlines" : "the field may not be empty");
}

}  // namespace
}  // namespace isopleth::detection

namespace isopleth {

CountedObjects count_objects(const ObjectsInput& image, const ObjectsOptions& options,
                             const TakeLabels& take, const Execution& execution) {
  detection::FrameCounter counter(image, options, take, execution);
  CountedObjects counted = image.strokes         ? counter.count_painted(*image.strokes)
                           : options.class_label ? counter.count_class(*options.class_label)
                                                 : counter.count_foreground();
  Objects& result = counted.result;
  for (const FrameCount& frame : result.frames) {
    result.count += frame.count;
    result.confidence = std::min(result.confidence, frame.confidence);
    result.foreground = frame.foreground;
  }
  if (result.count > UINT32_MAX)
    throw Error(fmt::format("{} objects are too many to number", result.count));
  if (result.confidence < detection::parameters.low_confidence)
    result.notices.push_back(detection::advice_on(result));
  return counted;
}

Objects with_measurements(CountedObjects counted, ObjectSource& objects, const TileSource& image,
                          const ObjectsOptions& options, const TakeRows& take,
                          const Execution& execution) {
  MeasureOptions measuring = options.measurements;
  measuring.execution = execution;
  if (options.spacing) measuring.geometry.spacing = options.spacing;
  objects.flat = counted.flat;
  Measurements measured = measure_objects(objects, &image, measuring, take);
  Objects& result = counted.result;
  result.table = std::move(measured.table);
  result.positive_share = measured.positive_share;
  std::ranges::copy(measured.notices, std::back_inserter(result.notices));
  return std::move(result);
}

Objects objects(const ImageView& image, const ObjectsOptions& options) {
  check_options(options, options.strokes.has_value());
  std::optional<Strokes> strokes;
  if (options.strokes)
    strokes = find_strokes(ViewSource(*options.strokes), image.shape, options.execution);
  return objects_in_memory(image, std::move(strokes), options);
}

Objects objects_in_memory(const ImageView& image, std::optional<Strokes> strokes,
                          const ObjectsOptions& options) {
  const SourcePtr pixels = std::make_shared<ViewSource>(image);
  const Progress progress(options.execution, 6 * image.shape.frames + (strokes ? 6 : 0));
  const Execution& execution = progress.execution();
  std::vector<Runs> frames(image.shape.frames);
  CountedObjects counted =
      count_objects({pixels, image.type == PixelType::boolean, nullptr, std::move(strokes)},
                    options, detection::keep_in(frames, image.shape), execution);
  counted.result.labels = paint_frames(frames, image.shape, execution);
  RunsSource source(frames);
  Objects result =
      with_measurements(std::move(counted), source, *pixels, options, nullptr, execution);
  progress.finish();
  return result;
}

}  // namespace isopleth
