#pragma once

// Threads, progress and cancellation.

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "image/tile.hpp"
#include "isopleth/execution.hpp"

namespace isopleth {

/// The number of workers for `tasks` tasks when `threads` are allowed (0: one for each core).
int worker_count(int threads, std::int64_t tasks);

/// Runs `task(index, worker)` once for each index below `tasks`, handing them out in order.
///
/// `worker` is below `workers` and names state that no other running task has. Worker 0 is the
/// calling thread. After an exception no task starts, and the first one is thrown again here.
void run_tasks(std::int64_t tasks, int workers,
               const std::function<void(std::int64_t index, int worker)>& task);

// An algorithm knows only the pass that it is in, and hands its `Execution` on unchanged. Call
// these on the thread that was given it; each throws if the call is canceled.

inline void report_pass(const Execution& execution, double done, double total) {
  if (execution.progress) execution.progress(done / total);
}
inline void end_pass(const Execution& execution) {
  report_pass(execution, 1, 1);
}
/// For long work that has no measure.
inline void check_canceled(const Execution& execution) {
  report_pass(execution, 0, 1);
}

/// Turns the passes of one call into a share that rises from 0 to 1. An entry point that another
/// one calls is a single pass of that one.
class Progress {
 public:
  /// `passes` is an estimate: any further ones creep toward the end.
  Progress(const Execution& caller, double passes);
  Progress(const Progress&) = delete;

  /// For the passes.
  const Execution& execution() const { return execution_; }
  template <class Options>
  Options attach(Options options) const {
    options.execution = execution_;
    return options;
  }

  void finish() const {
    if (report_) report_(1);
  }

 private:
  void advance(double share_of_pass);

  std::function<void(double)> report_;
  Execution execution_;
  double expected_;
  double ended_ = 0;
  double share_of_pass_ = 0;
};

/// One pass over an image: it cuts the tiles, and owns threads, progress and cancellation.
class TilePass {
 public:
  TilePass(const Layout& layout, const Execution& execution);

  int workers() const { return workers_; }

  /// Visits each tile once, starting them in reading order. `worker` is below `workers()`.
  void run(const std::function<void(const Box&, Scratch&, int worker)>& visit) const;

  /// Gives each worker a state from `begin()`, calls `scan(state, box, scratch)` for its tiles, and
  /// returns the states. Which worker saw which tile varies, so merge them in a way that ignores
  /// it.
  template <class Begin, class Scan>
  auto scan(Begin begin, Scan scan) const {
    using State = decltype(begin());
    // Apart, so that workers share no cache line.
    struct alignas(128) Slot {
      std::optional<State> state;
    };
    std::vector<Slot> slots(workers_);
    run([&](const Box& box, Scratch& scratch, int worker) {
      std::optional<State>& state = slots[worker].state;
      if (!state) state.emplace(begin());
      scan(*state, box, scratch);
    });
    std::vector<State> states;
    for (Slot& slot : slots) {
      if (slot.state) states.push_back(std::move(*slot.state));
    }
    if (states.empty()) states.push_back(begin());
    return states;
  }

 private:
  Box box_at(std::int64_t index) const;

  Shape shape_;
  Shape tile_;
  Shape grid_;
  std::int64_t panel_tiles_ = 1;
  int workers_ = 1;
  std::function<void(double)> progress_;
};

/// A block of an image that may span frames.
struct Region {
  /// The coordinates of its first pixel.
  Shape first{0, 0, 0, 0};
  Shape shape;

  /// A box of the region in the image's coordinates, and the way back.
  Box in_image(const Box& box) const { return moved(box, 1); }
  Box in_region(const Box& box) const { return moved(box, -1); }

  /// A pass over the region of an image with this layout. Its boxes count from the region's start.
  TilePass pass(Layout image, const Execution& execution) const {
    image.shape = shape;
    return {image, execution};
  }

 private:
  Box moved(Box box, std::int64_t sign) const {
    box.frame += sign * first.frames;
    box.z += sign * first.depth;
    box.y += sign * first.height;
    box.x += sign * first.width;
    return box;
  }
};

}  // namespace isopleth
