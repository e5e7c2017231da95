// Fits the weights in src/objects/parameters.hpp, starting from those that stand there.
//
//   isopleth_fit_objects ROUNDS SET... [--held-out SET...]
//
// A set is a folder with images/NAME.* and truth/NAME.tif. Each set counts alike, and those that
// are held out are only scored. It prints the weights in their order, each with the F1 lost without
// it.

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <numeric>

#include "estimate/statistics.hpp"
#include "grid/grid.hpp"
#include "image/driver.hpp"
#include "image/view_source.hpp"
#include "isopleth/io.hpp"
#include "objects/survey.hpp"

namespace isopleth::detection {
namespace {

namespace fs = std::filesystem;

using Vector = std::array<float, sizeof(Weights) / sizeof(float)>;
constexpr std::size_t feature_count = sizeof(Features) / sizeof(float);

struct Example {
  std::vector<Search> searches;
  // For each candidate of each search, its IoU with the true object that it fits best.
  std::vector<std::vector<float>> overlaps;
  double objects = 0;
};

struct Set {
  std::string name;
  std::vector<Example> examples;
};

float best_overlap(const Patch& patch, const Grid<float>& truth, const std::vector<double>& sizes) {
  std::map<std::size_t, double> shared;
  for (const RowRun& run : patch) {
    const float* labels = truth.row(run.row);
    for (std::int32_t x = run.begin, from = x; x < run.end; ++x) {
      if (x + 1 == run.end || labels[x + 1] != labels[x])
        shared[static_cast<std::size_t>(labels[x])] += x + 1 - std::exchange(from, x + 1);
    }
  }
  const auto size = static_cast<double>(size_of_patch(patch));
  double best = 0;
  for (const auto& [label, both] : shared)
    best = std::max(best, label > 0 ? both / (size + sizes[label] - both) : 0);
  return static_cast<float>(best);
}

// It holds nearly all objects, and is none of them.
bool is_true_view(const SignalReader& reader, const Mask& view, const Grid<float>& truth,
                  const std::vector<double>& sizes) {
  const Patch pixels =
      reader.in_image(patches_of(runs_of(view))[0], frame_box(view.shape(), 0), view.height());
  double covered = 0;
  for (const RowRun& run : pixels)
    covered += std::count_if(truth.row(run.row) + run.begin, truth.row(run.row) + run.end,
                             std::identity());
  return covered > 0.9 * (static_cast<double>(truth.size()) - sizes[0]) &&
         2 * covered < static_cast<double>(size_of_patch(pixels));
}

Example load_example(const fs::path& path) {
  const Image image = read(path).image;
  const fs::path truth_path =
      path.parent_path().parent_path() / "truth" / path.stem().concat(".tif");
  const Grid<float> truth =
      std::move(read_planes(read(truth_path, {.labels = true}).image.view()).channels[0]);
  std::vector<double> sizes(static_cast<std::size_t>(std::ranges::max(truth)) + 1);
  for (const float label : truth) ++sizes[static_cast<std::size_t>(label)];

  const SignalReader reader(std::make_shared<ViewSource>(image.view()), unit_spacing, {});
  const Shape pixel{1, 1, 1, 1};
  const Box whole = frame_box(reader.shape(), 0);
  std::vector<Grid<float>> grids = reader.read(whole, pixel, reader.signals(), {});
  Example example;
  example.objects =
      static_cast<double>(std::count_if(sizes.begin() + 1, sizes.end(), std::identity()));
  const Mask view = find_field_of_view(grids[0], {});
  if (!view.empty() && is_true_view(reader, view, truth, sizes)) {
    for (Grid<float>& grid : grids) leave_out_beyond(view, pixel, whole, pixel, grid);
  }
  example.searches = search_signals(reader, grids, pixel, {}, {});
  for (Search& search : example.searches) {
    std::vector<float>& overlaps = example.overlaps.emplace_back();
    for (Candidate& candidate : search.candidates) {
      const auto overlap_of = [&](const Patch& patch) {
        return best_overlap(reader.in_image(patch, whole, whole.height), truth, sizes);
      };
      overlaps.push_back(overlap_of(candidate.pixels));
      if (overlaps.back() > 0.25F)
        overlaps.back() = overlap_of(final_outline(search.space, candidate, pixel, false));
      candidate.edge = {};
    }
  }
  return example;
}

struct Outcome {
  double found = 0;
  double hits = 0;
  // Hits by degrees, which a search can climb.
  double soft_hits = 0;
};

Outcome run_example(const Example& example, const Vector& vector) {
  Choice best;
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < example.searches.size(); ++i) {
    const Search& search = example.searches[i];
    Choice choice = best_of(
        Selection(search.candidates, search.space, std::bit_cast<Weights>(vector)).choices());
    if (choice.evidence <= best.evidence) continue;
    best = std::move(choice);
    chosen = i;
  }
  Outcome outcome{static_cast<double>(best.members.size())};
  for (const Member& member : best.members) {
    const float overlap = example.overlaps[chosen][member.candidate];
    outcome.hits += overlap > 0.5F ? 1 : 0;
    outcome.soft_hits += probability_of(20 * (overlap - 0.5F));
  }
  return outcome;
}

double count_error(const Example& example, const Outcome& outcome) {
  return (outcome.found - example.objects) / std::max(example.objects, 1.0);
}

// The mean over the sets of their pooled F1.
double score(std::span<const Set> sets, const Vector& vector, bool print) {
  double sum = 0;
  for (const Set& set : sets) {
    double hits = 0;
    double total = 0;
    std::vector<double> errors;
    for (const Example& example : set.examples) {
      const Outcome outcome = run_example(example, vector);
      hits += outcome.hits;
      total += outcome.found + example.objects;
      errors.push_back(std::abs(count_error(example, outcome)));
    }
    if (print)
      fmt::print("{} {:.3f} ({:.0f}%)  ", set.name, 2 * hits / total, 100 * median(errors));
    sum += 2 * hits / total;
  }
  if (print) fmt::print("mean {:.3f}\n", sum / static_cast<double>(sets.size()));
  return sum / static_cast<double>(sets.size());
}

// The mean over the sets of their pooled F1, less a part of their counts' mean error.
double gain(std::span<const Set> sets, const Vector& vector) {
  double sum = 0;
  for (const Set& set : sets) {
    double hits = 0;
    double total = 0;
    double errors = 0;
    for (const Example& example : set.examples) {
      const Outcome outcome = run_example(example, vector);
      hits += outcome.soft_hits;
      total += outcome.found + example.objects;
      errors += std::min(std::abs(count_error(example, outcome)), 1.0);
    }
    sum += 2 * hits / total - 0.25 * errors / static_cast<double>(set.examples.size());
  }
  return sum / static_cast<double>(sets.size());
}

// A feature's weight moves its constant too, so that the score of a typical object stays.
Vector moved(Vector vector, std::size_t index, float share) {
  constexpr Features typical{-2.2F, -0.25F, -1, -2.2F, -2.2F, -1.1F, -1.6F, -2.3F, 0, 0};
  const bool is_feature = index < 2 * feature_count;
  const std::size_t feature = index % feature_count;
  const bool is_constant = is_feature && feature == feature_count - 1;
  const float change = share * (is_constant ? 1.5F : std::abs(vector[index]) + 0.5F);
  vector[index] += change;
  if (is_feature) {
    vector[index - feature + feature_count - 1] -=
        change * std::bit_cast<std::array<float, feature_count>>(typical)[feature];
  }
  return vector;
}

// Coordinate search with shrinking steps. A step must gain more than one image's whim.
Vector fit_weights(std::span<const Set> sets, int rounds) {
  constexpr double least_gain = 0.0003;
  auto vector = std::bit_cast<Vector>(Weights());
  double best = gain(sets, vector);
  float share = 0.15F;
  for (int round = 0; round < rounds; ++round, share *= 0.7F) {
    for (std::size_t index = 0; index < vector.size(); ++index) {
      const std::array trials{moved(vector, index, share), moved(vector, index, -share)};
      std::array<double, 2> gains{};
      run_tasks(2, worker_count(0, 2),
                [&](std::int64_t i, int) { gains[i] = gain(sets, trials[i]); });
      const std::size_t better = gains[1] > gains[0] ? 1 : 0;
      if (gains[better] < best + least_gain) continue;
      best = gains[better];
      vector = trials[better];
    }
  }
  return vector;
}

void run(std::span<char*> words) {
  std::array<std::vector<Set>, 2> groups;
  bool held_out = false;
  for (const fs::path folder : words.subspan(1)) {
    held_out = held_out || folder == "--held-out";
    if (folder == "--held-out") continue;
    std::vector<fs::path> paths(fs::directory_iterator(folder / "images"), {});
    std::ranges::sort(paths);
    Set& set = groups[held_out ? 1 : 0].emplace_back(Set{folder.filename()});
    std::ranges::transform(paths, std::back_inserter(set.examples), load_example);
  }
  const Vector vector = fit_weights(groups[0], std::stoi(words[0]));
  const double all = score(groups[0], vector, true);
  if (held_out) score(groups[1], vector, true);
  for (std::size_t i = 0; i < vector.size(); ++i) {
    Vector without = vector;
    without[i] = 0;
    fmt::print("{:.2f} {:.3f}\n", vector[i], all - score(groups[0], without, false));
  }
}

}  // namespace
}  // namespace isopleth::detection

int main(int count, char** words) try {
  if (count < 3) throw std::invalid_argument("usage: ROUNDS SET... [--held-out SET...]");
  isopleth::detection::run({words + 1, words + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
