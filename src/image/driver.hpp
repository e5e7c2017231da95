#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "image/tile.hpp"
#include "isopleth/execution.hpp"

namespace isopleth {

/// `execution` with its progress squeezed into the range from `from` to `to`.
Execution part_of(const Execution& execution, double from, double to);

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

}  // namespace isopleth
