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
#include <random>

#include "estimate/statistics.hpp"
#include "grid/grid.hpp"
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
  double evidence = 0;
  double found = 0;
  double hits = 0;
  // Hits by degrees, which a search can climb.
  double soft_hits = 0;
};

// One for each choice of a population, the chosen one first.
std::vector<Outcome> run_example(const Example& example, const Vector& vector) {
  const auto weights = std::bit_cast<Weights>(vector);
  std::vector<Outcome> outcomes{{-1000}};
  for (std::size_t i = 0; i < example.searches.size(); ++i) {
    const Search& search = example.searches[i];
    for (const Choice& choice : Selection(search.candidates, search.space, weights).choices()) {
      Outcome outcome{choice.evidence, static_cast<double>(choice.members.size())};
      for (const Member& member : choice.members) {
        const float overlap = example.overlaps[i][member.candidate];
        outcome.hits += overlap > 0.5F ? 1 : 0;
        outcome.soft_hits += probability_of(14 * (overlap - 0.5F));
      }
      outcomes.push_back(outcome);
    }
  }
  std::ranges::stable_sort(outcomes, std::greater(), &Outcome::evidence);
  return outcomes;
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
      const Outcome outcome = run_example(example, vector)[0];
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

// F1 less a part of the count's error, were the population drawn by its evidence.
double expected_gain(const Example& example, const Vector& vector) {
  const std::vector<Outcome> outcomes = run_example(example, vector);
  double sum = 0;
  double total = 0;
  for (const Outcome& outcome : outcomes) {
    const double odds = std::exp((outcome.evidence - outcomes[0].evidence));
    total += odds;
    sum += odds * (2 * outcome.soft_hits / (outcome.found + example.objects + 2) -
                   0.3 * std::min(std::abs(count_error(example, outcome)), 1.0));
  }
  return sum / total;
}

// A step in the weights. A feature's weight moves its constant too, so that the score of a typical
// object stays.
Vector moved(Vector vector, const Vector& step, float length, const Features& typical) {
  const auto scales = std::bit_cast<Vector>(Weights());
  const auto means = std::bit_cast<std::array<float, feature_count>>(typical);
  for (std::size_t i = 0; i < vector.size(); ++i) {
    const std::size_t feature = i % feature_count;
    const bool is_constant = i < 2 * feature_count && feature == feature_count - 1;
    const float change = length * step[i] * (is_constant ? 2 : std::abs(scales[i]) + 0.4F);
    vector[i] += change;
    if (i < 2 * feature_count && !is_constant)
      vector[i - feature + feature_count - 1] -= change * means[feature];
  }
  return vector;
}

// An evolution strategy: opposite random steps on one image each give a gradient.
Vector fit_weights(std::span<const Set> sets, int rounds) {
  constexpr int trials_per_set = 6;
  constexpr Features typical{-2.2F, -0.25F, -1, -2.2F, -2.2F, -1.1F, -1.6F, -2.3F, 0};
  std::mt19937 random(1);  // NOLINT: the fit is meant to be repeatable.
  auto vector = std::bit_cast<Vector>(Weights());
  Vector momentum{};
  for (int round = 0; round < rounds; ++round) {
    for (float& part : momentum) part *= 0.8F;
    for (std::size_t trial = 0; trial < trials_per_set * sets.size(); ++trial) {
      const std::vector<Example>& examples = sets[trial % sets.size()].examples;
      const Example& example = examples[random() % examples.size()];
      Vector step;
      for (float& part : step) part = random() % 2 == 0 ? 1 : -1;
      const auto gain = [&](float length) {
        return expected_gain(example, moved(vector, step, length, typical));
      };
      // The root keeps an image whose population changes from outweighing all others.
      const double difference = gain(0.07F) - gain(-0.07F);
      const auto pull = static_cast<float>(difference / std::sqrt(std::abs(difference) + 0.03));
      for (std::size_t i = 0; i < step.size(); ++i) momentum[i] += 0.2F * pull * step[i];
    }
    const float left = 1 - static_cast<float>(round) / static_cast<float>(rounds);
    vector = moved(vector, momentum, 0.7F * left / static_cast<float>(trials_per_set * sets.size()),
                   typical);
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
