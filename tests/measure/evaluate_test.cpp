#include "isopleth/evaluate.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "isopleth/compare.hpp"
#include "isopleth/error.hpp"
#include "measure/scores.hpp"

namespace isopleth {
namespace {

template <class T>
ImageView row_view(const std::vector<T>& values) {
  return ImageView::dense(values.data(), {.height = 1, .width = std::ssize(values)});
}

void expect_same_scores(const Scores& first, const Scores& second) {
  for (const ScoreRow& row : score_rows())
    EXPECT_EQ(first.*row.member, second.*row.member) << row.name;
}

TEST(Evaluate, NoBitDependsOnNamesTypesTilesOrThreads) {
  std::mt19937 random(2);
  const Shape shape{2, 3, 4, 5};
  for (int round = 0; round < 60; ++round) {
    std::vector<std::int64_t> names(9);
    std::iota(names.begin(), names.end(), -4);
    std::ranges::shuffle(names, random);
    std::vector<float> image;
    std::vector<std::uint8_t> labels;
    std::vector<std::uint8_t> truth;
    std::vector<std::int64_t> renamed_labels;
    std::vector<double> renamed_truth;
    for (int i = 0; i < shape.pixels(); ++i) {
      image.push_back(static_cast<float>(random()) / 7);
      labels.push_back(random() % 9);
      truth.push_back(random() % 7);
      renamed_labels.push_back((std::int64_t{1} << 60) + names[labels.back()]);
      renamed_truth.push_back(static_cast<double>(names[8 - truth.back()]) / 3);
    }
    const auto view = [&](const auto& values) { return ImageView::dense(values.data(), shape); };
    EvaluateOptions options{.match = round % 2 == 0 ? "one" : "many"};
    const Evaluation plain = evaluate(view(labels), view(image), std::array{view(truth)}, options);
    options.execution = {.threads = 3, .tile_pixels = 1 + round % 13};
    expect_same_scores(plain, evaluate(view(renamed_labels), view(image),
                                       std::array{view(renamed_truth)}, options));
  }
}

TEST(Evaluate, ASmallCaseByHand) {
  const std::vector<std::uint8_t> image{0, 2, 10, 10, 4, 99};
  const std::vector<int> labels{7, 7, 0, 0, 7, 0};
  const std::vector<int> truth{1, 1, 2, 2, 2, 255};
  const Evaluation result =
      evaluate(row_view(labels), row_view(image), std::array{row_view(truth)}, {.ignore = {255}});
  EXPECT_EQ(result.excluded, 1);
  EXPECT_DOUBLE_EQ(result.mse, 8.0 / 5);
  EXPECT_DOUBLE_EQ(result.mae, 4.0 / 5);
  EXPECT_DOUBLE_EQ(result.q, std::sqrt(2) / 5e4 * (8 / (1 + std::log(3)) + 1.0 / 9 + 1.0 / 4));
  EXPECT_DOUBLE_EQ(result.q_regions, std::sqrt(3) / 5e4 * (2 / (1 + std::log(2)) + 1 + 1 + 1));
  EXPECT_DOUBLE_EQ(result.accuracy, 0.8);
  EXPECT_DOUBLE_EQ(result.classes[0].box_iou, 0.4);
  EXPECT_EQ(result.matching, (std::vector<std::pair<Label, Label>>{{0, 2}, {7, 1}}));
}

TEST(Evaluate, APerfectResultIsExactlyPerfect) {
  const std::vector<double> image{0.1, 0.1, 0.1, 1e30, -0.0, 0.0};
  const Evaluation result = evaluate(row_view(image), row_view(image), std::array{row_view(image)});
  EXPECT_EQ(result.k, 3);
  EXPECT_EQ(result.psnr, HUGE_VAL);
  EXPECT_EQ(result.vi, 0);
  EXPECT_EQ(result.ari, 1);
  EXPECT_EQ(result.mean_box_iou, 1);
}

TEST(Evaluate, WithoutPixelsThereAreNoScoresToPool) {
  const std::vector<int> labels{1, 1, 2, 2};
  const std::array truth{row_view(labels)};
  const Evaluation some = evaluate(truth[0], truth[0], truth);
  const Evaluation none = evaluate(truth[0], truth[0], truth, {.ignore_label = {1, 2}});
  EXPECT_TRUE(std::isnan(none.accuracy) && std::isnan(none.mse));
  EXPECT_EQ(none.notices.size(), 1);
  expect_same_scores(pool(std::array{none, some}), some);
}

TEST(Compare, AMethodThatCannotRunIsMarked) {
  const std::vector<std::uint8_t> pixels{200, 0, 0, 0, 200, 0, 200, 0, 0};
  const ImageView image = ImageView::dense(pixels.data(), {.height = 1, .width = 3}, 3);
  const std::vector<Trial> trials = compare(
      image, {}, {.methods = {"akm,lloyd"}, .runs = 3, .segment = {.k = 2, .color_space = "lab"}});
  ASSERT_EQ(trials.size(), 2);
  EXPECT_NE(trials[0].error.find("gray"), std::string::npos);
  EXPECT_EQ(trials[1].runs, 3);
  EXPECT_EQ(trials[1].scores.mse, 0);
  EXPECT_THROW(compare(image, {}, {.methods = {"nothing"}}), OptionError);
}

static_assert(Label(UINT64_MAX - 1) < UINT64_MAX && Label(UINT64_MAX) < 0x1p64);
static_assert(Label(INT64_MIN) == -0x1p63 && Label(INT64_MIN + 1) > -0x1p63);
static_assert(static_cast<std::uint64_t>(Label(UINT64_MAX)) == UINT64_MAX);
static_assert(static_cast<std::int64_t>(Label(-INT64_MAX)) == -INT64_MAX);
static_assert(Label(3) == 3.0F && Label(-0.5) < 0 && static_cast<int>(Label(-2.5)) == -2);

}  // namespace
}  // namespace isopleth
