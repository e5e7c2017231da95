#include <algorithm>
#include <cmath>
#include <numeric>

#include "grid/components.hpp"
#include "grid/joined_runs.hpp"
#include "image/math.hpp"
#include "image/pixel_type.hpp"
#include "measure/matching.hpp"
#include "measure/scores.hpp"
#include "measure/scoring.hpp"

namespace isopleth {
namespace {

void score_pairs(const Contingency& table, Scores& scores) {
  __extension__ using Count = __int128;
  const auto squares = [](const auto& parts) {
    Count sum = 0;
    for (const auto& part : parts) sum += Count{part.pixels} * part.pixels;
    return sum;
  };
  // Ordered pairs of pixels, by where they are in one class.
  const Count cells = squares(table.cells);
  const Count all = Count{table.pixels} * table.pixels;
  const auto in_both = static_cast<double>(cells - table.pixels);
  const auto in_labels = static_cast<double>(squares(table.labels) - cells);
  const auto in_truth = static_cast<double>(squares(table.truths) - cells);
  const auto in_neither =
      static_cast<double>(all + cells - squares(table.labels) - squares(table.truths));
  if (in_labels + in_truth == 0) {
    scores.ari = scores.pri = 1;
    return;
  }
  scores.pri = (in_both + in_neither) / static_cast<double>(all - table.pixels);
  scores.ari = 2 * (in_both * in_neither - in_labels * in_truth) /
               ((in_both + in_labels) * (in_labels + in_neither) +
                (in_both + in_truth) * (in_truth + in_neither));
}

void score_partition(const Contingency& table, Scores& scores) {
  std::vector<double> best_iou(table.truths.size());
  double information = 0;
  for (const auto [label, truth, shared] : table.cells) {
    const std::int64_t label_pixels = table.labels[label].pixels;
    const std::int64_t truth_pixels = table.truths[truth].pixels;
    // As conditional entropies, whose terms cannot cancel each other.
    information += static_cast<double>(shared) *
                   math::log2(share_of(label_pixels, shared) * share_of(truth_pixels, shared));
    best_iou[truth] =
        std::max(best_iou[truth], share_of(shared, label_pixels + truth_pixels - shared));
  }
  double covered = 0;
  for (std::size_t i = 0; i < best_iou.size(); ++i)
    covered += best_iou[i] * static_cast<double>(table.truths[i].pixels);
  scores.vi = information / static_cast<double>(table.pixels);
  scores.covering = covered / static_cast<double>(table.pixels);
}

/// Places in a table's labels and classes.
struct Backgrounds {
  std::uint32_t label = unmatched;
  std::uint32_t truth = unmatched;
};

std::uint32_t place_of_value(const std::vector<Contingency::Class>& classes, Label value) {
  const auto found = std::ranges::find(classes, value, &Contingency::Class::value);
  return found == classes.end() ? unmatched : found - classes.begin();
}

// Clusters have any names. Theirs is the label that covers most of the truth's background, if it
// lies mostly there.
Backgrounds find_backgrounds(const Contingency& table, const EvaluateOptions& options) {
  const Label value = options.background.value_or(0);
  Backgrounds found{place_of_value(table.labels, value), place_of_value(table.truths, value)};
  if (options.match == "none" || (options.background && found.label != unmatched)) return found;
  Contingency::Cell largest;
  for (const Contingency::Cell& cell : table.cells) {
    if (cell.truth == found.truth && cell.pixels > largest.pixels) largest = cell;
  }
  if (2 * largest.pixels > table.labels[largest.label].pixels) found.label = largest.label;
  return found;
}

// At an IoU above 0.5 no object can have two partners.
ObjectCounts match_objects(const Contingency& table, const Backgrounds& backgrounds) {
  ObjectCounts counts{std::ssize(table.truths) - (backgrounds.truth == unmatched ? 0 : 1),
                      std::ssize(table.labels) - (backgrounds.label == unmatched ? 0 : 1)};
  for (const auto [label, truth, shared] : table.cells) {
    if (label == backgrounds.label || truth == backgrounds.truth) continue;
    const std::int64_t either = table.labels[label].pixels + table.truths[truth].pixels - shared;
    if (2 * shared <= either) continue;
    ++counts.matched;
    counts.iou_sum += share_of(shared, either);
  }
  return counts;
}

Image number_parts(const Image& mask, const Execution& execution) {
  Shape plane = mask.shape();
  plane.frames = 1;
  std::vector<Runs> frames;
  for (std::int64_t frame = 0; frame < mask.shape().frames; ++frame) {
    visit_label_type(mask.type(), [&]<class T>(T) {
      const auto values = mask.values<T>().subspan(frame * plane.pixels(), plane.pixels());
      const std::vector<std::uint8_t> bytes(values.begin(), values.end());
      frames.push_back(runs_of(bytes.data(), plane, true, execution));
    });
    connect_runs(frames.back(), Connectivity::corners, execution);
  }
  return paint_frames(frames, mask.shape(), execution);
}

// A map with one value beside its background is a mask, whose objects are its connected parts.
ObjectCounts count_objects(const MapPair& pair, const Contingency& table,
                           const Backgrounds& backgrounds, const Execution& execution) {
  const ObjectCounts by_value = match_objects(table, backgrounds);
  if (by_value.found != 1 && by_value.truth != 1) return by_value;
  const auto numbers = [](std::size_t count, std::uint32_t background) {
    std::vector<std::uint32_t> all = numbers_from_one(background == unmatched ? count : count - 1);
    if (background != unmatched) all.insert(all.begin() + background, 0);
    return all;
  };
  PaintedPair objects = paint_pair(pair, table, numbers(table.labels.size(), backgrounds.label),
                                   numbers(table.truths.size(), backgrounds.truth), execution);
  if (by_value.found == 1) objects.labels = number_parts(objects.labels, execution);
  if (by_value.truth == 1) objects.truth = number_parts(objects.truth, execution);
  const Contingency parts =
      count_overlaps({LabelMap(objects.labels.view()), LabelMap(objects.truth.view())}, execution);
  return match_objects(parts, {place_of_value(parts.labels, 0), place_of_value(parts.truths, 0)});
}

// A background that was named is paired with nothing else, as wrong objects could hide behind it.
Matching match_labels(Contingency& table, const Backgrounds& backgrounds,
                      const EvaluateOptions& options) {
  if (options.match == "none") return match_by_value(table);
  if (options.match == "many") return match_to_largest(table);
  if (!options.background) return match_one_to_one(table, options.execution);
  Contingency others = table;
  std::erase_if(others.cells, [&](const Contingency::Cell& cell) {
    return cell.label == backgrounds.label || cell.truth == backgrounds.truth;
  });
  Matching matching = match_one_to_one(others, options.execution);
  if (backgrounds.label != unmatched) matching[backgrounds.label] = backgrounds.truth;
  return matching;
}

Label next_whole_number(Label label) {
  if (label < INT64_MIN || label >= UINT64_MAX) return std::nextafter(label, HUGE_VAL);
  if (std::abs(label) < 0x1p52) return std::floor(label) + 1;
  if (label < 0) return static_cast<std::int64_t>(label) + 1;
  return static_cast<std::uint64_t>(label) + 1;
}

// Each label without a class gets one that the truth lacks, so that it scores 0 like a miss.
void add_spare_classes(Contingency& table, Matching& matching) {
  if (std::ranges::count(matching, unmatched) == 0) return;
  std::vector<Label> taken(table.truths.size());
  std::ranges::transform(table.truths, taken.begin(), &Contingency::Class::value);
  std::ranges::stable_sort(taken);
  const Label highest = std::ranges::max(table.labels, {}, &Contingency::Class::value).value;
  Label unused = std::max(taken.back(), highest);
  for (std::size_t label = 0; label < matching.size(); ++label) {
    if (matching[label] != unmatched) continue;
    const Label value = table.labels[label].value;
    matching[label] = table.truths.size();
    const bool is_taken = std::ranges::binary_search(taken, value);
    if (is_taken) unused = next_whole_number(unused);
    table.truths.push_back({is_taken ? unused : value});
  }
}

// In the table's order.
std::vector<ClassScores> score_classes(const Contingency& table, const Matching& matching,
                                       double pixel_size) {
  std::vector<ClassScores> classes(table.truths.size());
  std::vector<Extent> extents(classes.size());
  for (std::size_t label = 0; label < matching.size(); ++label) {
    ClassScores& scores = classes[matching[label]];
    if (scores.label_pixels == 0) scores.label = table.labels[label].value;
    scores.label_pixels += table.labels[label].pixels;
    extents[matching[label]].include(table.labels[label].extent);
  }
  for (const auto [label, truth, shared] : table.cells) {
    if (matching[label] == truth) classes[truth].overlap += shared;
  }
  for (std::size_t i = 0; i < classes.size(); ++i) {
    ClassScores& scores = classes[i];
    scores.value = table.truths[i].value;
    scores.truth_pixels = table.truths[i].pixels;
    scores.box_iou = box_iou(extents[i], table.truths[i].extent);
    scores.boxes = 1;
    scores.volume_difference =
        static_cast<double>(scores.label_pixels - scores.truth_pixels) * pixel_size;
  }
  return classes;
}

// Puts the first `sorted` classes in order, and makes the confusion matrix in that order.
void list_classes(const Contingency& table, const Matching& matching, std::size_t sorted,
                  Evaluation& result) {
  const std::size_t count = result.classes.size();
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(std::span(order).first(sorted), {},
                           [&](std::uint32_t i) { return table.truths[i].value; });
  if (!std::ranges::is_sorted(order)) {
    std::vector<ClassScores> classes;
    classes.reserve(count);
    for (const std::uint32_t i : order) classes.push_back(result.classes[i]);
    result.classes = std::move(classes);
  }
  if (count > most_confusion_classes) return;
  std::vector<std::size_t> places(count);
  for (std::size_t place = 0; place < count; ++place) places[order[place]] = place;
  result.confusion.resize(count * count);
  for (const auto [label, truth, shared] : table.cells)
    result.confusion[places[truth] * count + places[matching[label]]] += shared;
}

}  // namespace

Evaluation score_shares(const Contingency& table) {
  Evaluation result;
  result.pixels = table.pixels;
  result.k = std::ssize(table.labels);
  if (table.pixels > 0) result.entropy = 0;
  for (const Contingency::Class& label : table.labels)
    result.entropy += entropy_term(label.pixels, table.pixels);
  return result;
}

Evaluation score_against_truth(const MapPair& pair, Contingency table,
                               const EvaluateOptions& options) {
  Evaluation result = score_shares(table);
  result.has_truth = true;
  result.background = options.background;
  result.unit = options.spacing ? options.unit : "pixel";
  if (table.pixels == 0) return result;
  score_pairs(table, result);
  score_partition(table, result);
  const Backgrounds backgrounds = find_backgrounds(table, options);
  result.objects = count_objects(pair, table, backgrounds, options.execution);

  Matching matching = match_labels(table, backgrounds, options);
  result.matching.reserve(matching.size());
  for (std::size_t label = 0; label < matching.size(); ++label) {
    if (matching[label] == unmatched) continue;
    result.matching.emplace_back(table.labels[label].value, table.truths[matching[label]].value);
  }
  std::ranges::stable_sort(result.matching);
  const std::size_t true_classes = table.truths.size();
  add_spare_classes(table, matching);

  const Shape& shape = pair.labels.layout().shape;
  const auto [z, y, x] = options.spacing.value_or(unit_spacing);
  result.classes = score_classes(table, matching, (shape.depth > 1 ? z : 1) * y * x / shape.frames);
  if (!options.no_boundaries) {
    std::vector<std::uint32_t> numbers = matching;
    for (std::uint32_t& number : numbers) ++number;
    score_boundaries(
        paint_pair(pair, table, numbers, numbers_from_one(true_classes), options.execution),
        options, result.classes);
  }
  std::int64_t right = 0;
  for (const ClassScores& scores : result.classes) right += scores.overlap;
  result.accuracy = share_of(right, table.pixels);
  derive_scores(result);
  list_classes(table, matching, true_classes, result);
  return result;
}

}  // namespace isopleth
