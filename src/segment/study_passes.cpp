#include "segment/study_passes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cluster/algorithms.hpp"
#include "filter/pointwise.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "segment/preparation.hpp"

namespace isopleth {
namespace {

// The stretch leaves this share of the values in each tail, and shrinks the tails to this size.
constexpr double stretch_tail_share = 0.05;
constexpr double stretch_tail_slope = 0.25;
constexpr std::size_t cells_for_levels = 1 << 17;
// Reconstruction has no bound on its reach, and tiles need one.
constexpr int reconstruction_steps = 8;

bool is_gray_as_color(const Points& points) {
  if (points.channels != 3 || points.size() == 0) return false;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (points[i][0] != points[i][1] || points[i][0] != points[i][2]) return false;
  }
  return true;
}

bool holds_8_bit_levels(const Points& points) {
  const auto is_level = [](double v) { return v >= 0 && v <= 255 && v == std::floor(v); };
  return std::ranges::all_of(points.values, is_level) &&
         std::ranges::any_of(points.values, [](double value) { return value > 1; });
}

// The colors of a grid's cell lie so close together that the Lab of their mean is their mean Lab.
bool ends_in_lab_of_bytes(const Preparation& steps, PixelType type) {
  return steps.lab_white && type == PixelType::uint8 && steps.stretch_from.empty() &&
         !steps.unit_length && steps.means.empty() && steps.reconstruction == 0 && !steps.texture;
}

void convert_to_lab(std::vector<double>& colors, double white) {
  if (colors.empty()) return;
  const Shape row{.height = 1, .width = std::ssize(colors) / 3};
  const auto source = std::make_shared<ViewSource>(ImageView::dense(colors.data(), row, 3));
  Scratch scratch;
  const Tile lab = to_lab(source, white)->read(frame_box(row, 0), scratch);
  std::copy_n(lab.values<float>(), colors.size(), colors.begin());
}

}  // namespace

std::size_t summary_capacity(const Method& method, int channels, int k) {
  // The fewest cells fit a core's fastest cache. Histogram peaks need more, or cells beat against
  // bins.
  const std::size_t on_line = method.start.gray_only               ? cells_for_levels
                              : method.solve_in_context != nullptr ? 1 << 13
                                                                   : 1 << 12;
  const std::size_t least = channels == 1 ? on_line : method.color_capacity;
  return std::clamp<std::size_t>(std::size_t{channels == 1 ? 512U : 1024U} * k, least,
                                 std::max<std::size_t>(least, 1 << 17));
}

StudyPasses::StudyPasses(const Study& study, const Method& method, const SegmentOptions& options,
                         Model steps, Execution execution)
    : study_(study),
      execution_(std::move(execution)),
      steps_(std::move(steps)),
      corrections_(study.size),
      mixed_(study.kind.mixed || steps_.normalize_images) {
  const bool lab = options.color_space == "lab";
  const bool spectra = options.normalize == "spectra";
  if (study.size > 1 && !spectra && !steps_.normalize_images) profiles_.resize(study.size);

  decide_channels(method, options);
  if (spectra && prepared_channels(preparation_) == 1)
    throw Error("normalize spectra needs several channels, but one is clustered");
  if (lab && prepared_channels(preparation_) != 3) {
    throw Error(fmt::format("Lab needs three channels, red, green and blue; the image has {}",
                            prepared_channels(preparation_)));
  }
  if (options.stretch) measure_stretch();
  if (lab) measure_white();
  if (options.normalize == "bands" || options.texture) measure_bands();
  preparation_.texture = options.texture;
  preparation_.unit_length = spectra;
  if (method.robust) preparation_.reconstruction = reconstruction_steps;
  if (method.box_filtered) {
    const Points points = pass({.capacity = cells_for_levels}).points;
    if (points.size() == 0) return;
    const GrayLevels levels = gray_levels(points);
    preparation_.box = {levels.offset, levels.step > 0 ? levels.step : 1, makm_window(points)};
  }
}

void StudyPasses::decide_channels(const Method& method, const SegmentOptions& options) {
  // Gray may be an RGB file whose channels happen to be equal, such as a black frame.
  const bool names_color = !options.channels.empty() && (std::ranges::max(options.channels) == 1 ||
                                                         std::ranges::max(options.channels) == 2);
  const bool starts_in_color = options.centers.size() > 1 && options.centers[0].size() == 3;
  const bool needs_color =
      study_.kind.channels == 1 && (options.color_space == "lab" || names_color || starts_in_color);
  preparation_ = choice_of_channels(options, needs_color ? 3 : study_.kind.channels);
  const int channels = prepared_channels(preparation_);
  if (method.start.gray_only && !options.gray && channels != 1 && channels != 3) {
    throw Error(fmt::format(
        "{} needs gray or RGB values, but the image has {} channels; choose channels, or gray for "
        "their mean",
        options.init.empty() ? method.name : options.init, channels));
  }
  steps_.preparation = preparation_;
  steps_.preparation.gray = options.gray || method.start.gray_only;
  // The papers' methods give 8-bit colors the same luma whatever type holds them.
  if (method.start.gray_only && channels > 1 && is_float(study_.kind.type)) {
    preparation_.round_gray = holds_8_bit_levels(pass({}).points);
  }
  preparation_.gray = steps_.preparation.gray;
}

