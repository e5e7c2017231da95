// Fits one group of the weights in src/extract/tuning.hpp, starting from those that stand there.
//
//   isopleth_fit_extract box|point|clicks ROUNDS SET... [--held-out SET...]
//
// lesion_scenes.py writes the sets. Each counts alike, and those that are held out are only scored.
// It prints their mean IoU before and after, and then the weights in their order. Each group builds
// on the one before it, so copy the weights and build again in between.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <numeric>

#include "extract/model.hpp"
#include "grid/components.hpp"
#include "grid/distance.hpp"
#include "image/driver.hpp"
#include "isopleth/io.hpp"

namespace isopleth::cutout {
namespace {

namespace fs = std::filesystem;

const Execution one_thread{.threads = 1};
constexpr int fitted_clicks = 3;
constexpr std::uint8_t void_label = 255;

struct Example {
  Image image;
  // 1 on the object, and `void_label` where nothing counts.
  Mask truth;
  Box bounds;
  double pixels = 0;
  Box box;
  Index point{};
  // What earlier groups of weights decide.
  std::vector<Trial> trials;
  Patch uncorrected;

  Scan scan(const Tuning& tuning) const {
    return {image.view(), proportions_of(image.shape(), image.geometry), tuning};
  }
  std::uint8_t label(const Index& at) const { return truth.at(at[0], at[1], at[2]); }
};

struct Set {
  std::string name;
  std::vector<Example> examples;
};

Example load_example(const fs::path& path) {
  const fs::path folder = path.parent_path().parent_path();
  Example example{
      read(path).image,
      Mask(read(folder / "truth" / path.stem().concat(".tif"), {.labels = true}).image)};
  std::array<Index, 5> marks{};
  std::ifstream text(folder / "marks" / path.stem().concat(".txt"));
  for (Index& mark : marks) text >> mark[0] >> mark[1] >> mark[2];
  if (!text) throw std::runtime_error(path.string() + " has no marks");
  example.bounds = box_between(marks[0], marks[1]);
  example.box = box_between(marks[2], marks[3]);
  example.point = marks[4];
  example.pixels = static_cast<double>(std::ranges::count(example.truth, 1));
  return example;
}

double iou_of(const Example& example, const Patch& object) {
  std::array<double, 256> sizes{};
  for_pixels(object.box,
             [&](std::size_t i, const Index& at) { sizes[example.label(at)] += object.mask[i]; });
  return sizes[1] / (example.pixels + sizes[0]);
}

Patch from_box(const Example& example, const Scan& scan) {
  return find_object(scan, example.box, {}, "", one_thread).object;
}

Patch from_point(const Example& example, const Scan& scan) {
  return find_at_point(scan, example.point, example.trials, "", one_thread).object;
}

// The innermost pixel of the largest error, as in the benchmark.
std::optional<Click> next_click(const Example& example, const Patch& object) {
  // With a border, from which depths are measured.
  Box box = widened(joined(object.box, example.bounds), 1e-9);
  if (example.truth.depth() == 1) std::tie(box.z, box.depth) = std::pair(0, 1);
  Grid<std::uint32_t> errors(box.shape(), 0);
  for_pixels(clipped(box, example.image.shape()), [&](std::size_t, const Index& at) {
    const int label = example.label(at);
    if (label != void_label && object.has(at) != (label == 1))
      errors[box.index(at[0], at[1], at[2])] = label + 1;
  });
  Runs runs = runs_of(errors, one_thread);
  if (runs.all.empty()) return std::nullopt;
  connect_runs(runs, Connectivity::sides, one_thread);
  const std::vector<std::int64_t> sizes = label_sizes(runs);
  const auto largest = std::max_element(sizes.begin() + 1, sizes.end()) - sizes.begin();
  Mask piece(box.shape());
  std::ranges::transform(parts_of(runs, one_thread).labels, piece.begin(),
                         [&](std::uint32_t label) { return label == largest; });
  const Grid<float> depths = distance_transform(piece, unit_spacing, one_thread);
  const std::size_t deepest = std::ranges::max_element(depths) - depths.begin();
  Click click{};
  for_pixels(box, [&](std::size_t i, const Index& at) {
    if (i == deepest) click = {at, errors[i] == 2};
  });
  return click;
}

Patch corrected(const Example& example, const Scan& scan) {
  std::vector<Click> clicks;
  Patch object = obey_clicks(scan, example.uncorrected, clicks, 1);
  for (int i = 0; i < fitted_clicks; ++i) {
    const std::optional<Click> click = next_click(example, object);
    if (!click) break;
    clicks.push_back(*click);
    object = obey_clicks(scan, example.uncorrected, clicks, 1);
  }
  return object;
}

using Measure = std::function<double(const Example&, const Scan&)>;

Measure iou_by(Patch (*find)(const Example&, const Scan&)) {
  return [find](const Example& example, const Scan& scan) {
    return iou_of(example, find(example, scan));
  };
}

// It stands in for the masks' IoU, and takes no time.
double iou_of_bounds(const Example& example, const Scan& scan) {
  if (example.trials.empty()) return 0;
  return box_iou(expected_bounds(example.trials, scan.tuning.trial), example.bounds);
}

// Each set's mean.
std::vector<double> scores_of(std::span<const Set> sets, const Tuning& tuning,
                              const Measure& measure) {
  std::vector<double> scores(sets.size());
  run_tasks(std::ssize(sets), worker_count(0, std::ssize(sets)), [&](std::int64_t i, int) {
    for (const Example& example : sets[i].examples)
      scores[i] += measure(example, example.scan(tuning));
    scores[i] /= static_cast<double>(sets[i].examples.size());
  });
  return scores;
}

double mean_of(std::span<const double> scores) {
  return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
}

// A step counts by its mean gain less the standard error of that over the sets, so that none is
// taken for one set's sake.
double sure_gain(std::span<const double> before, std::span<const double> after) {
  const double gain = mean_of(after) - mean_of(before);
  double squares = 0;
  for (std::size_t i = 0; i < before.size(); ++i)
    squares += (after[i] - before[i] - gain) * (after[i] - before[i] - gain);
  return gain - std::sqrt(squares) / static_cast<double>(before.size());
}

template <class Weights>
using VectorOf = std::array<float, sizeof(Weights) / sizeof(float)>;

// Coordinate search with shrinking steps.
template <class Weights>
void fit(std::span<const Set> sets, int rounds, Weights Tuning::*group, const Measure& measure,
         Tuning& tuning) {
  constexpr double least_gain = 0.0001;
  if (rounds == 0) return;
  std::vector<double> best = scores_of(sets, tuning, measure);
  float share = 0.35F;
  for (int round = 0; round < rounds; ++round, share *= 0.85F) {
    for (std::size_t index = 0; index < VectorOf<Weights>().size(); ++index) {
      for (const float factor : {1 + share, 1 / (1 + share)}) {
        auto vector = std::bit_cast<VectorOf<Weights>>(tuning.*group);
        vector[index] *= factor;
        Tuning moved = tuning;
        moved.*group = std::bit_cast<Weights>(vector);
        std::vector<double> scores = scores_of(sets, moved, measure);
        if (sure_gain(best, scores) < least_gain) continue;
        best = std::move(scores);
        tuning = moved;
        break;
      }
    }
  }
}

struct Fitting {
  // The first `fitted` are not held out.
  std::vector<Set> sets;
  std::size_t fitted = 0;
  int rounds = 0;
  Tuning tuning;

