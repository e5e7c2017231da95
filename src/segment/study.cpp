#include "segment/study.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "image/driver.hpp"
#include "image/parallel.hpp"
#include "isopleth/error.hpp"
#include "segment/preparation.hpp"

namespace isopleth {

ImageKind common_kind(const ImageKind& kind, const Layout& image) {
  const auto [fewer, more] = std::minmax(kind.channels, image.channels);
  if (fewer != more && !(fewer == 1 && more == 3)) {
    throw Error(fmt::format("an image with {} channels cannot be fitted together with one with {}",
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
  run_tasks(tasks, workers, [&](std::int64_t i, int worker) {
    const auto share = [&](std::int64_t done) {
      return static_cast<double>(done) / static_cast<double>(count);
    };
    Execution own = part_of(execution, share(i), share(i + 1));
    if (workers > 1) own.threads = 1;
    if (worker != 0) own.progress = nullptr;
    if (std::optional<Summary> summary = summarize(i, own))
      merge(parts[worker], std::move(*summary));
  });
  return merged(std::move(parts));
}

}  // namespace isopleth
