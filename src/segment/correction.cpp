#include "segment/correction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "estimate/background.hpp"
#include "estimate/noise.hpp"
#include "filter/pointwise.hpp"
#include "image/pixel_type.hpp"
#include "isopleth/error.hpp"
#include "segment/preparation.hpp"

namespace isopleth {
namespace {

// The nodes that each measurement wants. Shading is looked for in every image, so it must be quick.
constexpr std::int64_t noise_nodes = 1 << 14;
constexpr std::int64_t bias_nodes = 1 << 15;
constexpr std::int64_t shading_nodes = 1 << 12;
constexpr std::int64_t speckle_nodes = 1 << 13;
constexpr std::int64_t scale_nodes = 1 << 18;
constexpr std::int64_t profile_nodes = 1 << 12;

/// Takes samples of one frame, each with about the nodes that it wants among the pixels that count.
class FrameSampler {
 public:
  FrameSampler(const StudyImage& image, const Correction& correction, std::int64_t frame,
               const Execution& execution)
      : image_(image), correction_(correction), execution_(execution), lattice_{frame} {
    // These passes are short, and their number is not known.
    execution_.progress = [&execution](double) { check_canceled(execution); };
  }

  const std::vector<double>& padding() const { return lattice_.padding; }

  /// From now on, padding is left out. Only if `dark` does it have to lie below the rest.
  LatticeSample take_without_padding(std::vector<Position> offsets, std::int64_t wanted,
                                     bool dark) {
    lattice_.padding.clear();
    return take(correction_.choice, std::move(offsets), wanted, [&](LatticeSample& sample) {
      if (!padding().empty()) return;
      const std::vector<double> found = find_padding(sample);
      if (found.empty()) return;
      LatticeSample rest = sample;
      leave_out(rest, found);
      if (dark && !(found[0] < spreads_of(rest)[0].low)) return;
      lattice_.padding = found;
      sample = std::move(rest);
    });
  }

  LatticeSample take(const Preparation& preparation, std::vector<Position> offsets,
                     std::int64_t wanted,
                     const std::function<void(LatticeSample&)>& inspect = nullptr) {
    // The sample's memory is bounded whatever the channels, and the passes whatever the mask.
    constexpr std::int64_t most_values = 1 << 21;
    constexpr std::int64_t fewest_nodes = 1 << 10;
    constexpr int most_passes = 4;
    constexpr double most_growth = 16;
    const Shape& shape = image_.layout().shape;
    const auto pixels = static_cast<double>(shape.depth * shape.height * shape.width);
    const std::int64_t each = std::ssize(offsets) * prepared_channels(preparation);
    wanted = std::min(wanted, std::max(fewest_nodes, most_values / each));
    lattice_.offsets = std::move(offsets);
    for (int pass = 1;; ++pass) {
      lattice_.nodes = static_cast<std::int64_t>(std::min(pixels, wanted / share_));
      LatticeSample sample = image_.sample(preparation, correction_, lattice_, execution_);
      if (inspect) inspect(sample);
      share_ = std::max(share_ / most_growth, std::min(1.0, 1.0 * sample.size() / lattice_.nodes));
      if (3 * std::ssize(sample) >= wanted || lattice_.nodes >= pixels || pass == most_passes)
        return sample;
    }
  }

