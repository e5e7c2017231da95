#include "segment/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "image/driver.hpp"
#include "isopleth/error.hpp"
#include "segment/classes.hpp"
#include "segment/options.hpp"
#include "segment/preparation.hpp"
#include "segment/study_passes.hpp"

namespace isopleth {
namespace {

Centers given_starts(const SegmentOptions& options, std::size_t channels) {
  Centers centers = options.centers;
  if (centers.size() == 1 && centers[0].size() % channels == 0) {
    const std::vector<double> values = std::move(centers[0]);
    centers.clear();
    for (auto first = values.begin(); first != values.end(); first += channels) {
      centers.emplace_back(first, first + channels);
    }
  }
  if (centers[0].size() != channels) {
    throw Error(fmt::format("the centers have {} values each, but {} channel{} clustered",
                            centers[0].size(), channels, channels == 1 ? " is" : "s are"));
  }
  if (centers.size() > max_classes) {
    throw OptionError(
        fmt::format("{} centers are given; the limit is {}", centers.size(), max_classes));
  }
  if (options.k && *options.k != std::ssize(centers)) {
    throw OptionError(fmt::format("k is {}, but {} centers are given", *options.k, centers.size()));
  }
  return centers;
}

Clustering run_solver(const Method& method, const Evidence& evidence, const Centers& starts,
                      const FitSettings& settings) {
  if (method.solve_in_context == nullptr || !starts.empty())
    return method.solve(evidence.points, starts, settings);
  return method.solve_in_context(evidence.points, evidence.neighborhoods, settings);
}

// Sets k and its basis from the default method.
void borrow_k(StudyPasses& passes, FitSettings& settings, Model& model) {
  const Method finder = choose_method({});
  const Evidence evidence = passes.gather_with_noise(finder);
  if (evidence.pixels == 0) return;
  const Clustering found =
      run_solver(finder, evidence, {}, {.execution = {settings.execution.threads}});
  settings.k =
      static_cast<int>(settle_classes(found, evidence.points, passes.preparation()).centers.size());
  model.basis = found.basis;
  model.runner_up = found.runner_up;
}

std::string fewer_classes_notice(int k, int wanted, std::size_t distinct) {
  const char* noun = k == 1 ? "class" : "classes";
  if (distinct < static_cast<std::size_t>(wanted)) {
    return fmt::format("{} {} instead of {}: there {} only {} distinct value{}", k, noun, wanted,
                       distinct == 1 ? "is" : "are", distinct, distinct == 1 ? "" : "s");
  }
  return fmt::format("{} {} instead of {}: the others were empty or alike", k, noun, wanted);
}

// What the memberships need beside the classes, which are now sorted and may be fewer.
void take_memberships(const Clustering& clustering, double stretch, Model& model) {
  if (clustering.fuzziness) model.fuzziness = clustering.fuzziness;
  if (clustering.kernel_width) model.kernel_width = stretch * *clustering.kernel_width;
  if (clustering.radii.empty()) return;
  for (std::vector<double> center : model.classes.centers) {
    center.resize(clustering.centers[0].size());
    const auto found = std::ranges::find(clustering.centers, center);
    model.radii.push_back(stretch * clustering.radii[found - clustering.centers.begin()]);
  }
}

void find_classes(const Method& method, const Evidence& evidence, FitSettings settings,
                  Model& model) {
  const std::optional<int> wanted = settings.k;
  if (wanted) settings.k = static_cast<int>(std::min<std::size_t>(*wanted, evidence.points.size()));
  // Three equal channels come as one, in which distances are shorter.
  const double stretch =
      std::sqrt(clustered_channels(model.preparation) / evidence.points.channels);
  if (settings.bandwidth) *settings.bandwidth /= stretch;
  Centers starts = to_prepared_units(model.starts, model.preparation);
  if (method.start.function != nullptr) {
    starts = method.start.function(evidence.points, settings);
    model.starts = to_image_units(starts, model.preparation);
  }
  const Clustering clustering = run_solver(method, evidence, starts, settings);
  model.classes = settle_classes(clustering, evidence.points, model.preparation);
  if (evidence.points.channels != clustered_channels(model.preparation)) {
    model.classes =
        in_three_channels(model.classes, !clustering.thresholds.empty(), evidence.points);
    for (std::vector<double>& start : model.starts) start.resize(3, double{start[0]});
  }
  take_memberships(clustering, stretch, model);
  model.iterations = clustering.iterations;
  if (model.basis.empty()) model.basis = clustering.basis;
  if (model.shading) model.basis = "Uneven light was removed first. " + model.basis;
  if (clustering.runner_up) model.runner_up = clustering.runner_up;
  if (wanted && model.k() < *wanted) {
    model.notices.push_back(fewer_classes_notice(model.k(), *wanted, evidence.points.size()));
  }
}

void fix_classes(std::vector<double> thresholds, const Evidence& evidence, Model& model) {
  const int channels = prepared_channels(model.preparation);
  if (channels > 1 && evidence.points.channels > 1) {
    throw Error(fmt::format(
        "thresholds are for one channel, but the image has {}; choose one with channels, or gray",
        channels));
  }
  // Here, several are all the same.
  model.preparation.gray |= channels > 1;
  for (double& threshold : thresholds) threshold -= model.preparation.offset;
  model.classes = classes_between(thresholds, evidence.points);
}

}  // namespace

Fit fit_study(const Study& study, const SegmentOptions& options, const Execution& execution) {
  const Method method = choose_method(options);
  // Classes are counted against the noise, so before it is smoothed away.
  const bool borrows_k =
      !options.k && options.centers.empty() &&
      (method.start.k == KRule::given || (options.smooth && method.solve_in_context != nullptr));
  const Progress progress(execution,
                          1 + options.stretch + method.box_filtered + borrows_k + options.smooth);
  Model model{.method = std::string(method.name),
              .membership_median = method.robust,
              .median = options.median,
              .min_pixels = options.min_pixels > 1 ? options.min_pixels : 0,
              .normalize_images = options.normalize == "images",
              .smooth = options.smooth,
              .despeckle = options.smooth,
              .bias_field = options.bias_field,
              .shading = method.evens_light && !options.keep_shading && !options.bias_field};
  StudyPasses passes(study, method, options, model, progress.execution());
  FitSettings settings{options.k,         options.seed,         options.alpha,
                       options.fuzziness, progress.execution(), options.bandwidth};
  if (method.fuzzy) model.fuzziness = options.fuzziness;

  if (!options.centers.empty()) {
    model.starts = given_starts(options, prepared_channels(passes.preparation()));
    settings.k = static_cast<int>(model.starts.size());
  }
  if (borrows_k) borrow_k(passes, settings, model);

  Evidence evidence =
      passes.gather(method, options.thresholds.empty() ? settings.k.value_or(1) : max_classes,
                    options.centers.empty());
  model.preparation = passes.preparation();
  model.shading = model.shading && passes.flattens();
  const Correction correction = passes.corrections()[0].value_or(Correction());
  if (!options.thresholds.empty()) {
    fix_classes(options.thresholds, evidence, model);
  } else if (evidence.pixels == 0) {
    model.notices.emplace_back("every pixel is left out, so there are no classes");
  } else {
    find_classes(method, evidence, settings, model);
  }
  std::vector<std::size_t> mismatched = passes.mismatched();
  if (!mismatched.empty()) {
    model.notices.push_back(fmt::format(
        "the intensities of {} of the {} images do not match the median image's, so a label may "
        "mean "
        "another thing in each; if they have no fixed scale, as in MRI, give --normalize images",
        mismatched.size(), study.size));
  }
  progress.finish();
  return {std::move(model), std::move(evidence.points), correction, std::move(mismatched)};
}

Fit plan_painted(PaintedImage image, const SegmentOptions& options, const Execution& execution) {
  Fit fit{fit_strokes({&image, 1}, options, execution)};
  fit.strokes = std::move(image.strokes);
  fit.features = std::move(image.kept);
  return fit;
}

Fit plan_labeling(const StudyImage& image, const Study& study, const Model* given,
                  const SegmentOptions& options, const Execution& execution) {
  Fit fit = given != nullptr ? Fit{*given} : fit_study(study, options, execution);
  Model& model = fit.model;
  if (given != nullptr) {
    validate(model);
    check_labeling_options(options, model);
    model.notices.clear();
    if (options.smooth && !model.smooth) model.smooth = model.despeckle = true;
    model.bias_field |= options.bias_field;
    if (options.min_pixels > 0) model.min_pixels = options.min_pixels;
    fit.correction = measure_correction(image, model, execution);
  }
  measure_speckle(image, model, fit.correction, execution);
  return fit;
}

}  // namespace isopleth