void StudyPasses::measure_stretch() {
  const Points points = pass({}).points;
  if (points.size() == 0) return;
  const auto [lowest, low, high, highest] = tail_limits(points, stretch_tail_share);
  if (low == high || !std::isfinite(highest - lowest)) return;
  const std::array from{lowest, low, high, highest};
  const std::array to{lowest, lowest + (low - lowest) * stretch_tail_slope,
                      highest - (highest - high) * stretch_tail_slope, highest};
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (i > 0 && (from[i] <= from[i - 1] || to[i] <= preparation_.stretch_to.back())) continue;
    preparation_.stretch_from.push_back(from[i]);
    preparation_.stretch_to.push_back(to[i]);
  }
}

void StudyPasses::measure_white() {
  double highest = study_.kind.type == PixelType::uint8 ? 255 : 65535;
  if (study_.kind.type != PixelType::uint8 && study_.kind.type != PixelType::uint16) {
    const Points points = pass({}).points;
    highest = points.size() == 0 ? 1 : std::ranges::max(points.values);
  }
  // Floats that were resampled or sharpened overshoot their white a little.
  for (const double white : {65535.0, 255.0, 1.0}) {
    if (highest <= 2 * white) preparation_.lab_white = white;
  }
  if (!preparation_.lab_white) preparation_.lab_white = highest;
}

void StudyPasses::measure_bands() {
  ZScale scale = z_scale_of(pass({.capacity = cells_for_levels}).points);
  preparation_.means = std::move(scale.means);
  preparation_.deviations = std::move(scale.deviations);
}

Evidence StudyPasses::gather(const Method& method, int k, bool gray_will_do) {
  const auto gather_channels = [&] {
    return pass({.capacity = summary_capacity(method, clustered_channels(preparation_), k),
                 .members = method.needs_members,
                 .neighborhoods = method.solve_in_context != nullptr});
  };
  Evidence evidence = gather_channels();
  const bool own_channels =
      preparation_.lab_white || preparation_.unit_length || !preparation_.means.empty();
  if (!gray_will_do || own_channels || !is_gray_as_color(evidence.points)) return evidence;
  preparation_.gray = true;
  evidence = gather_channels();
  preparation_.gray = false;
  return evidence;
}

Evidence StudyPasses::gather_with_noise(const Method& method) {
  denoises_ = false;
  Evidence evidence = gather(method, 1);
  denoises_ = true;
  return evidence;
}

bool StudyPasses::flattens() const {
  return std::ranges::any_of(corrections_, [](const auto& own) { return own && own->flattens(); });
}

std::vector<std::size_t> StudyPasses::mismatched() const {
  return mismatched_images(profiles_, study_.kind.mixed);
}

Summary StudyPasses::summarize(const Preparation& preparation, SummaryPlan plan) {
  // A corrected image holds floats, whose summary does not merge with a grid of colors.
  struct MetFloats {};
  plan.no_color_grid = mixed_;
  const auto correction_of = [&](std::size_t i, const StudyImage& image,
                                 const Execution& execution) {
    std::optional<Correction>& own = corrections_[i];
    if (!own) {
      own = measure_correction(image, steps_, execution);
      if (!profiles_.empty()) profiles_[i] = measure_profile(image, *own, execution);
    }
    if (own->changes_values() && study_.size > 1 && !mixed_) throw MetFloats();
    return denoises_ ? *own : own->keeping_noise();
  };
  try {
    return study_.summarize({preparation, plan, correction_of}, execution_);
  } catch (const MetFloats&) {
    mixed_ = true;
    return summarize(preparation, plan);
  }
}

Evidence StudyPasses::pass(SummaryPlan plan) {
  // It is far quicker to map the points than the pixels.
  const bool by_value =
      !plan.neighborhoods && !mixed_ && !steps_.smooth && !steps_.bias_field && !steps_.shading;
  const bool stretch_later = by_value && stretches_levels(preparation_, study_.kind.type);
  const bool lab_later = by_value && ends_in_lab_of_bytes(preparation_, study_.kind.type);
  Preparation of_pixels = preparation_;
  if (stretch_later) of_pixels.stretch_from = of_pixels.stretch_to = {};
  if (lab_later) of_pixels.lab_white.reset();
  Summary summary = summarize(of_pixels, plan);
  if (is_thinly_sampled(summary)) {
    plan.population = summary.pixels;
    summary = summarize(of_pixels, plan);
  }
  Evidence evidence{take_points(summary), RankedSample(std::move(summary.neighborhoods)),
                    summary.pixels};
  if (stretch_later) stretch_points(evidence.points, preparation_);
  if (lab_later) {
    convert_to_lab(evidence.points.values, *preparation_.lab_white);
    convert_to_lab(evidence.points.members, *preparation_.lab_white);
  }

  const PixelType type = study_.kind.type;
  const bool long_integers = type == PixelType::int64 || type == PixelType::uint64;
  if (!std::exchange(offset_checked_, true) && long_integers && evidence.pixels > 0) {
    const auto [lowest, highest] = std::ranges::minmax(evidence.points.values);
    if (lowest >= 0x1p52 || highest <= -0x1p52) {
      preparation_.offset = std::floor(lowest);
      return pass(plan);
    }
  }
  return evidence;
}

}  // namespace isopleth
