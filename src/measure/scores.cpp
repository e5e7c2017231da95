#include "measure/scores.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "image/math.hpp"

namespace isopleth {
namespace {

// For each label, the class that it is right about most often in all the images.
std::map<Label, Label> usual_classes(std::span<const Evaluation> evaluations) {
  std::map<std::pair<Label, Label>, std::int64_t> overlaps;
  for (const Evaluation& evaluation : evaluations) {
    for (const ClassScores& part : evaluation.classes) {
      if (part.overlap > 0) overlaps[{part.label, part.value}] += part.overlap;
    }
  }
  std::map<Label, Label> usual;
  for (const auto& [pair, overlap] : overlaps) {
    Label& best = usual.try_emplace(pair.first, pair.second).first->second;
    if (overlap > overlaps.at({pair.first, best})) best = pair.second;
  }
  return usual;
}

// The value under which each class is pooled. A label that found no class, such as a false lesion
// in a healthy scan, is charged to the one that it stands for elsewhere, if this image lacks that.
std::vector<Label> pooled_values(const Evaluation& evaluation,
                                 const std::map<Label, Label>& usual) {
  std::vector<Label> values(evaluation.classes.size());
  std::ranges::transform(evaluation.classes, values.begin(), &ClassScores::value);
  std::vector<Label> present = values;
  std::ranges::sort(present);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (evaluation.classes[i].truth_pixels > 0) continue;
    const auto found = usual.find(evaluation.classes[i].label);
    if (found != usual.end() && !std::ranges::binary_search(present, found->second))
      values[i] = found->second;
  }
  return values;
}

void pool_classes(std::span<const Evaluation> evaluations, Evaluation& pooled) {
  constexpr std::array means{&ClassScores::box_iou, &ClassScores::hausdorff, &ClassScores::hd95,
                             &ClassScores::surface_dice, &ClassScores::volume_difference};
  const std::map<Label, Label> usual = usual_classes(evaluations);
  std::vector<std::vector<Label>> values;
  std::map<Label, ClassScores> sums;
  for (const Evaluation& evaluation : evaluations) {
    auto value = values.emplace_back(pooled_values(evaluation, usual)).begin();
    for (const ClassScores& part : evaluation.classes) {
      ClassScores& sum = sums[*value++];
      if (sum.label_pixels == 0) sum.label = part.label;
      sum.truth_pixels += part.truth_pixels;
      sum.label_pixels += part.label_pixels;
      sum.overlap += part.overlap;
      for (const auto mean : means)
        sum.*mean = (sum.boxes > 0 ? sum.*mean : 0) + part.*mean * static_cast<double>(part.boxes);
      sum.boxes += part.boxes;
    }
  }
  for (auto& [value, sum] : sums) {
    sum.value = value;
    for (const auto mean : means) sum.*mean /= static_cast<double>(sum.boxes);
    pooled.classes.push_back(sum);
  }

  const auto lacks_matrix = [](const Evaluation& evaluation) {
    return evaluation.confusion.empty() && !evaluation.classes.empty();
  };
  if (sums.size() > most_confusion_classes || std::ranges::any_of(evaluations, lacks_matrix))
    return;
  pooled.confusion.resize(sums.size() * sums.size());
  const auto place = [&](Label value) {
    return std::ranges::lower_bound(pooled.classes, value, {}, &ClassScores::value) -
           pooled.classes.begin();
  };
  for (std::size_t i = 0; i < evaluations.size(); ++i) {
    auto cell = evaluations[i].confusion.begin();
    for (const Label truth : values[i]) {
      for (const Label label : values[i])
        pooled.confusion[place(truth) * sums.size() + place(label)] += *cell++;
    }
  }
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

double cohens_kappa(std::span<const ClassScores> classes) {
  double pixels = 0;
  double right = 0;
  double by_chance = 0;
  for (const ClassScores& part : classes) {
    pixels += static_cast<double>(part.truth_pixels);
    right += static_cast<double>(part.overlap);
    by_chance += static_cast<double>(part.truth_pixels) * static_cast<double>(part.label_pixels);
  }
  if (pixels > 0 && right == pixels) return 1;
  return (right * pixels - by_chance) / (pixels * pixels - by_chance);
}

void derive_object_scores(Evaluation& evaluation) {
  const auto [truth, found, matched, iou_sum] = evaluation.objects;
  if (truth + found == 0) return;
  evaluation.object_precision = share_of(matched, found);
  evaluation.object_recall = share_of(matched, truth);
  evaluation.object_f1 = share_of(2 * matched, truth + found);
  evaluation.panoptic_quality = 2 * iou_sum / static_cast<double>(truth + found);
}

}  // namespace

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
      {"kappa", "Kappa", &Scores::kappa, truth, highest, false, "Cohen's kappa"},
      {"mean_hausdorff", "Hausdorff", &Scores::mean_hausdorff, truth, lowest, false,
       "largest distance between the surfaces, averaged over the classes"},
      {"mean_hd95", "HD95", &Scores::mean_hd95, truth, lowest, false,
       "its 95th percentile, averaged over the classes"},
      {"mean_surface_dice", "Surface Dice", &Scores::mean_surface_dice, truth, highest, false,
       "share of the surfaces within the tolerance, averaged over the classes"},
      {"mean_volume_difference", "Size error", &Scores::mean_volume_difference, truth, lowest,
       false, "error of the area or volume, averaged over the classes"},
      {"object_precision", "Object precision", &Scores::object_precision, truth, highest, false,
       "share of the found objects that match a true one, by an IoU above 0.5"},
      {"object_recall", "Object recall", &Scores::object_recall, truth, highest, false,
       "share of the true objects that are matched"},
      {"object_f1", "Object F1", &Scores::object_f1, truth, highest, false,
       "harmonic mean of those two"},
      {"panoptic_quality", "PQ", &Scores::panoptic_quality, truth, highest, false,
       "object F1 times the mean IoU of the matches"},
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
  return share_of(pixels, total) * math::log2(share_of(total, pixels));
}

