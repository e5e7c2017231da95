#include "isopleth/objects.hpp"

#include <fmt/format.h>

#include "filter/pointwise.hpp"
#include "grid/components.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "measure/measure.hpp"
#include "objects/canvas.hpp"
#include "objects/finder.hpp"
#include "objects/mask.hpp"
#include "objects/options.hpp"
#include "objects/split.hpp"

namespace isopleth::detection {
namespace {

// The channels in which to look.
SourcePtr chosen_channels(const ImageView& image, const SegmentOptions& options) {
  for (const int channel : options.channels) {
    if (channel >= 0 && channel < image.channels) continue;
    throw Error(fmt::format("there is no channel {}; the image has {}, counted from 0", channel,
                            image.channels));
  }
  SourcePtr source = std::make_shared<ViewSource>(image);
  if (image.channels > 1 && !options.channels.empty())
    source = pick_channels(source, options.channels);
  return options.gray && source->layout().channels > 1 ? to_gray(source, false) : source;
}

// Finds the objects of each frame, and notes in `result` what it took them to be.
class FrameCounter {
 public:
  FrameCounter(const ImageView& image, const ObjectsOptions& options, const Execution& execution,
               Objects& result)
      : options_(options),
        execution_(execution),
        result_(result),
        spacing_(options.spacing.value_or(unit_spacing)),
        hints_{.diameter = options.diameter},
        filter_{options.min_pixels, options.max_pixels ? *options.max_pixels : INT64_MAX,
                options.exclude_border} {
    if (options.foreground != "auto") hints_.bright = options.foreground == "bright";
    // In widths of a pixel, so that the unit changes nothing.
    const double pixel = std::min(spacing_[1], spacing_[2]);
    for (double& size : spacing_) size /= pixel;
    if (image.shape.depth == 1) spacing_[0] = 1;
    const SegmentOptions& fitting = options.segmentation;
    if (options.class_label) {
      derived_ = classes_of(image);
    } else if (const SourcePtr channels = chosen_channels(image, fitting);
               image.channels > 1 && (fitting.gray || !fitting.channels.empty())) {
      derived_ = render(*channels, {execution.threads});
    }
    view_ = derived_.bytes().empty() ? image : derived_.view();
  }

  Runs count(std::int64_t index) {
    const ImageView frame = crop(view_, frame_box(view_.shape, index));
    FrameCount& found = result_.frames.emplace_back();
    Runs runs;
    if (std::optional<Runs> pixels = given_pixels(frame)) {
      runs = std::move(*pixels);
      connect_runs(runs, Connectivity::corners, execution_);
      if (!options_.no_split) runs = split_touching(std::move(runs), spacing_, execution_);
      runs = filter_.apply(std::move(runs));
    } else {
      runs = find(frame, found.confidence);
    }
    found.count = runs.count;
    return runs;
  }

 private:
  Image classes_of(const ImageView& image) {
    SegmentOptions options = options_.segmentation;
    options.execution = execution_;
    options.spacing = options_.spacing;
    Segmentation classes =
        options_.model ? predict(*options_.model, image, options) : segment(image, options);
    result_.notices = classes.model.notices;
    if (options_.class_label > classes.model.k()) {
      result_.notices.push_back(fmt::format("there are only {} classes, so class {} has no objects",
                                            classes.model.k(), options_.class_label.value_or(0)));
      std::ranges::fill(classes.labels.bytes(), std::byte{0});
    }
    return classes.labels;
  }

  // Those of a class or a mask, which need no finding.
  std::optional<Runs> given_pixels(const ImageView& frame) {
    if (options_.class_label) {
      result_.foreground = "class";
      return runs_of_value(frame, *options_.class_label, execution_);
    }
    std::optional<MaskPixels> mask = pixels_of_mask(frame, hints_.bright, execution_);
    if (!mask) mask = lone_dots(frame, hints_.bright, execution_);
    if (!mask) return std::nullopt;
    result_.foreground = mask->bright ? "bright" : "dark";
    return std::move(mask->runs);
  }

  Runs find(const ImageView& frame, double& confidence) {
    Canvas canvas(frame.shape, options_.no_split ? ObjectFilter() : filter_);
    Mask touching = options_.no_split ? Mask(frame.shape, 0) : Mask();
    const auto take = [&](std::span<const Patch> outlines, std::int64_t /*settled_rows*/) {
      for (const Patch& outline : outlines) {
        if (touching.empty()) canvas.add(outline);
        for (const RowRun& run : touching.empty() ? Patch() : outline)
          std::fill(touching.row(run.row) + run.begin, touching.row(run.row) + run.end, 1);
      }
    };
    const Finding finding = find_objects(std::make_shared<ViewSource>(frame), spacing_, hints_,
                                         options_.no_split, take, execution_);
    result_.foreground = finding.foreground;
    confidence = finding.confidence;
    if (touching.empty()) return canvas.take_rows(frame.shape.depth * frame.shape.height);
    Runs runs = runs_of(touching, true, execution_);
    connect_runs(runs, Connectivity::corners, execution_);
    return filter_.apply(std::move(runs));
  }

  const ObjectsOptions& options_;
  const Execution& execution_;
  Objects& result_;
  PerAxis spacing_;
  Hints hints_;
  ObjectFilter filter_;
  // The classes or the chosen channels, if it is in those that objects are looked for.
  Image derived_;
  ImageView view_;
};

std::string advice_on(const Objects& result) {
  return fmt::format(
      "the confidence is only {:.2f}, so {}; if that is wrong, give the objects' diameter, their "
      "foreground (bright or dark), their channel or a mask, or take a class of a segmentation",
      result.confidence, result.count > 0 ? "check the outlines" : "the field may not be empty");
}

Image paint_frames(std::span<const Runs> frames, const Shape& shape, std::int64_t count,
                   const Execution& execution) {
  if (count > UINT32_MAX) throw Error(fmt::format("{} objects are too many to number", count));
  Image labels(label_type(count), shape);
  std::byte* pixels = labels.bytes().data();
  std::uint32_t before = 0;
  for (const Runs& frame : frames) {
    paint_runs(frame, labels.type(), pixels, execution, before);
    pixels += labels.view().strides.frame;
    before += frame.count;
  }
  return labels;
}

}  // namespace
}  // namespace isopleth::detection

namespace isopleth {

Objects objects(const ImageView& image, const ObjectsOptions& options) {
  check_options(options);
  const std::int64_t frame_count = ViewSource(image).layout().shape.frames;
  const Progress progress(options.execution, 4 * frame_count);
  const Execution& execution = progress.execution();
  Objects result;
  detection::FrameCounter counter(image, options, execution, result);
  std::vector<Runs> frames;
  for (std::int64_t frame = 0; frame < frame_count; ++frame) {
    frames.push_back(counter.count(frame));
    result.count += frames.back().count;
    result.confidence = std::min(result.confidence, result.frames.back().confidence);
    end_pass(execution);
  }
  if (result.confidence < detection::parameters.low_confidence)
    result.notices.push_back(detection::advice_on(result));
  result.labels = detection::paint_frames(frames, image.shape, result.count, execution);
  MeasureOptions measuring = progress.attach(options.measurements);
  if (options.spacing) measuring.geometry.spacing = options.spacing;
  const ViewSource pixels(image);
  Measurements measured = measure_objects(RunsSource(frames), &pixels, measuring);
  result.table = std::move(measured.table);
  result.positive_share = measured.positive_share;
  std::ranges::copy(measured.notices, std::back_inserter(result.notices));
  progress.finish();
  return result;
}

}  // namespace isopleth
