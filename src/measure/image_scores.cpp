// Sums run in reading order on one thread: any other way, their last bits would vary.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "grid/components.hpp"
#include "image/driver.hpp"
#include "image/math.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "measure/scores.hpp"
#include "measure/scoring.hpp"

namespace isopleth {
namespace {

/// A class, or a connected part of one.
struct ErrorRegion {
  std::int64_t area = 0;
  double squared_error = 0;
};

/// Borsotti's Q of regions that have `pixels` in all. `scale` takes values to the range 0..255.
double borsotti_q(const std::vector<ErrorRegion>& regions, std::int64_t pixels, double scale) {
  constexpr double normalizer = 10'000;
  // Noise makes millions of small regions, which should not each search a tree.
  constexpr std::int64_t small_area = 256;
  struct SameArea {
    double regions = 0;
    double squared_error = 0;
  };
  std::array<SameArea, small_area> small;
  std::map<std::int64_t, SameArea> by_area;
  for (const auto [area, squared_error] : regions) {
    SameArea& group = area < small_area ? small[area] : by_area[area];
    ++group.regions;
    group.squared_error += squared_error;
  }
  for (std::int64_t area = 1; area < small_area; ++area) by_area[area] = small[area];
  double sum = 0;
  for (const auto& [area, group] : by_area) {
    const double crowding = group.regions / static_cast<double>(area);
    sum += group.squared_error * scale * scale / (1 + math::log(area)) +
           group.regions * crowding * crowding;
  }
  return std::sqrt(regions.size()) / (normalizer * static_cast<double>(pixels)) * sum;
}

class ImageScorer {
 public:
  explicit ImageScorer(const ImageView& image)
      : image_(image), type_(image.type), shape_(image.shape), channels_(image.channels) {}

  /// Finds the runs of each frame, labeled by class from 1, and the classes' means.
  void find_classes(std::span<const LabelMap* const> maps, const Execution& execution) {
    frames_.assign(shape_.frames, {.shape = {1, shape_.depth, shape_.height, shape_.width}});
    for (Runs& frame : frames_) frame.row_starts.resize(frame.rows() + 1);
    KeyIndex index;
    std::vector<double> sums;
    scan_bands(execution, [&](const Tile& tile, const double* values, Scratch& scratch) {
      Runs& frame = frames_[tile.box.frame];
      const LabelRuns runs(maps, tile.box, tile.valid, scratch);
      runs.for_each([&](std::size_t run, int z, int y, int x, int end) {
        for (std::size_t map = 0; map < maps.size(); ++map) {
          if (maps[map]->ignores(runs.keys(map)[run])) return;
        }
        const double* first = values + tile.box.index(z, y, x) * channels_;
        const std::uint32_t number = index.number(runs.keys(0)[run]);
        if (number == classes_.size()) {
          // Sums start from the class's first pixel, so an offset costs no digits.
          classes_.emplace_back();
          means_.insert(means_.end(), first, first + channels_);
          sums.resize(means_.size());
        }
        classes_[number].area += end - x;
        for (int c = 0; c < channels_; ++c) {
          const std::size_t place = std::size_t{number} * channels_ + c;
          sums[place] += sum_from(means_[place], first + c, end - x);
        }
        append_run(frame, z * shape_.height + y, {x, end, number + 1});
      });
    });
    for (std::size_t i = 0; i < means_.size(); ++i) {
      const ErrorRegion& owner = classes_[i / channels_];
      means_[i] += sums[i] / static_cast<double>(owner.area);
    }
  }

  void find_regions(const Execution& execution) {
    for (Runs& frame : frames_) {
      std::partial_sum(frame.row_starts.begin(), frame.row_starts.end(), frame.row_starts.begin());
      std::vector<std::uint32_t>& classes = run_classes_.emplace_back(frame.all.size());
      std::ranges::transform(frame.all, classes.begin(), &Run::label);
      connect_runs(frame, Connectivity::corners, {execution.threads});
      first_regions_.push_back(regions_.size());
      regions_.resize(regions_.size() + frame.count);
    }
  }

  void sum_errors(const Execution& execution) {
    // Each region's summed distance from its class's mean, which leads to its own mean.
    std::vector<double> drifts(regions_.size() * channels_);
    scan_bands(execution, [&](const Tile& tile, const double* values, Scratch&) {
      const Box& box = tile.box;
      const Runs& frame = frames_[box.frame];
      for (std::int64_t i = 0; i < box.depth * box.height; ++i) {
        for (const Run& run : frame.row(box.z * shape_.height + box.y + i)) {
          const std::size_t number = run_classes_[box.frame][&run - frame.all.data()] - 1;
          const std::size_t region = first_regions_[box.frame] + run.label - 1;
          const double squares =
              add_errors(values + (i * box.width + run.begin) * channels_, run.end - run.begin,
                         &means_[number * channels_], &drifts[region * channels_]);
          classes_[number].squared_error += squares;
          regions_[region].squared_error += squares;
          regions_[region].area += run.end - run.begin;
        }
      }
    });
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      double explained = 0;
      for (const double drift : std::span(&drifts[i * channels_], channels_))
        explained += drift * drift / static_cast<double>(regions_[i].area);
      regions_[i].squared_error = std::max(0.0, regions_[i].squared_error - explained);
    }
  }