void derive_scores(Evaluation& evaluation) {
  const auto mean = [&](auto score) {
    double sum = 0;
    double count = 0;
    for (const ClassScores& scores : evaluation.classes) {
      if (scores.value == evaluation.background) continue;
      sum += std::abs(std::invoke(score, scores));
      ++count;
    }
    return sum / count;
  };
  evaluation.mean_precision = mean(&ClassScores::precision);
  evaluation.mean_recall = mean(&ClassScores::recall);
  evaluation.mean_dice = mean(&ClassScores::dice);
  evaluation.mean_iou = mean(&ClassScores::iou);
  evaluation.mean_box_iou = mean(&ClassScores::box_iou);
  evaluation.mean_hausdorff = mean(&ClassScores::hausdorff);
  evaluation.mean_hd95 = mean(&ClassScores::hd95);
  evaluation.mean_surface_dice = mean(&ClassScores::surface_dice);
  evaluation.mean_volume_difference = mean(&ClassScores::volume_difference);
  evaluation.kappa = cohens_kappa(evaluation.classes);
  derive_object_scores(evaluation);
}

ScoreSpread spread_of(std::span<const double> values) {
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

ScoreSpread spread_of(std::span<const Evaluation> evaluations, double Scores::*score) {
  std::vector<double> values;
  for (const Evaluation& evaluation : evaluations) values.push_back(evaluation.*score);
  return spread_of(values);
}

Evaluation pool_truths(std::span<const Evaluation> evaluations) {
  Evaluation pooled;
  bool first_truth = true;
  for (const Evaluation& evaluation : evaluations) {
    pooled.has_image |= evaluation.has_image;
    pooled.has_truth |= evaluation.has_truth;
    pooled.pixels += evaluation.pixels;
    pooled.excluded += evaluation.excluded;
    pooled.k = std::max(pooled.k, evaluation.k);
    pooled.objects.truth += evaluation.objects.truth;
    pooled.objects.found += evaluation.objects.found;
    pooled.objects.matched += evaluation.objects.matched;
    pooled.objects.iou_sum += evaluation.objects.iou_sum;
    if (!evaluation.has_truth) continue;
    if (!pooled.background) pooled.background = evaluation.background;
    const bool alike = std::exchange(first_truth, false) || pooled.unit == evaluation.unit;
    pooled.unit = alike ? evaluation.unit : "mixed";
  }
  for (const ScoreRow& row : score_rows())
    pooled.*row.member = spread_of(evaluations, row.member).mean;
  pooled.accuracy = mean_by_pixels(evaluations, &Scores::accuracy);
  pooled.covering = mean_by_pixels(evaluations, &Scores::covering);
  pool_classes(evaluations, pooled);
  derive_object_scores(pooled);
  return pooled;
}

Evaluation pool(std::span<const Evaluation> evaluations) {
  Evaluation pooled = pool_truths(evaluations);
  // One image's excess must not make up for another's shortfall.
  const double size_error = pooled.mean_volume_difference;
  derive_scores(pooled);
  pooled.mean_volume_difference = size_error;
  return pooled;
}

}  // namespace isopleth
