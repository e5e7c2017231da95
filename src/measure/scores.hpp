#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "isopleth/evaluate.hpp"

namespace isopleth {

/// One member of `Scores`, for tables, JSON, CSV, reports and Python to build theirs from.
struct ScoreRow {
  enum class Needs { labels, image, truth };
  enum class Best { lowest = -1, neither = 0, highest = 1 };

  std::string_view name;
  std::string_view title;
  double Scores::*member;
  Needs needs;
  Best best;
  /// It is among the few that the papers print, and that fit in a terminal.
  bool brief;
  std::string_view help;
};

std::span<const ScoreRow> score_rows();
/// Those that an evaluation with these inputs has.
std::vector<ScoreRow> score_rows(bool has_image, bool has_truth);

struct ClassScoreRow {
  std::string_view name;
  double (*of)(const ClassScores&);
};

inline constexpr std::array<ClassScoreRow, 9> class_score_rows{{
    {"precision", [](const ClassScores& scores) { return scores.precision(); }},
    {"recall", [](const ClassScores& scores) { return scores.recall(); }},
    {"dice", [](const ClassScores& scores) { return scores.dice(); }},
    {"iou", [](const ClassScores& scores) { return scores.iou(); }},
    {"box_iou", [](const ClassScores& scores) { return scores.box_iou; }},
    {"hausdorff", [](const ClassScores& scores) { return scores.hausdorff; }},
    {"hd95", [](const ClassScores& scores) { return scores.hd95; }},
    {"surface_dice", [](const ClassScores& scores) { return scores.surface_dice; }},
    {"volume_difference", [](const ClassScores& scores) { return scores.volume_difference; }},
}};

/// More classes than this get no confusion matrix.
inline constexpr std::size_t most_confusion_classes = 256;

/// 0 for 0 of 0.
inline double share_of(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// What a part of `total` pixels adds to the entropy of the shares, in bits.
double entropy_term(std::int64_t pixels, std::int64_t total);

/// Sets the scores that follow from `classes` and `objects`.
void derive_scores(Evaluation& evaluation);

struct ScoreSpread {
  double mean = Scores::missing;
  /// The sample standard deviation; 0 for one value.
  double deviation = Scores::missing;
};

/// Of the values that are not NaN. Equal values give that value exactly.
ScoreSpread spread_of(std::span<const double> values);
ScoreSpread spread_of(std::span<const Evaluation> evaluations, double Scores::*score);

/// As `pool`, but the means over classes are averaged too, since two truths of one image need not
/// give the same value to the same thing.
Evaluation pool_truths(std::span<const Evaluation> evaluations);

}  // namespace isopleth