  Evaluation scores() const {
    Evaluation result;
    result.k = std::ssize(classes_);
    for (const ErrorRegion& part : classes_) result.pixels += part.area;
    if (result.pixels == 0) return result;
    double squared_error = 0;
    result.entropy = 0;
    for (const ErrorRegion& part : classes_) {
      squared_error += part.squared_error;
      result.entropy += entropy_term(part.area, result.pixels);
    }
    const auto values = static_cast<double>(result.pixels * channels_);
    result.mse = squared_error / values;
    result.rmse = std::sqrt(result.mse);
    result.mae = absolute_error_ / values;
    result.psnr = result.mse == 0 ? HUGE_VAL : 20 * math::log10(peak() / result.rmse);
    result.q = borsotti_q(classes_, result.pixels, byte_scale());
    result.q_regions = borsotti_q(regions_, result.pixels, byte_scale());
    return result;
  }

 private:
  // Whole rows in reading order, with their values as doubles.
  template <class Visit>
  void scan_bands(const Execution& execution, Visit visit) const {
    const Layout layout{shape_, PixelType::float64, channels_, 0, {1, 1, 1, shape_.width}};
    TilePass(layout, {1, execution.progress}).run([&](const Box& box, Scratch& scratch, int) {
      const Tile tile = image_.read(box, scratch);
      const std::size_t count = box.pixels() * channels_;
      visit(tile, as_doubles(tile, 0, count, scratch.take<double>(count)), scratch);
    });
  }

  // A truth may have cut a label's run in two. `row_starts` still holds each row's count.
  static void append_run(Runs& frame, std::int64_t row, const Run& run) {
    std::uint32_t& count = frame.row_starts[row + 1];
    if (count > 0 && frame.all.back().end == run.begin && frame.all.back().label == run.label) {
      frame.all.back().end = run.end;
      return;
    }
    frame.all.push_back(run);
    ++count;
  }

  double sum_from(double origin, const double* values, std::int64_t count) {
    double sum = 0;
    double lowest = lowest_;
    double highest = highest_;
    for (std::int64_t i = 0; i < count * channels_; i += channels_) {
      sum += values[i] - origin;
      lowest = std::min(lowest, values[i]);
      highest = std::max(highest, values[i]);
    }
    lowest_ = lowest;
    highest_ = highest;
    return sum;
  }

  // Returns the sum of squares.
  double add_errors(const double* values, std::int64_t count, const double* mean, double* drifts) {
    double squares = 0;
    double absolute = 0;
    for (int c = 0; c < channels_; ++c) {
      double drift = 0;
      for (std::int64_t i = c; i < count * channels_; i += channels_) {
        const double error = values[i] - mean[c];
        drift += error;
        absolute += std::abs(error);
        squares += error * error;
      }
      drifts[c] += drift;
    }
    absolute_error_ += absolute;
    return squares;
  }

  double peak() const {
    if (is_float(type_)) return highest_ - lowest_;
    return type_ == PixelType::boolean ? 1 : std::ldexp(1, 8 * size_of(type_)) - 1;
  }

  // Wide integers never fill their type, so its range would make every error vanish.
  double byte_scale() const {
    if (is_small_integer(type_)) return UINT8_MAX / peak();
    const bool bytes = !is_float(type_) && lowest_ >= 0 && highest_ <= UINT8_MAX;
    return bytes || highest_ == lowest_ ? 1 : UINT8_MAX / (highest_ - lowest_);
  }

  ViewSource image_;
  PixelType type_;
  Shape shape_;
  int channels_;

  std::vector<Runs> frames_;
  std::vector<std::vector<std::uint32_t>> run_classes_;
  std::vector<std::size_t> first_regions_;

  std::vector<double> means_;
  std::vector<ErrorRegion> classes_;
  std::vector<ErrorRegion> regions_;
  double absolute_error_ = 0;
  double lowest_ = HUGE_VAL;
  double highest_ = -HUGE_VAL;
};

}  // namespace

Evaluation score_against_image(const ImageView& image, std::span<const LabelMap* const> maps,
                               const Execution& execution) {
  ImageScorer scorer(image);
  scorer.find_classes(maps, execution);
  scorer.find_regions(execution);
  scorer.sum_errors(execution);
  return scorer.scores();
}

}  // namespace isopleth
