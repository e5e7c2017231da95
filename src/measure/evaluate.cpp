#include "isopleth/evaluate.hpp"

#include <fmt/core.h>

#include <cstring>

#include "image/describe.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "isopleth/error.hpp"
#include "measure/options.hpp"
#include "measure/scores.hpp"
#include "measure/scoring.hpp"

namespace isopleth {
namespace {

void require_labels_shape(const ImageView& labels, const ImageView& other, std::string_view role) {
  if (other.shape == labels.shape) return;
  throw Error(fmt::format("the shape of the labels is {}, but that of the {} is {}",
                          describe(labels.shape), role, describe(other.shape)));
}

/// Labels with NaN and infinity as 0, lest they drop the pixels that they find hard.
class FiniteLabels : public TileSource {
 public:
  explicit FiniteLabels(const ImageView& view)
      : TileSource(ViewSource(view).layout()), view_(view) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    ImageView part = crop(view_, box);
    const MaskView mask = std::exchange(part.mask, {});
    Tile tile = tile_of(part, scratch);
    tile.box = box;
    if (tile.valid != nullptr) {
      void* finite = scratch.take_bytes(box.pixels() * size_of(tile.type));
      std::memcpy(finite, tile.data, box.pixels() * size_of(tile.type));
      clear_left_out(std::exchange(tile.valid, nullptr), box.pixels(), finite, size_of(tile.type));
      tile.data = finite;
    }
    if (mask.data == nullptr) return tile;
    const ImageView marks{mask.data, PixelType::boolean, part.shape, 1, mask.strides};
    tile.valid = tile_of(marks, scratch).values<std::uint8_t>();
    return tile;
  }

 private:
  ImageView view_;
};

/// The labels and then the truths.
class ScoredMaps {
 public:
  ScoredMaps(ImageView labels, std::span<const ImageView> truths, const TileSource* image,
             const EvaluateOptions& options)
      : image_(image), options_(options) {
    labels.nodata.reset();
    if (is_float(labels.type) && labels.channels == 1 && !truths.empty()) {
      maps_.emplace_back(std::make_shared<FiniteLabels>(labels), options.ignore_label);
    } else {
      maps_.emplace_back(labels, options.ignore_label);
    }
    for (const ImageView& truth : truths) {
      require_labels_shape(labels, truth, "truth");
      maps_.emplace_back(truth, options.ignore);
    }
  }

  Evaluation score_truth(std::size_t index) {
    const MapPair pair{maps_[0], maps_[index + 1], image_};
    Contingency table = count_overlaps(pair, options_.execution);
    const bool soft_labels = harden(maps_[0], table.labels, "labels");
    if (harden(maps_[index + 1], table.truths, "truth") || soft_labels)
      table = count_overlaps(pair, options_.execution);
    return score_against_truth(pair, std::move(table), options_);
  }

  Evaluation score_image(const ImageView& image) const {
    std::vector<const LabelMap*> deciding;
    deciding.reserve(maps_.size());
    for (const LabelMap& map : maps_) deciding.push_back(&map);
    return score_against_image(image, deciding, options_.execution);
  }

  Evaluation score_alone() const {
    return score_shares(count_overlaps({maps_[0], maps_[0]}, options_.execution));
  }

  const std::vector<std::string>& notices() const { return notices_; }

 private:
  bool harden(LabelMap& map, std::span<const Contingency::Class> values, std::string_view role) {
    std::optional<Image> hard = without_soft_edges(map, values, options_.execution);
    if (!hard) return false;
    map = LabelMap(hardened_.emplace_back(*hard).view());
    notices_.push_back(
        fmt::format("the edges in the {} have values between the classes, as after smooth "
                    "resizing; each was taken as the nearest class",
                    role));
    return true;
  }

  const TileSource* image_;
  const EvaluateOptions& options_;
  std::vector<LabelMap> maps_;
  std::vector<Image> hardened_;
  std::vector<std::string> notices_;
};

// Two clusters may have their names either way round, but a mask that does is wrong.
bool inverts_a_mask(const Evaluation& scored) {
  const auto crosses = [](const auto& pair) { return (pair.first == 0) != (pair.second == 0); };
  const auto drawn = std::ranges::count_if(scored.classes, [](const ClassScores& scores) {
    return scores.value != 0 && scores.truth_pixels > 0;
  });
  return drawn <= 1 && !scored.matching.empty() && scored.k == std::ssize(scored.matching) &&
         scored.k <= 2 && std::ranges::all_of(scored.matching, crosses);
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
  const Progress progress(options.execution, 5 * truths.size() + (image ? 3 : 0));
  const EvaluateOptions attached = progress.attach(options);
  ScoredMaps maps(labels, truths, pixels ? &*pixels : nullptr, attached);
  std::vector<Evaluation> parts;
  for (std::size_t i = 0; i < truths.size(); ++i) parts.push_back(maps.score_truth(i));
  const bool inverted = options.match == "one" && std::ranges::any_of(parts, inverts_a_mask);
  Evaluation result = parts.size() == 1 ? std::move(parts[0]) : pool_truths(parts);
  if (image) {
    adopt_label_scores(maps.score_image(*image), result);
  } else if (parts.empty()) {
    result = maps.score_alone();
  } else if (parts.size() > 1) {
    adopt_label_scores(parts[0], result);
  }
  result.has_image = image.has_value();
  result.excluded = labels.shape.pixels() - result.pixels;

  result.notices = maps.notices();
  if (inverted) {
    result.notices.emplace_back(
        "the labels were scored as clusters, with 0 and the other value swapped; if they are a "
        "mask, it is inverted, and the match 'none' gives its scores");
  }
  if (result.pixels == 0) result.notices.emplace_back("no pixel is left to score");
  if (!image && truths.empty())
    result.notices.emplace_back("without an image or a truth, the only score is the entropy");
  if (const std::string caveat = matching_caveat(options); result.has_truth && !caveat.empty())
    result.notices.push_back(caveat);
  progress.finish();
  return result;
}

}  // namespace isopleth
