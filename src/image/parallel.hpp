#pragma once

#include <cstdint>
#include <functional>

namespace isopleth {

/// The number of workers for `tasks` tasks when `threads` are allowed (0: one for each core).
int worker_count(int threads, std::int64_t tasks);

/// Runs `task(index, worker)` once for each index below `tasks`, handing them out in order.
///
/// `worker` is below `workers` and names state that no other running task has. Worker 0 is the
/// calling thread. After an exception no task starts, and the first one is thrown again here.
void run_tasks(std::int64_t tasks, int workers,
               const std::function<void(std::int64_t index, int worker)>& task);

}  // namespace isopleth
