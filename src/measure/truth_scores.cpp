#include "measure/truth_scores.hpp"

#include <algorithm>
#include <cmath>

namespace isopleth {
namespace {

double share_of(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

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
                   std::log2(share_of(label_pixels, shared) * share_of(truth_pixels, shared));
    best_iou[truth] =
        std::max(best_iou[truth], share_of(shared, label_pixels + truth_pixels - shared));
  }
  double covered = 0;
  for (std::size_t i = 0; i < best_iou.size(); ++i)
    covered += best_iou[i] * static_cast<double>(table.truths[i].pixels);
  scores.vi = information / static_cast<double>(table.pixels);
  scores.covering = covered / static_cast<double>(table.pixels);
}

}  // namespace

double ClassScores::precision() const {
  return share_of(overlap, label_pixels);
}
double ClassScores::recall() const {
  return share_of(overlap, truth_pixels);
}
double ClassScores::dice() const {
  return share_of(2 * overlap, label_pixels + truth_pixels);
}
double ClassScores::iou() const {
  return share_of(overlap, label_pixels + truth_pixels - overlap);
}

double entropy_term(std::int64_t pixels, std::int64_t total) {
  return share_of(pixels, total) * std::log2(share_of(total, pixels));
}

Evaluation score_shares(const Contingency& table) {
  Evaluation result;
  result.pixels = table.pixels;
  result.k = std::ssize(table.labels);
  if (table.pixels > 0) result.entropy = 0;
  for (const Contingency::Class& label : table.labels)
    result.entropy += entropy_term(label.pixels, table.pixels);
  return result;
}

Evaluation score_against_truth(const Contingency& table, const Matching& matching) {
  Evaluation result = score_shares(table);
  result.has_truth = true;
  if (table.pixels == 0) return result;
  score_pairs(table, result);
  score_partition(table, result);

  std::vector<ClassScores>& classes = result.classes;
  classes.resize(table.truths.size());
  std::vector<Extent> extents(classes.size());
  result.matching.reserve(matching.size());
  for (std::size_t label = 0; label < matching.size(); ++label) {
    const std::uint32_t truth = matching[label];
    if (truth == unmatched) continue;
    classes[truth].label_pixels += table.labels[label].pixels;
    extents[truth].include(table.labels[label].extent);
    result.matching.emplace_back(table.labels[label].value, table.truths[truth].value);
  }
  std::int64_t right = 0;
  for (const auto [label, truth, shared] : table.cells) {
    if (matching[label] != truth) continue;
    classes[truth].overlap += shared;
    right += shared;
  }
  for (std::size_t i = 0; i < classes.size(); ++i) {
    classes[i].value = table.truths[i].value;
    classes[i].truth_pixels = table.truths[i].pixels;
    classes[i].box_iou = box_iou(extents[i], table.truths[i].extent);
    classes[i].boxes = 1;
  }
  result.accuracy = share_of(right, table.pixels);
  average_classes(result);
  std::ranges::sort(classes, {}, &ClassScores::value);
  std::ranges::sort(result.matching);
  return result;
}

void average_classes(Evaluation& evaluation) {
  const auto mean = [&](auto score) {
    double sum = 0;
    for (const ClassScores& scores : evaluation.classes) sum += std::invoke(score, scores);
    return sum / static_cast<double>(evaluation.classes.size());
  };
  evaluation.mean_precision = mean(&ClassScores::precision);
  evaluation.mean_recall = mean(&ClassScores::recall);
  evaluation.mean_dice = mean(&ClassScores::dice);
  evaluation.mean_iou = mean(&ClassScores::iou);
  evaluation.mean_box_iou = mean(&ClassScores::box_iou);
}

}  // namespace isopleth
