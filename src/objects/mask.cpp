#include "objects/mask.hpp"

#include <atomic>
#include <mutex>
#include <set>

#include "estimate/statistics.hpp"
#include "grid/components.hpp"
#include "grid/joined_runs.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "objects/parameters.hpp"
#include "segment/label.hpp"

namespace isopleth::detection {
namespace {

template <class RunsOfTile>
Runs collect_runs(const TileSource& frame, const Execution& execution, RunsOfTile runs_of_tile) {
  RunCollector collector;
  TilePass(frame.layout(), execution).run([&](const Box& box, Scratch& scratch, int) {
    collector.add(box, runs_of_tile(frame.read(box, scratch)));
  });
  return collector.join(frame.layout().shape);
}

// A pass that ends as soon as a tile does not `hold`. Returns whether all did.
template <class Holds>
bool all_tiles(const TileSource& frame, const Execution& execution, Holds holds) {
  std::atomic<bool> all = true;
  TilePass(frame.layout(), execution).run([&](const Box& box, Scratch& scratch, int) {
    if (all && !holds(frame.read(box, scratch), scratch)) all = false;
  });
  return all;
}

// Empty if there are more than two.
template <class T>
std::vector<double> at_most_two_values(const T* values, std::size_t count) {
  constexpr std::size_t block = 4096;
  const T first = values[0];
  T second = first;
  for (std::size_t start = 0; start < count;) {
    const std::span<const T> part(values + start, std::min(block, count - start));
    std::uint8_t others = 0;
    for (const T value : part)
      others |= static_cast<int>(value != first) & static_cast<int>(value != second);
    if (others == 0) {
      start += block;
    } else if (second == first) {
      second = *std::ranges::find_if(part, [first](T value) { return value != first; });
    } else {
      return {};
    }
  }
  return {static_cast<double>(first), static_cast<double>(second)};
}

// Those that count, and have the value or else any other.
Mask pixels_equal_to(const Tile& tile, double value, bool equal = true) {
  Mask mask(tile.box.shape());
  visit_type(tile.type, [&]<class T>(T) {
    std::transform(tile.values<T>(), tile.values<T>() + mask.size(), mask.begin(), [=](T own) {
      if constexpr (sizeof(T) < sizeof(double)) return (own == static_cast<T>(value)) == equal;
      return (static_cast<double>(own) == value) == equal;
    });
  });
  clear_left_out(tile.valid, mask.size(), mask.data(), 1);
  return mask;
}

// The share of the pixels on the outer faces that are in `runs`. Where pixels are left out, the
// first and the last one that count in each row stand for its ends.
double border_share(const Runs& runs, const Runs& counted) {
  const std::int64_t height = runs.shape.height;
  std::int64_t inside = 0;
  std::int64_t all = 0;
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    const std::span<const Run> own = runs.row(row);
    const std::span<const Run> whole = counted.row(row);
    if (row % height == 0 || (row + 1) % height == 0) {
      for (const Run& run : own) inside += run.end - run.begin;
      for (const Run& run : whole) all += run.end - run.begin;
    } else if (!whole.empty()) {
      const bool two_ends = whole.back().end - whole.front().begin > 1;
      all += two_ends ? 2 : 1;
      inside += !own.empty() && own.front().begin == whole.front().begin ? 1 : 0;
      inside += two_ends && !own.empty() && own.back().end == whole.back().end ? 1 : 0;
    }
  }
  return static_cast<double>(inside) / static_cast<double>(all);
}

bool is_bright_page(const Runs& bright, const TileSource& frame, std::size_t counted,
                    const Execution& execution) {
  if (static_cast<double>(label_sizes(bright).back()) <=
      parameters.page_share * static_cast<double>(counted))
    return false;
  const Runs valid = collect_runs(frame, execution, [](const Tile& tile) {
    if (tile.valid == nullptr) return runs_of(Mask(tile.box.shape(), 1), true, {1});
    return runs_of(tile.valid, tile.box.shape(), true, {1});
  });
  return border_share(bright, valid) > parameters.page_border_share;
}

class ClassSink : public TileSink {
 public:
  ClassSink(std::int64_t frame_count, PixelType type, int label, bool others)
      : frames(frame_count), type_(type), label_(label), others_(others) {}

  void* memory(const Box& box, Scratch& scratch) override {
    return scratch.take_bytes(box.pixels() * size_of(type_));
  }
  void store(const Box& box, const void* labels) override {
    const Tile tile{box, type_, 1, labels};
    Mask mask = pixels_equal_to(tile, label_, !others_);
    if (others_)
      clear_left_out(pixels_equal_to(tile, 0, false).data(), mask.size(), mask.data(), 1);
    frames[box.frame].add(box, runs_of(mask, true, {1}));
  }

  std::vector<RunCollector> frames;

