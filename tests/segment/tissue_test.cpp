#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "isopleth/error.hpp"
#include "isopleth/segment.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth::test {
namespace {

// Three nested shells at 60, 100 and 140, under a gain that tilts along x.
struct Shells {
  Shape shape{.height = 96, .width = 96};
  int channels = 1;
  double noise = 0;
  double tilt = 0;
  double scale = 1;
  double shift = 0;
  PixelType type = PixelType::float32;

  static double across(std::int64_t place, std::int64_t length) {
    return static_cast<double>(2 * (place % length) + 1 - length) / static_cast<double>(length);
  }
  int label(std::int64_t i) const {
    const double radius = std::hypot(across(i, shape.width), across(i / shape.width, shape.height),
                                     across(i / shape.width / shape.height, shape.depth));
    return 1 + int{radius < 0.9} + int{radius < 0.55};
  }
  // It turns over from one frame to the next.
  double gain(std::int64_t i) const {
    const bool odd = i / (shape.pixels() / shape.frames) % 2 == 1;
    return 1 + (odd ? -tilt : tilt) * across(i, shape.width);
  }
  Image image() const {
    std::mt19937 random(3);
    std::normal_distribution<double> normal;
    return make_image(type, shape, channels, [&](std::int64_t i) {
      const double level = 20 + 40 * label(i / channels);
      return shift + scale * (level * gain(i / channels) + noise * normal(random));
    });
  }
  double share_right(const Segmentation& result) const {
    const std::vector<double> labels = values_of(result.labels);
    double right = 0;
    for (std::int64_t i = 0; i < shape.pixels(); ++i) right += labels[i] == label(i) ? 1 : 0;
    return right / static_cast<double>(labels.size());
  }
  double share_right(const SegmentOptions& options) const {
    return share_right(segment(image().view(), options));
  }
};

const SegmentOptions both_steps{.k = 3, .smooth = true, .bias_field = true, .field = true};

TEST(Tissue, SmoothingClearsSpeckleWithAnyMethod) {
  const Shells shells{.noise = 15};
  EXPECT_LT(shells.share_right({.k = 3}), 0.9);
  for (const char* method : {"kmeans", "modes", "fcm", "kmedoids", "kmeans++"})
    EXPECT_GT(shells.share_right({.k = 3, .method = method, .smooth = true}), 0.98) << method;
  EXPECT_GT(shells.share_right({.method = "fcm", .smooth = true}), 0.98);
  EXPECT_GT(shells.share_right({.k = 3, .stretch = true, .median = 3, .smooth = true}), 0.98);
}

TEST(Tissue, CleanImagesStayAsTheyAre) {
  const Shells shells;
  const Segmentation result = segment(shells.image().view(), both_steps);
  EXPECT_EQ(shells.share_right(result), 1);
  EXPECT_EQ(result.centers, (Centers{{60}, {100}, {140}}));
  EXPECT_EQ(result.sse, 0);

  const Image lines = make_image(PixelType::uint8, {.height = 60, .width = 60}, 1,
                                 [](auto i) { return i % 60 % 7 == 0 || i == 1000 ? 20 : 230; });
  EXPECT_EQ(values_of(segment(lines.view(), {.k = 2, .smooth = true}).labels),
            values_of(segment(lines.view(), {.k = 2}).labels));
}

TEST(Tissue, NoiseAloneGivesAFlatField) {
  const Segmentation result = segment(Shells{.noise = 8}.image().view(), both_steps);
  EXPECT_EQ(values_of(result.field), std::vector<double>(96L * 96, 1));
}

TEST(Tissue, StepsAreNotTakenForASlope) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  // Eight even steps, and two soft tissues between air and bone.
  for (const std::vector<double>& levels :
       {std::vector<double>{20, 22, 24, 26, 28, 30, 32, 34}, {-100, 2, 6, 70}}) {
    const Image image = make_image(PixelType::float32, {1, 1, 180, 192}, 1, [&](std::size_t i) {
      return levels[i % 192 * levels.size() / 192] + normal(random);
    });
    EXPECT_EQ(values_of(segment(image.view(), both_steps).field),
              std::vector<double>(180L * 192, 1));
  }
}