  template <class Prepare>
  void for_examples(Prepare prepare) {
    run_tasks(std::ssize(sets), worker_count(0, std::ssize(sets)), [&](std::int64_t i, int) {
      for (Example& example : sets[i].examples) prepare(example, example.scan(tuning));
    });
  }

  template <class Weights>
  void run(Weights Tuning::*group, const Measure& climbed, const Measure& shown) {
    const std::vector<double> before = scores_of(sets, tuning, shown);
    fit(std::span(sets).first(fitted), rounds, group, climbed, tuning);
    const std::vector<double> after = rounds > 0 ? scores_of(sets, tuning, shown) : before;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      fmt::print("{:.3f} {:.3f} {}{}\n", before[i], after[i], sets[i].name,
                 i < fitted ? "" : ", held out");
    }
    fmt::print("{:.3f} {:.3f} mean\n{:.3g}\n", mean_of(before), mean_of(after),
               fmt::join(std::bit_cast<VectorOf<Weights>>(tuning.*group), " "));
  }
};

void run(std::span<char*> words) {
  Fitting fitting{.rounds = std::stoi(words[1])};
  bool held_out = false;
  for (const fs::path folder : words.subspan(2)) {
    held_out = held_out || folder == "--held-out";
    if (folder == "--held-out") continue;
    std::vector<fs::path> paths(fs::directory_iterator(folder / "images"), {});
    std::ranges::sort(paths);
    Set& set = fitting.sets.emplace_back(Set{folder.filename()});
    std::ranges::transform(paths, std::back_inserter(set.examples), load_example);
    if (!held_out) ++fitting.fitted;
  }
  const std::string_view group = words[0];
  if (group == "box") {
    fitting.run(&Tuning::box, iou_by(from_box), iou_by(from_box));
  } else if (group == "point") {
    fitting.for_examples([](Example& example, const Scan& scan) {
      example.trials = try_cubes(scan, example.point, one_thread);
    });
    fitting.run(&Tuning::trial, iou_of_bounds, iou_by(from_point));
  } else if (group == "clicks") {
    fitting.for_examples(
        [](Example& example, const Scan& scan) { example.uncorrected = from_box(example, scan); });
    fitting.run(&Tuning::click, iou_by(corrected), iou_by(corrected));
  } else {
    throw std::invalid_argument("the groups are box, point and clicks");
  }
}

}  // namespace
}  // namespace isopleth::cutout

int main(int count, char** words) try {
  if (count < 4) throw std::invalid_argument("usage: GROUP ROUNDS SET... [--held-out SET...]");
  isopleth::cutout::run({words + 1, words + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
