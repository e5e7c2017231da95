#include "cluster/effort.hpp"

#include <algorithm>

#include "image/parallel.hpp"

namespace isopleth {

void Effort::add(double steps) {
  constexpr double steps_between_reports = 1e8;
  // No fit knows its length beforehand, so the share creeps toward 1.
  constexpr double steps_at_half = 1e10;
  done_ += steps;
  if (!execution_.progress || done_ - reported_ < steps_between_reports) return;
  reported_ = done_;
  execution_.progress(done_ / (done_ + steps_at_half));
}

void Effort::share_out(std::size_t items, double steps_each,
                       const std::function<void(std::size_t, std::size_t)>& work) {
  constexpr double steps_per_task = 1e6;
  const double steps = items * steps_each;
  const std::size_t tasks = std::min(items, static_cast<std::size_t>(steps / steps_per_task));
  if (tasks < 2) {
    work(0, items);
    add(steps);
    return;
  }
  run_tasks(tasks, worker_count(execution_.threads, tasks), [&](std::int64_t task, int worker) {
    work(items * task / tasks, items * (task + 1) / tasks);
    if (worker == 0) add(steps / tasks);
  });
}

}  // namespace isopleth