TEST(Tissue, DensePrintIsNotTakenForNoise) {
  std::mt19937 random(1);
  const Image page = make_image(PixelType::uint8, {1, 1, 200, 300}, 1, [&](std::size_t i) {
    return i / 300 % 20 < 10 && random() % 2 == 0 ? random() % 256 : 255;
  });
  EXPECT_EQ(values_of(segment(page.view(), {.k = 2, .method = "kmeans", .smooth = true}).labels),
            values_of(segment(page.view(), {.k = 2}).labels));
}

TEST(Tissue, FindsEachFramesFieldInEachChannel) {
  const Shells shells{.shape = {2, 1, 96, 96}, .channels = 2, .noise = 4, .tilt = 0.3};
  EXPECT_LT(shells.share_right({.k = 3}), 0.8);
  const Segmentation result = segment(shells.image().view(), both_steps);
  EXPECT_GT(shells.share_right(result), 0.995);
  const std::vector<double> field = values_of(result.field);
  for (std::int64_t i = 0; i < std::ssize(field); ++i)
    ASSERT_NEAR(field[i] / shells.gain(i / 2), 1, 0.06) << i;
}

TEST(Tissue, AFieldDoesNotChangeTheNumberOfClasses) {
  const Shells shells{.noise = 5, .tilt = 0.3};
  EXPECT_GT(shells.share_right({.bias_field = true}), 0.99);
  EXPECT_GT(shells.share_right({.smooth = true, .bias_field = true}), 0.995);
}

TEST(Tissue, HoldsAtAnyScaleAndOffset) {
  for (const auto& [scale, shift] : {std::pair{1e-60, 0.0}, {1e60, 0}, {1, -1000}, {1, 1e12}}) {
    const Shells shells{
        .noise = 10, .tilt = 0.3, .scale = scale, .shift = shift, .type = PixelType::float64};
    EXPECT_GT(shells.share_right(both_steps), 0.99) << scale << ' ' << shift;
  }
}

TEST(Tissue, FiguresDescribeTheFinalLabels) {
  const Image image = with_holes(Shells{.noise = 12, .tilt = 0.2}.image(), 50);
  const Segmentation result = segment(image.view(), both_steps);
  const std::vector<double> values = values_of(image);
  const std::vector<double> labels = values_of(result.labels);
  const std::vector<double> field = values_of(result.field);
  const double black = result.black_levels[0][0];
  std::vector<std::int64_t> counts(3);
  std::vector<double> gaps(3);
  double sse = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(labels[i] != 0, counts_in(image, i));
    if (labels[i] == 0) continue;
    const auto own = static_cast<std::size_t>(labels[i]) - 1;
    const double gap = black + (values[i] - black) / field[i] - result.centers[own][0];
    ++counts[own];
    gaps[own] += gap;
    sse += gap * gap;
  }
  EXPECT_EQ(result.counts, counts);
  EXPECT_EQ(result.excluded, std::ranges::count(labels, 0));
  for (const double gap : gaps) EXPECT_NEAR(gap, 0, 0.1);
  EXPECT_NEAR(result.sse / sse, 1, 1e-5);
}

TEST(Tissue, AModelRepeatsTheSteps) {
  const Image image = Shells{.channels = 3, .noise = 15, .tilt = 0.2}.image();
  const ImageView view = image.view();
  for (const SegmentOptions& options :
       {both_steps, SegmentOptions{.gray = true, .smooth = true, .bias_field = true},
        SegmentOptions{.k = 3, .channels = {2, 0}, .smooth = true},
        SegmentOptions{.k = 3, .color_space = "lab", .smooth = true, .bias_field = true},
        SegmentOptions{.method = "makm", .smooth = true, .bias_field = true}}) {
    const Segmentation result = segment(view, options);
    EXPECT_EQ(fit({&view, 1}, options), result.model);
    const Segmentation again = predict(result.model, view);
    EXPECT_EQ(values_of(again.labels), values_of(result.labels));
    EXPECT_EQ(again.centers, result.centers);
  }
}

