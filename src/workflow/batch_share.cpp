#include "workflow/batch_share.hpp"

#include <algorithm>
#include <climits>

#include "image/driver.hpp"
#include "io/formats.hpp"
#include "isopleth/error.hpp"
#include "workflow/memory_limit.hpp"

namespace isopleth {

BatchShare share_threads(const std::vector<Input>& inputs, const Loader& loader, int threads,
                         double bytes_per_thread,
                         const std::function<double(const InputParts&)>& size) {
  const int workers = worker_count(threads, std::ssize(inputs));
  if (workers == 1) return {threads};
  std::vector<double> largest(workers);
  run_tasks(std::ssize(inputs), workers, [&](std::int64_t i, int worker) {
    // A batch of other formats is not opened twice.
    if (has_image_extension(inputs[i].path()) && !is_tiff_extension(inputs[i].path())) return;
    try {
      if (const std::optional<InputParts> parts = loader.open_parts(inputs[i]))
        largest[worker] = std::max(largest[worker], size(*parts));
    } catch (const Error&) {
      // Reading it gives the reason.
    }
  });
  const double most = std::ranges::max(largest);
  if (most == 0) return {threads};
  // Threads gain little from sharing an image so small that this many fit.
  constexpr double many_images = 8;
  const MemoryBudget budget = memory_budget();
  const double room = budget.whole_images / most;
  if (room >= many_images) return {threads};
  const int allowed = budget.limit({threads}, bytes_per_thread).threads;
  const int at_once = std::clamp(static_cast<int>(room), 1, std::min(workers, allowed));
  // A single input is held to the limit anyway.
  return {at_once, at_once == 1 ? worker_count(threads, INT_MAX) : allowed / at_once};
}

}  // namespace isopleth