 private:
  const StudyImage& image_;
  const Correction& correction_;
  Execution execution_;
  Lattice lattice_;
  /// Of the pixels that count, as far as it is known.
  double share_ = 1;
};

BiasField measure_field(FrameSampler& sampler, const StudyImage& image, bool bias,
                        std::int64_t lag) {
  // A thinner volume would lose most of its patches at its ends.
  constexpr std::int64_t least_depth = 16;
  Shape shape = image.layout().shape;
  if (!bias || shape.depth < least_depth) shape.depth = 1;
  std::vector<Position> patch = Stencil(shape, bias ? image.spacing() : unit_spacing, lag).offsets;
  patch.insert(patch.begin(), Position{});
  // A bright constant, such as clipped paper, is part of the picture.
  const LatticeSample sample =
      sampler.take_without_padding(patch, bias ? bias_nodes : shading_nodes, true);
  BiasField field = bias ? find_bias_field(sample) : find_shading(sample);
  field.padding = sampler.padding();
  return field;
}

// Single pixels from all over the image. A few frames stand for a long series.
LatticeSample sample_frames(const StudyImage& image, const Correction& correction,
                            std::int64_t wanted, const Execution& execution) {
  constexpr std::int64_t most_frames = 4;
  const std::int64_t frames = image.layout().shape.frames;
  const std::int64_t taken = std::min(frames, most_frames);
  const auto take = [&](std::int64_t frame) {
    return FrameSampler(image, correction, frame, execution)
        .take(correction.choice, {Position{}}, wanted / taken);
  };
  LatticeSample sample = take(frames / (2 * taken));
  for (std::int64_t i = 1; i < taken; ++i) merge(sample, take((2 * i + 1) * frames / (2 * taken)));
  // Those may be the very frames that are left out.
  for (std::int64_t frame = 0; sample.size() == 0 && taken < frames && frame < frames; ++frame)
    sample = take(frame);
  return sample;
}

}  // namespace

bool Correction::flattens() const {
  return !std::ranges::all_of(fields, &BiasField::flat);
}

bool Correction::denoises() const {
  return !std::ranges::all_of(noise, &Noise::clean);
}

Correction measure_correction(const StudyImage& image, const Model& model,
                              const Execution& execution) {
  Correction correction{.spacing = image.spacing()};
  const Shape& shape = image.layout().shape;
  if (image.layout().channels > 1) {
    const Preparation& whole = model.preparation;
    correction.choice = {whole.input_channels, whole.channels, whole.gray};
  }
  correction.choice.range = model.preparation.range;
  if (shape.pixels() == 0) return correction;
  for (const double length : image.spacing()) {
    if ((model.smooth || model.bias_field) && !(length > 0 && std::isfinite(length)))
      throw OptionError(fmt::format("the spacing holds {}; lengths must be positive", length));
  }

  const Correction nothing = correction;
  if (model.shading && !model.bias_field) {
    // The light of the first frame serves all, so that no class flickers.
    FrameSampler sampler(image, nothing, 0, execution);
    correction.fields.push_back(measure_field(sampler, image, /*bias=*/false, 1));
  }
  const NoiseGauge gauge(shape);
  std::vector<Noise> noise;
  const auto measure_noise = [&](FrameSampler& sampler) {
    return gauge.measure(sampler.take_without_padding(gauge.offsets(), noise_nodes, false));
  };
  for (std::int64_t frame = 0; model.bias_field && frame < shape.frames; ++frame) {
    FrameSampler sampler(image, nothing, frame, execution);
    noise.push_back(measure_noise(sampler));
    correction.fields.push_back(measure_field(sampler, image, /*bias=*/true, noise.back().lag));
  }
  if (model.normalize_images) {
    LatticeSample sample = sample_frames(image, correction, scale_nodes, execution);
    correction.scale = z_scale_of({static_cast<int>(sample.channels), std::move(sample.values),
                                   std::vector(sample.size(), 1.0)});
  }
  if (!model.smooth) return correction;
  if (correction.changes_values()) noise.clear();
  for (auto frame = std::ssize(noise); frame < shape.frames; ++frame) {
    FrameSampler sampler(image, correction, frame, execution);
    noise.push_back(measure_noise(sampler));
  }
  correction.noise = std::move(noise);
  return correction;
}

std::vector<double> measure_profile(const StudyImage& image, const Correction& correction,
                                    const Execution& execution) {
  if (image.layout().shape.pixels() == 0) return {};
  return intensity_profile(sample_frames(image, {correction.choice}, profile_nodes, execution));
}

void measure_speckle(const StudyImage& image, const Model& model, Correction& correction,
                     const Execution& execution) {
  if (!model.despeckle || model.k() < 2) return;
  for (std::int64_t frame = 0; frame < std::ssize(correction.noise); ++frame) {
    Noise& noise = correction.noise[frame];
    if (noise.clean()) continue;
    const LatticeSample sample = FrameSampler(image, correction, frame, execution)
                                     .take(model.preparation, speckle_offsets(), speckle_nodes);
    noise.vote_radius = vote_radius(sample, model);
  }
}

SourcePtr corrected(const SourcePtr& image, const Correction& correction) {
  SourcePtr values = choose_channels(image, correction.choice);
  const PixelType stored = values->layout().type;
  const PixelType type = is_small_integer(stored) || stored == PixelType::float32
                             ? PixelType::float32
                             : PixelType::float64;
  if (correction.flattens()) values = remove_fields(values, correction.fields, type);
  if (const auto& [means, deviations] = correction.scale; !means.empty())
    values = to_z_scores(values, means, deviations);
  return correction.denoises()
             ? denoise(values, correction.noise, correction.spacing,
                       correction.scale.means.empty() ? type : values->layout().type)
             : values;
}

Position correction_border(const Correction& correction, const Shape& shape, bool labeling) {
  std::vector<Position> borders;
  for (const Noise& noise : correction.noise) {
    Position& border = borders.emplace_back(denoising_border(noise, shape, correction.spacing));
    if (labeling)
      std::ranges::transform(border, regularizing_border(noise, shape, correction.spacing),
                             border.begin(), std::plus());
  }
  return reach_of(borders);
}

}  // namespace isopleth
