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

inline constexpr std::array<ClassScoreRow, 5> class_score_rows{{
    {"precision", [](const ClassScores& scores) { return scores.precision(); }},
    {"recall", [](const ClassScores& scores) { return scores.recall(); }},
    {"dice", [](const ClassScores& scores) { return scores.dice(); }},
    {"iou", [](const ClassScores& scores) { return scores.iou(); }},
    {"box_iou", [](const ClassScores& scores) { return scores.box_iou; }},
}};

}  // namespace isopleth
