#include "isopleth/evaluate.hpp"

#include <fmt/core.h>

#include "image/describe.hpp"
#include "image/driver.hpp"
#include "isopleth/error.hpp"
#include "measure/evaluate_options.hpp"
#include "measure/image_scores.hpp"
#include "measure/pooling.hpp"
#include "measure/score_table.hpp"
#include "measure/truth_scores.hpp"

namespace isopleth {
namespace {

void require_labels_shape(const ImageView& labels, const ImageView& other, std::string_view role) {
  if (other.shape == labels.shape) return;
  throw Error(fmt::format("the shape of the labels is {}, but that of the {} is {}",
                          describe(labels.shape), role, describe(other.shape)));
}

Evaluation evaluate_one_truth(const LabelMap& labels, const LabelMap& truth,
                              const TileSource* image, const std::string& match,
                              const Execution& execution) {
  Contingency table = count_overlaps(labels, truth, image, execution);
  const Matching matching = match == "one"    ? match_one_to_one(table, execution)
                            : match == "many" ? match_to_largest(table)
                                              : match_by_value(table);
  return score_against_truth(table, matching);
}

// Takes over the scores that need no truth.
void adopt_label_scores(const Evaluation& from, Evaluation& to) {
  for (const ScoreRow& row : score_rows(true, false)) to.*row.member = from.*row.member;
  to.pixels = from.pixels;
  to.k = from.k;
}

}  // namespace

Evaluation evaluate(const ImageView& labels, const std::optional<ImageView>& image,
                    std::span<const ImageView> truths, const EvaluateOptions& options) {
  check_options(options, !truths.empty());
  std::optional<ViewSource> pixels;
  if (image) {
    require_labels_shape(labels, *image, "image");
    pixels.emplace(*image);
  }
  std::vector<LabelMap> maps{LabelMap(labels, options.ignore_label)};
  for (const ImageView& truth : truths) {
    require_labels_shape(labels, truth, "truth");
    maps.emplace_back(truth, options.ignore);
  }

  const Progress progress(options.execution, truths.size() + (image ? 3 : 0));
  const Execution& execution = progress.execution();
  std::vector<Evaluation> parts;
  for (std::size_t i = 0; i < truths.size(); ++i) {
    parts.push_back(evaluate_one_truth(maps[0], maps[i + 1], pixels ? &*pixels : nullptr,
                                       options.match, execution));
  }
  Evaluation result = parts.size() == 1 ? std::move(parts[0]) : pool_truths(parts);
  if (image) {
    std::vector<const LabelMap*> deciding;
    deciding.reserve(maps.size());
    for (const LabelMap& map : maps) deciding.push_back(&map);
    adopt_label_scores(score_against_image(*image, deciding, execution), result);
  } else if (parts.empty()) {
    result = score_shares(count_overlaps(maps[0], maps[0], nullptr, execution));
  } else if (parts.size() > 1) {
    adopt_label_scores(parts[0], result);
  }
  result.has_image = image.has_value();
  result.excluded = labels.shape.pixels() - result.pixels;

  if (result.pixels == 0) result.notices.emplace_back("no pixel is left to score");
  if (!image && truths.empty())
    result.notices.emplace_back("without an image or a truth, the only score is the entropy");
  if (const std::string caveat = matching_caveat(options); result.has_truth && !caveat.empty())
    result.notices.push_back(caveat);
  progress.finish();
  return result;
}

}  // namespace isopleth
