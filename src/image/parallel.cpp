#include "image/parallel.hpp"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <exception>

namespace isopleth {

int worker_count(int threads, std::int64_t tasks) {
  if (tasks <= 1) return 1;
  const int allowed = threads > 0 ? threads : tbb::this_task_arena::max_concurrency();
  return static_cast<int>(std::min<std::int64_t>(allowed, tasks));
}

void run_tasks(std::int64_t tasks, int workers,
               const std::function<void(std::int64_t index, int worker)>& task) {
  if (workers <= 1) {
    for (std::int64_t index = 0; index < tasks; ++index) task(index, 0);
    return;
  }
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto work = [&](int worker) {
    try {
      for (std::int64_t index = next++; index < tasks && !failed; index = next++) {
        task(index, worker);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  // Isolated, so that a thread waiting here does not take on a whole file of an outer batch.
  tbb::this_task_arena::isolate([&] {
    tbb::task_group group;
    for (int worker = 1; worker < workers; ++worker) group.run([&work, worker] { work(worker); });
    work(0);
    group.wait();
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace isopleth
