#include "segment/study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <tuple>

#include "image/driver.hpp"
#include "isopleth/error.hpp"
#include "segment/preparation.hpp"

namespace isopleth {
namespace {

/// Copies of one image would keep the same pixels when their samples are thinned. Each gets its
/// number as a salt; which one gets which does not matter.
class CopyCounter {
 public:
  void tell_apart(Summary& summary) {
    tell_apart(summary.neighborhoods);
    if (auto* bands = std::get_if<BandSample>(&summary.values)) tell_apart(bands->sample);
  }

 private:
  void tell_apart(PixelSample& sample) {
    if (sample.size() == 0) return;
    const std::uint64_t key = fingerprint(sample);
    const std::lock_guard lock(mutex_);
    if (const std::uint64_t earlier = copies_[key]++; earlier > 0) scatter_ranks(sample, earlier);
  }

  std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> copies_;
};

/// Finds out whether all images have the same summary, as copies of one do.
class Sameness {
 public:
  void see(const Summary& summary) {
    if (differ_) return;
    Summary own = summary;
    const Points points = take_points(own);
    Signature signature{fingerprint(summary.neighborhoods), points.values, points.weights};
    const std::lock_guard lock(mutex_);
    if (!first_) first_.emplace(summary, signature);
    if (signature != first_->second) differ_ = true;
  }

  std::optional<Summary> common() && {
    if (differ_ || !first_) return std::nullopt;
    return std::move(first_->first);
  }

 private:
  using Signature = std::tuple<std::uint64_t, std::vector<double>, std::vector<double>>;

  std::mutex mutex_;
  std::atomic<bool> differ_ = false;
  std::optional<std::pair<Summary, Signature>> first_;
};

}  // namespace

ImageKind common_kind(const ImageKind& kind, const Layout& image) {
  const auto [fewer, more] = std::minmax(kind.channels, image.channels);
  if (fewer != more && !(fewer == 1 && more == 3)) {
    throw Error(fmt::format("images with {} and with {} channels cannot be fitted together",
                            image.channels, kind.channels));
  }
  return {more, std::max(kind.type, image.type), kind.mixed || kind.type != image.type};
}

Study study_of(std::vector<SourcePtr> images) {
  if (images.empty()) throw Error("there is no image to fit");
  ImageKind kind{images[0]->layout().channels, images[0]->layout().type};
  for (const SourcePtr& image : images) kind = common_kind(kind, image->layout());

  return {kind, [images = std::move(images)](const Preparation& preparation,
                                             const SummaryPlan& plan, const Execution& execution) {
            return summarize_each(images.size(), execution,
                                  [&](std::size_t i, const Execution& own) {
                                    return summarize(*prepare(images[i], preparation), plan, own);
                                  });
          }};
}

Summary summarize_each(
    std::size_t count, const Execution& execution,
    const std::function<std::optional<Summary>(std::size_t, const Execution&)>& summarize) {
  const auto tasks = static_cast<std::int64_t>(count);
  const int workers = worker_count(execution.threads, tasks);
  std::vector<std::optional<Summary>> parts(workers);
  CopyCounter copies;
  Sameness sameness;
  const Progress progress(execution, divide_up(tasks, workers));
  run_tasks(tasks, workers, [&](std::int64_t i, int worker) {
    Execution own = progress.execution();
    if (workers > 1) own.threads = 1;
    if (worker != 0) own.progress = nullptr;
    std::optional<Summary> summary = summarize(i, own);
    if (!summary) return;
    if (count > 1 && summary->neighborhoods.size() > 0) sameness.see(*summary);
    if (count > 1) copies.tell_apart(*summary);
    merge(parts[worker], std::move(*summary));
  });
  progress.finish();
  Summary all = merged(std::move(parts));
  // Copies of an image tell no more than it does, so they get its very model.
  std::optional<Summary> one = std::move(sameness).common();
  return one && one->pixels * tasks == all.pixels ? std::move(*one) : std::move(all);
}

}  // namespace isopleth
