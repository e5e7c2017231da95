#include "isopleth/objects.hpp"

#include <fmt/format.h>

#include "estimate/working_scale.hpp"
#include "filter/pointwise.hpp"
#include "grid/components.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "measure/measure.hpp"
#include "objects/foreground.hpp"
#include "objects/options.hpp"
#include "objects/surround.hpp"
#include "objects/two_levels.hpp"

namespace isopleth {
namespace {

ImageView frame_of_view(const ImageView& image, std::int64_t frame) {
  return crop(image, {frame, 0, 0, 0, image.shape.depth, image.shape.height, image.shape.width});
}

// Empty if they are the image's own.
Image chosen_object_channels(const ImageView& image, const SegmentOptions& options,
                             const Execution& execution) {
  for (const int channel : options.channels) {
    if (channel >= 0 && channel < image.channels) continue;
    throw Error(fmt::format("there is no channel {}; the image has {}, counted from 0", channel,
                            image.channels));
  }
  if (image.channels == 1 || (options.channels.empty() && !options.gray)) return {};
  SourcePtr source = std::make_shared<ViewSource>(image);
  if (!options.channels.empty()) source = pick_channels(source, options.channels);
  if (options.gray && source->layout().channels > 1) source = to_gray(source, false);
  return render(*source, {execution.threads});
}

// With the size of the image's unit in them. Floats hold the narrower types as they are.
std::pair<Planes, double> read_float_planes(const ImageView& frame, const Execution& execution) {
  if (size_of(frame.type) < 4 || frame.type == PixelType::float32)
    return {read_planes(frame, execution), 1};
  const SourcePtr source = std::make_shared<ViewSource>(frame);
  const WorkingScale scale(*source, {execution.threads});
  if (scale.unit() > std::numeric_limits<float>::max())
    throw Error(
        "the values span more than 3e38; if some stand for no data, give that value as nodata");
  return {scale.read(source, 0, execution), 1 / scale.unit()};
}

// Finds the objects of each frame, and notes in `result` what it took them to be.
class ObjectFinder {
 public:
  ObjectFinder(const ImageView& image, const ObjectsOptions& options, const Execution& execution,
               Objects& result)
      : options_(options), result_(result), spacing_(options.spacing.value_or(unit_spacing)) {
    if (options.foreground != "auto") bright_ = options.foreground == "bright";
    // In widths of a pixel, so that the unit changes nothing.
    const double pixel = std::min(spacing_[1], spacing_[2]);
    for (double& size : spacing_) size /= pixel;
    if (image.shape.depth == 1) spacing_[0] = 1;
    derived_ = options.class_label ? classes_of(image, execution)
                                   : chosen_object_channels(image, options.segmentation, execution);
    view_ = derived_.bytes().empty() ? image : derived_.view();
  }

  Runs find(std::int64_t index, const Execution& execution) {
    const ImageView frame = frame_of_view(view_, index);
    Runs found;
    SeamHints seams;
    if (options_.class_label) {
      result_.foreground = "class";
      found = runs_of_value(frame, *options_.class_label, execution);
      connect_runs(found, Connectivity::corners, execution);
    } else if (std::optional<MaskPixels> mask = pixels_of_mask(frame, bright_, execution)) {
      result_.foreground = mask->bright ? "bright" : "dark";
      found = std::move(mask->runs);
      connect_runs(found, Connectivity::corners, execution);
    } else {
      ObjectPixels pixels = pixels_of_objects(frame, execution);
      found = std::move(pixels.parts);
      seams = std::move(pixels.seams);
    }
    if (!options_.no_split) found = split_touching(std::move(found), seams, spacing_, execution);
    if (options_.min_pixels > 1) {
      std::vector<bool> large;
      for (const std::int64_t size : label_sizes(found))
        large.push_back(size >= options_.min_pixels);
      found = keep_labels(found, large);
    }
    return found;
  }

 private:
  Image classes_of(const ImageView& image, const Execution& execution) {
    SegmentOptions options = options_.segmentation;
    options.execution = execution;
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

  ObjectPixels pixels_of_objects(const ImageView& frame, const Execution& execution) {
    auto [planes, count] = read_float_planes(frame, execution);
    if (std::optional<LoneDots> dots = find_lone_dots(planes, count, execution);
        dots && dots->bright == bright_.value_or(dots->bright)) {
      note_foreground(dots->bright);
      return {std::move(dots->parts)};
    }
    if (std::optional<PaddedPicture> picture = find_padded_picture(planes, execution)) {
      Planes within{.valid = std::move(picture->valid)};
      for (const Grid<float>& channel : planes.channels) {
        within.channels.push_back(channel.clone());
        clear_left_out(within.valid.data(), channel.size(), within.channels.back().data(),
                       sizeof(float));
      }
      ObjectPixels pixels = stand_out(std::move(within), execution);
      if (pixels.parts.count >= picture->least_objects) return pixels;
    }
    return stand_out(std::move(planes), execution);
  }

  ObjectPixels stand_out(Planes planes, const Execution& execution) {
    const Shape shape = planes.channels[0].shape();
    Contrast contrast = contrast_to_background(std::move(planes.channels), planes.valid, bright_,
                                               spacing_, execution);
    note_foreground(contrast.bright);
    end_pass(execution);
    const std::optional<Signal> signal = find_signal(contrast, planes.valid, spacing_, execution);
    contrast = {};
    end_pass(execution);
    if (!signal) return {make_runs(shape)};
    return outline_objects(*signal, planes.valid, spacing_, execution);
  }

  void note_foreground(bool bright) {
    result_.foreground = bright ? "bright" : "dark";
    if (view_.channels > 1 && !bright_) result_.foreground = "color";
  }

  const ObjectsOptions& options_;
  Objects& result_;
  PerAxis spacing_;
  std::optional<bool> bright_;
  // The classes or the chosen channels, if it is in those that objects are looked for.
  Image derived_;
  ImageView view_;
};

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

Objects objects(const ImageView& image, const ObjectsOptions& options) {
  check_options(options);
  const std::int64_t frame_count = ViewSource(image).layout().shape.frames;
  const Progress progress(options.execution, 4 * frame_count);
  const Execution& execution = progress.execution();
  Objects result;
  ObjectFinder finder(image, options, execution, result);
  std::vector<Runs> frames;
  for (std::int64_t frame = 0; frame < frame_count; ++frame) {
    frames.push_back(finder.find(frame, execution));
    result.count += frames.back().count;
    end_pass(execution);
  }
  result.labels = paint_frames(frames, image.shape, result.count, execution);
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
