#include "isopleth/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "image/describe.hpp"
#include "image/driver.hpp"
#include "isopleth/error.hpp"
#include "measure/options.hpp"
#include "measure/scores.hpp"
#include "segment/methods.hpp"

namespace isopleth {
namespace {

// One run of a quick method would mostly time cold caches, so it is repeated for this long.
constexpr double least_timed_seconds = 0.005;

class TrialRunner {
 public:
  TrialRunner(const ImageView& image, std::span<const ImageView> truths,
              const CompareOptions& options)
      : image_(image), truths_(truths), options_(options) {}

  Trial run(const Method& method, const Execution& execution) const {
    Trial trial{std::string(method.name)};
    SegmentOptions fitting = options_for(method, options_.segment);
    EvaluateOptions scoring = options_.evaluate;
    fitting.execution = scoring.execution = execution;
    if (!scoring.spacing) scoring.spacing = fitting.spacing;
    std::vector<Evaluation> evaluations;
    std::vector<double> times;
    int runs = 1;
    for (int run = 0; run < runs; ++run) {
      if (run > 0) ++fitting.seed;
      Segmentation result;
      try {
        if (choose_method(fitting).start.random) runs = options_.runs;
        result = timed_segment(fitting, times);
      } catch (const Error& refusal) {
        return {trial.method, refusal.what()};
      }
      evaluations.push_back(evaluate(result.labels.view(), image_, truths_, scoring));
      if (run == 0) trial.segmentation = std::move(result);
    }
    fitting.execution.progress = nullptr;
    for (double spent = times[0]; std::ssize(times) < options_.runs && spent < least_timed_seconds;
         spent += times.back())
      timed_segment(fitting, times);

    trial.runs = runs;
    trial.scores = evaluations[0];
    if (runs > 1) {
      Evaluation pooled = pool(evaluations);
      trial.scores.classes = std::move(pooled.classes);
      trial.scores.confusion = std::move(pooled.confusion);
      trial.scores.objects = pooled.objects;
      trial.scores.matching.clear();
    }
    for (const ScoreRow& row : score_rows()) {
      const ScoreSpread spread = spread_of(evaluations, row.member);
      trial.scores.*row.member = spread.mean;
      trial.deviations.*row.member = spread.deviation;
    }
    const ScoreSpread time = spread_of(times);
    trial.time = time.mean;
    trial.time_deviation = time.deviation;
    return trial;
  }

 private:
  Segmentation timed_segment(const SegmentOptions& fitting, std::vector<double>& times) const {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    Segmentation result = segment(image_, fitting);
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    return result;
  }

  const ImageView& image_;
  std::span<const ImageView> truths_;
  const CompareOptions& options_;
};

}  // namespace

std::vector<Trial> compare(const ImageView& image, std::span<const ImageView> truths,
                           const CompareOptions& options) {
  check_options(options, !truths.empty());
  for (const ImageView& truth : truths) {
    if (truth.shape == image.shape) continue;
    throw Error(fmt::format("the shape of the image is {}, but that of the truth is {}",
                            describe(image.shape), describe(truth.shape)));
  }
  const std::vector<Method> chosen = compared_methods(options);
  const TrialRunner runner(image, truths, options);
  const Progress progress(options.execution, 2 * chosen.size());
  std::vector<Trial> trials;
  trials.reserve(chosen.size());
  for (const Method& method : chosen) trials.push_back(runner.run(method, progress.execution()));
  if (std::ranges::none_of(trials, [](const Trial& trial) { return trial.error.empty(); }))
    throw Error(fmt::format("no method could run; {}: {}", trials[0].method, trials[0].error));
  progress.finish();
  return trials;
}

}  // namespace isopleth