 private:
  PixelType type_;
  int label_;
  bool others_;
};

}  // namespace

std::optional<MaskPixels> pixels_of_mask(const TileSource& frame, bool boolean,
                                         std::optional<bool> bright, const Execution& execution) {
  std::mutex mutex;
  std::set<double> levels;
  std::size_t counted = 0;
  const auto adds_no_third_level = [&](const Tile& all, Scratch& scratch) {
    const Tile tile = all.valid == nullptr ? all : valid_pixels(all, scratch);
    if (tile.box.pixels() == 0) return true;
    const std::vector<double> own = visit_type(tile.type, [&]<class T>(T) {
      return at_most_two_values(tile.values<T>(), tile.box.pixels());
    });
    const std::scoped_lock lock(mutex);
    levels.insert(own.begin(), own.end());
    counted += tile.box.pixels();
    return !own.empty() && levels.size() <= 2;
  };
  if (frame.layout().channels != 1) return std::nullopt;
  if (boolean) levels = {0, 1};
  if (!boolean && !all_tiles(frame, execution, adds_no_third_level)) return std::nullopt;
  if (levels.size() < 2) return MaskPixels{make_runs(frame.layout().shape)};
  const double low = *levels.begin();
  const double high = *levels.rbegin();

  const auto pixels_of = [&](bool higher) -> MaskPixels {
    const auto runs_of_tile = [&](const Tile& tile) {
      if (tile.type == PixelType::uint8 && low == 0 && tile.valid == nullptr)
        return runs_of(tile.values<std::uint8_t>(), tile.box.shape(), higher, {1});
      return runs_of(pixels_equal_to(tile, higher ? high : low), true, {1});
    };
    return {collect_runs(frame, execution, runs_of_tile), higher};
  };
  MaskPixels pixels = pixels_of(bright.value_or(true));
  if (bright || (low == 0 && high == 1) || !is_bright_page(pixels.runs, frame, counted, execution))
    return pixels;
  pixels = {};
  return pixels_of(false);
}

std::optional<MaskPixels> lone_dots(const TileSource& frame, std::optional<bool> bright,
                                    const Execution& execution) {
  const Layout& layout = frame.layout();
  if (layout.channels != 1 || layout.shape.width < parameters.longest_dot) return std::nullopt;
  const auto values_of = [](const Tile& tile) {
    return visit_type(tile.type, [&]<class T>(T) {
      return std::vector<double>(tile.values<T>(), tile.values<T>() + tile.box.pixels());
    });
  };
  const auto are_short = [](const Runs& runs) {
    return std::ranges::all_of(
        runs.all, [](const Run& run) { return run.end - run.begin <= parameters.longest_dot; });
  };
  Scratch first;
  const std::vector<double> corner =
      values_of(frame.read({.height = 1, .width = parameters.longest_dot}, first));
  if (std::ranges::count(corner, corner[0]) < parameters.longest_dot) return std::nullopt;

  std::mutex mutex;
  std::vector<double> values;
  RunCollector collector;
  const auto holds_dots = [&](Tile tile, Scratch& scratch) {
    const Mask others = pixels_equal_to(tile, corner[0], false);
    Runs runs = runs_of(others, true, {1});
    if (!are_short(runs)) return false;
    collector.add(tile.box, std::move(runs));
    tile.valid = others.data();
    const std::vector<double> own = values_of(valid_pixels(tile, scratch));
    const std::scoped_lock lock(mutex);
    values.insert(values.end(), own.begin(), own.end());
    return true;
  };
  if (!all_tiles(frame, execution, holds_dots)) return std::nullopt;
  MaskPixels dots{collector.join(layout.shape)};
  Runs parts = dots.runs;
  connect_runs(parts, Connectivity::corners, execution);
  const auto pixels = static_cast<double>(values.size());
  const double height = median(std::move(values)) - corner[0];
  dots.bright = height > 0;
  // Single counts are the noise of a dark frame.
  if (!are_short(parts) ||
      static_cast<double>(std::ranges::count(label_sizes(parts), 1)) <=
          parameters.least_lone_share * pixels ||
      std::abs(height) == 1 || dots.bright != bright.value_or(dots.bright))
    return std::nullopt;
  return dots;
}

std::vector<Runs> pixels_of_class(const LocalImage& image, const Fit& fit, int label,
                                  const Execution& execution, bool others) {
  const Shape& shape = image.core().shape;
  ClassSink sink(shape.frames, label_type(fit.model.k()), label, others);
  if (label <= fit.model.k()) label_image(image, fit, sink, execution);
  std::vector<Runs> frames;
  frames.reserve(shape.frames);
  for (RunCollector& frame : sink.frames) frames.push_back(frame.join(frame_box(shape, 0).shape()));
  return frames;
}

}  // namespace isopleth::detection
