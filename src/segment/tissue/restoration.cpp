#include "segment/tissue/restoration.hpp"

#include "estimate/working_scale.hpp"
#include "filter/pointwise.hpp"
#include "image/driver.hpp"
#include "segment/methods.hpp"
#include "segment/preparation.hpp"
#include "segment/tissue/denoise.hpp"
#include "segment/tissue/field_search.hpp"

namespace isopleth {
namespace {

// Null if all fields are flat.
SourcePtr flatten_frames(const SourcePtr& image, const WorkingScale& scale, const PerAxis& spacing,
                         const Execution& execution, std::vector<Field>& fields) {
  bool found = false;
  for (std::int64_t frame = 0; frame < image->layout().shape.frames; ++frame) {
    Field& field = fields.emplace_back(
        find_field(scale.read(image, frame, execution), scale.zero(), spacing, execution));
    for (std::size_t c = 0; c < field.channels.size(); ++c) {
      ChannelField& own = field.channels[c];
      own.black = scale.to_image(c, own.black);
      if (own.padding) own.padding = scale.to_image(c, *own.padding);
      found = true;
    }
  }
  return found ? remove_fields(image, fields, scale.result_type()) : nullptr;
}

// Null if all frames are clean.
SourcePtr denoise_frames(const SourcePtr& image, const WorkingScale& scale, const PerAxis& spacing,
                         const Execution& execution, std::vector<Grain>& grains) {
  bool found = false;
  std::vector<Planes> frames;
  for (std::int64_t frame = 0; frame < image->layout().shape.frames; ++frame) {
    Planes& planes = frames.emplace_back(scale.read(image, frame, execution));
    Grain& grain = grains.emplace_back(measure_grain(planes, find_content(planes)));
    if (grain.share == 0) continue;
    denoise(planes, grain, spacing, execution);
    for (double& sigma : grain.sigmas) sigma *= scale.unit();
    found = true;
  }
  return found ? scale.image_of(std::move(frames)) : nullptr;
}

// Puts the clustered channels back where the preparation will look for them.
SourcePtr in_place_of_channels(const SourcePtr& chosen, const Preparation& preparation,
                               int channels) {
  if (channels == 1 || (!preparation.gray && preparation.channels.empty())) return chosen;
  std::vector<int> sources(channels);
  for (int i = 0; !preparation.gray && i < std::ssize(preparation.channels); ++i)
    sources[preparation.channels[i]] = i;
  return pick_channels(chosen, sources);
}

}  // namespace

Restoration restore(const SourcePtr& image, const Model& model, const PerAxis& spacing,
                    const Execution& execution) {
  const int channels = image->layout().channels;
  Preparation choice = model.preparation;
  choice.round_gray = false;
  SourcePtr values = choose_channels(image, choice);
  if (channels == 1) values = image;
  Restoration restored{image, image, {}, {}, values->layout().channels};
  if (image->layout().shape.pixels() == 0) return restored;

  const WorkingScale scale(*values, execution);
  if (model.bias_field) {
    if (const SourcePtr flattened =
            flatten_frames(values, scale, spacing, execution, restored.fields)) {
      values = flattened;
      restored.denoised = restored.flattened = in_place_of_channels(values, choice, channels);
    }
  }
  if (model.smooth) {
    if (const SourcePtr denoised =
            denoise_frames(values, scale, spacing, execution, restored.grains))
      restored.denoised = in_place_of_channels(denoised, choice, channels);
  }
  return restored;
}

Model restoration_plan(const SegmentOptions& options, int channels) {
  Model plan{.smooth = options.smooth, .bias_field = options.bias_field};
  plan.preparation.input_channels = channels;
  // What is wrong with the choice of channels is for the fit to say.
  const auto exists = [&](int channel) { return channel < channels; };
  if (std::ranges::all_of(options.channels, exists)) plan.preparation.channels = options.channels;
  plan.preparation.gray = choose_method(options).start.gray_only || options.gray;
  return plan;
}

}  // namespace isopleth
