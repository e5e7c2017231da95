#include "measure/score_table.hpp"

namespace isopleth {

std::span<const ScoreRow> score_rows() {
  using enum ScoreRow::Needs;
  using enum ScoreRow::Best;
  static constexpr ScoreRow table[] = {
      {"q", "Q", &Scores::q, image, lowest, true, "Borsotti's Q, with each class as one region"},
      {"q_regions", "Q regions", &Scores::q_regions, image, lowest, false,
       "Borsotti's Q, with each connected part as a region"},
      {"mse", "MSE", &Scores::mse, image, lowest, false, "mean squared error from the class means"},
      {"rmse", "RMSE", &Scores::rmse, image, lowest, true,
       "root mean squared error from the class means"},
      {"mae", "MAE", &Scores::mae, image, lowest, true, "mean absolute error from the class means"},
      {"psnr", "PSNR", &Scores::psnr, image, highest, true, "peak signal-to-noise ratio, in dB"},
      {"entropy", "Entropy", &Scores::entropy, labels, neither, true,
       "entropy of the class shares, in bits"},
      {"accuracy", "Accuracy", &Scores::accuracy, truth, highest, false,
       "share of the pixels in the right class"},
      {"mean_precision", "Precision", &Scores::mean_precision, truth, highest, true,
       "precision, averaged over the classes"},
      {"mean_recall", "Recall", &Scores::mean_recall, truth, highest, true,
       "recall, averaged over the classes"},
      {"mean_dice", "F1", &Scores::mean_dice, truth, highest, true,
       "Dice (F1), averaged over the classes"},
      {"mean_iou", "IoU", &Scores::mean_iou, truth, highest, true,
       "intersection over union, averaged over the classes"},
      {"mean_box_iou", "Box IoU", &Scores::mean_box_iou, truth, highest, false,
       "IoU of the bounding boxes, averaged over the classes"},
      {"ari", "ARI", &Scores::ari, truth, highest, false, "adjusted Rand index"},
      {"pri", "PRI", &Scores::pri, truth, highest, false, "probabilistic Rand index"},
      {"vi", "VI", &Scores::vi, truth, lowest, false, "variation of information, in bits"},
      {"covering", "Covering", &Scores::covering, truth, highest, false,
       "best IoU of each class of the truth, averaged by size"},
  };
  return table;
}

std::vector<ScoreRow> score_rows(bool has_image, bool has_truth) {
  std::vector<ScoreRow> rows;
  for (const ScoreRow& row : score_rows()) {
    if (row.needs == ScoreRow::Needs::image && !has_image) continue;
    if (row.needs == ScoreRow::Needs::truth && !has_truth) continue;
    rows.push_back(row);
  }
  return rows;
}

}  // namespace isopleth
