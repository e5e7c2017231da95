#include "measure/pooling.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "measure/score_table.hpp"
#include "measure/truth_scores.hpp"

namespace isopleth {
namespace {

std::vector<ClassScores> pooled_classes(std::span<const Evaluation> evaluations) {
  std::map<Label, ClassScores> sums;
  for (const Evaluation& evaluation : evaluations) {
    for (const ClassScores& part : evaluation.classes) {
      ClassScores& sum = sums[part.value];
      sum.truth_pixels += part.truth_pixels;
      sum.label_pixels += part.label_pixels;
      sum.overlap += part.overlap;
      sum.box_iou += part.box_iou * static_cast<double>(part.boxes);
      sum.boxes += part.boxes;
    }
  }
  std::vector<ClassScores> classes;
  for (auto& [value, sum] : sums) {
    sum.value = value;
    sum.box_iou /= static_cast<double>(sum.boxes);
    classes.push_back(sum);
  }
  return classes;
}

double mean_by_pixels(std::span<const Evaluation> evaluations, double Scores::*score) {
  double sum = 0;
  double total = 0;
  for (const Evaluation& evaluation : evaluations) {
    // Unlike `pixels`, this counts every truth.
    double pixels = 0;
    for (const ClassScores& part : evaluation.classes)
      pixels += static_cast<double>(part.truth_pixels);
    if (pixels > 0) sum += evaluation.*score * pixels;
    total += pixels;
  }
  return sum / total;
}

}  // namespace

Spread spread_of(std::span<const double> values) {
  std::vector<double> known(values.begin(), values.end());
  std::erase_if(known, [](double value) { return std::isnan(value); });
  if (known.empty()) return {};
  if (std::ranges::count(known, known[0]) == std::ssize(known)) return {known[0], 0};
  const auto count = static_cast<double>(known.size());
  double sum = 0;
  for (const double value : known) sum += value;
  const double mean = sum / count;
  double squares = 0;
  for (const double value : known) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / (count - 1))};
}

Spread spread_of(std::span<const Evaluation> evaluations, double Scores::*score) {
  std::vector<double> values;
  for (const Evaluation& evaluation : evaluations) values.push_back(evaluation.*score);
  return spread_of(values);
}

Evaluation pool_truths(std::span<const Evaluation> evaluations) {
  Evaluation pooled;
  for (const Evaluation& evaluation : evaluations) {
    pooled.has_image |= evaluation.has_image;
    pooled.has_truth |= evaluation.has_truth;
    pooled.pixels += evaluation.pixels;
    pooled.excluded += evaluation.excluded;
    pooled.k = std::max(pooled.k, evaluation.k);
  }
  for (const ScoreRow& row : score_rows())
    pooled.*row.member = spread_of(evaluations, row.member).mean;
  pooled.accuracy = mean_by_pixels(evaluations, &Scores::accuracy);
  pooled.covering = mean_by_pixels(evaluations, &Scores::covering);
  pooled.classes = pooled_classes(evaluations);
  return pooled;
}

Evaluation pool(std::span<const Evaluation> evaluations) {
  Evaluation pooled = pool_truths(evaluations);
  average_classes(pooled);
  return pooled;
}

}  // namespace isopleth
