#include "workflow/batch.hpp"

#include <climits>
#include <map>
#include <mutex>
#include <new>

#include "image/driver.hpp"
#include "isopleth/error.hpp"

namespace isopleth {

void run_batch(std::size_t count, const Execution& execution,
               const std::function<std::function<void()>(std::size_t, const Execution&)>& job) {
  const int workers = worker_count(execution.threads, static_cast<std::int64_t>(count));
  std::mutex mutex;
  std::map<std::size_t, std::function<void()>> waiting;
  std::size_t delivered = 0;
  double done = 0;

  run_tasks(static_cast<std::int64_t>(count), workers, [&](std::int64_t index, int) {
    double own_share = 0;
    const auto advance = [&](double share) {
      const std::lock_guard lock(mutex);
      done += share - own_share;
      own_share = share;
      execution.progress(done / static_cast<double>(count));
    };
    Execution own = execution;
    if (workers > 1) own.threads = worker_count(execution.threads, INT_MAX) / workers;
    if (execution.progress) own.progress = advance;
    const Progress progress(own, 1);
    std::function<void()> deliver = job(index, progress.execution());
    {
      const std::lock_guard lock(mutex);
      waiting.emplace(index, std::move(deliver));
      for (; waiting.contains(delivered); ++delivered) waiting.extract(delivered).mapped()();
    }
    progress.finish();
  });
}

std::string describe_failure(const std::filesystem::path& input, const std::exception& failure) {
  const auto* about_file = dynamic_cast<const FileError*>(&failure);
  if (about_file != nullptr && about_file->path() == input) return failure.what();
  const bool memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
  return input.string() + ": " + (memory ? "there is not enough memory for it" : failure.what());
}

}  // namespace isopleth
