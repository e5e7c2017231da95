#include "image/driver.hpp"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "image/tile.hpp"

namespace isopleth {
namespace {

// A tile and what is made from it should stay in a core's own cache.
constexpr std::int64_t tile_bytes = 128 << 10;
// With less work than this, waking a thread costs more than it saves.
constexpr std::int64_t bytes_per_worker = 192 << 10;
constexpr std::int64_t rows_per_border = 8;

std::int64_t pixel_bytes(const Layout& layout) {
  return static_cast<std::int64_t>(size_of(layout.type)) * layout.channels;
}

Shape tile_shape(const Layout& layout, std::int64_t wanted_pixels) {
  const Shape& image = layout.shape;
  const Shape& grain = layout.grain;
  const std::int64_t budget = wanted_pixels > 0
                                  ? wanted_pixels
                                  : tile_bytes * (layout.border > 2 ? 4 : 1) / pixel_bytes(layout);
  const std::int64_t least =
      wanted_pixels > 0 ? 1 : std::max<std::int64_t>(1, rows_per_border * layout.border);
  // The longest multiple of `step` within `room`, but no less than `least_length`.
  const auto fit = [](std::int64_t room, std::int64_t step, std::int64_t least_length,
                      std::int64_t length) {
    return std::min(length, std::max(room / step, divide_up(least_length, step)) * step);
  };
  Shape tile;
  tile.depth = fit(0, grain.depth, 1, image.depth);
  tile.height = fit(0, grain.height, least, image.height);
  tile.width = fit(budget / (tile.depth * tile.height), std::max<std::int64_t>(1, grain.width),
                   least, image.width);
  // Whole rows need no copy, which is worth a larger tile.
  if (grain.width == 0 && wanted_pixels == 0 && image.width <= 4 * tile.width) {
    tile.width = image.width;
  }
  tile.height = fit(budget / (tile.depth * tile.width), grain.height, least, image.height);
  if (tile.height == image.height) {
    tile.depth = fit(budget / (tile.height * tile.width), grain.depth, 1, image.depth);
  }
  return tile;
}

}  // namespace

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

Progress::Progress(const Execution& caller, double passes)
    : report_(caller.progress), execution_(caller), expected_(std::max(passes, 1.0)) {
  if (report_) execution_.progress = [this](double share) { advance(share); };
}

void Progress::advance(double share_of_pass) {
  constexpr double reserve = 0.05;
  ended_ += share_of_pass >= 1 ? 1 : 0;
  share_of_pass_ = share_of_pass >= 1 ? 0 : std::max(share_of_pass_, share_of_pass);
  const double done = (ended_ + share_of_pass_) / expected_;
  report_(done < 1 ? done * (1 - reserve) : 1 - reserve / done);
}

TilePass::TilePass(const Layout& layout, const Execution& execution)
    : shape_(layout.shape), progress_(execution.progress) {
  if (shape_.pixels() == 0) return;
  tile_ = tile_shape(layout, execution.tile_pixels);
  grid_ = {shape_.frames, divide_up(shape_.depth, tile_.depth),
           divide_up(shape_.height, tile_.height), divide_up(shape_.width, tile_.width)};
  panel_tiles_ = layout.panel_width > 0 ? divide_up(layout.panel_width, tile_.width) : grid_.width;
  const std::int64_t worthwhile = execution.tile_pixels > 0
                                      ? grid_.pixels()
                                      : shape_.pixels() * pixel_bytes(layout) / bytes_per_worker;
  workers_ = worker_count(execution.threads, std::min(grid_.pixels(), worthwhile));
}

Box TilePass::box_at(std::int64_t index) const {
  Box box;
  const std::int64_t in_plane = index % (grid_.height * grid_.width);
  const std::int64_t left = in_plane / (grid_.height * panel_tiles_) * panel_tiles_;
  const std::int64_t in_panel = in_plane - left * grid_.height;
  const std::int64_t across = std::min(panel_tiles_, grid_.width - left);
  box.x = (left + in_panel % across) * tile_.width;
  box.y = in_panel / across * tile_.height;
  index /= grid_.height * grid_.width;
  box.z = index % grid_.depth * tile_.depth;
  box.frame = index / grid_.depth;
  box.width = std::min(tile_.width, shape_.width - box.x);
  box.height = std::min(tile_.height, shape_.height - box.y);
  box.depth = std::min(tile_.depth, shape_.depth - box.z);
  return box;
}

void TilePass::run(const std::function<void(const Box&, Scratch&, int worker)>& visit) const {
  struct alignas(128) OwnScratch : Scratch {};
  std::vector<OwnScratch> scratch(workers_);
  const std::int64_t tiles = grid_.pixels();
  run_tasks(tiles, workers_, [&](std::int64_t index, int worker) {
    if (worker == 0 && progress_)
      progress_(static_cast<double>(index) / static_cast<double>(tiles));
    scratch[worker].reset();
    visit(box_at(index), scratch[worker], worker);
  });
  if (progress_) progress_(1);
}

}  // namespace isopleth