TEST(Tissue, AModelKeepsItsClassesWhereOneIsMissing) {
  const Shells shells{.noise = 12, .tilt = 0.2};
  const Model model = segment(Shells{}.image().view(), {.k = 3}).model;
  Image image = shells.image();
  for (std::int64_t i = 0; i < shells.shape.pixels(); ++i)
    image.ensure_mask()[i] = shells.label(i) > 1 ? 1 : 0;
  const Segmentation result = predict(model, image.view(), {.smooth = true, .bias_field = true});
  EXPECT_LT(result.counts[0], 10);
  EXPECT_NEAR(result.centers[1][0], 100, 3);
  EXPECT_NEAR(result.centers[2][0], 140, 3);
}

TEST(Tissue, ThickSlicesDoNotBleedIntoEachOther) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  const Image image = make_image(PixelType::float32, {1, 8, 40, 40}, 1, [&](auto i) {
    return (i / 1600 % 2 == 0 ? 0 : 2) + normal(random);
  });
  const auto errors = [&](double thickness) {
    const SegmentOptions options{.k = 2, .smooth = true, .spacing = {{thickness, 1, 1}}};
    const std::vector<double> labels = values_of(segment(image.view(), options).labels);
    int wrong = 0;
    for (int i = 0; i < std::ssize(labels); ++i) wrong += int{int(labels[i]) != 1 + i / 1600 % 2};
    return wrong;
  };
  EXPECT_LT(errors(5), 60);
  EXPECT_GT(errors(1), 600);
  EXPECT_THROW(errors(0), OptionError);
}

TEST(Tissue, GivesTheSameBytesOnAnyScheduleAndTarget) {
  const Image image = Shells{.shape = {1, 64, 64, 64}, .noise = 15, .tilt = 0.2}.image();
  const Segmentation expected = segment(image.view(), both_steps);
  const auto check = [&](const Execution& execution) {
    SegmentOptions options = both_steps;
    options.execution = execution;
    const Segmentation result = segment(image.view(), options);
    EXPECT_TRUE(std::ranges::equal(result.labels.bytes(), expected.labels.bytes()));
    EXPECT_TRUE(std::ranges::equal(result.field.bytes(), expected.field.bytes()));
    EXPECT_EQ(result.centers, expected.centers);
    EXPECT_EQ(result.sse, expected.sse);
  };
  for (const Execution& execution : schedules) check(execution);
  on_each_target([&] { check({}); });
}

TEST(Tissue, OddImagesGetOrderedClasses) {
  for (const Shape& shape : {Shape{1, 1, 1, 1},
                             {1, 1, 1, 900},
                             {1, 1, 900, 1},
                             {1, 900, 1, 1},
                             {2, 2, 2, 2},
                             {1, 1, 40, 40},
                             {1, 1, 0, 5}}) {
    for (const int k : {1, 4, 300}) {
      SegmentOptions options = both_steps;
      options.k = k;
      Image image = noise_image(PixelType::float32, shape, 1, -5, 5);
      if (shape.pixels() > 1)
        std::ranges::copy(std::array{1e30F, NAN}, image.values<float>().begin());
      const Segmentation result = segment(image.view(), options);
      if (k < 300) {
        EXPECT_EQ(std::ranges::count(result.counts, 0), 0);
      }
      EXPECT_EQ(std::accumulate(result.counts.begin(), result.counts.end(), result.excluded),
                shape.pixels());
      EXPECT_TRUE(std::ranges::is_sorted(result.centers)) << shape.width << ' ' << k;

      std::ranges::fill(image.ensure_mask(), 0);
      EXPECT_EQ(segment(image.view(), options).excluded, shape.pixels());
    }
  }
}

TEST(Tissue, ProgressRisesToOne) {
  std::vector<double> reports;
  SegmentOptions options{.method = "fcm", .smooth = true, .bias_field = true};
  options.execution.progress = [&](double done) { reports.push_back(done); };
  segment(Shells{.shape = {2, 1, 96, 96}, .noise = 9, .tilt = 0.2}.image().view(), options);
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(reports.back(), 1);
}

}  // namespace
}  // namespace isopleth::test
