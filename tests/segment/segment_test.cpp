#include "isopleth/segment.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "cluster/optimal_partition.hpp"
#include "isopleth/error.hpp"
#include "segment/methods.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth {
namespace {

using namespace test;
using Values = std::vector<double>;
using Counts = std::vector<std::int64_t>;

Image repeated(PixelType type, const std::vector<std::pair<int, double>>& runs) {
  Values values;
  for (const auto& [count, value] : runs) values.insert(values.end(), count, value);
  return make_image(type, {.height = 1, .width = std::ssize(values)}, 1,
                    [&](std::size_t i) { return values[i]; });
}

// Three noisy bands, side by side.
Image bands(PixelType type, const Shape& shape, int channels) {
  std::mt19937 random(6);
  return make_image(type, shape, channels, [&](std::size_t i) {
    const std::size_t band = i / channels % shape.width * 3 / shape.width;
    return static_cast<double>(20 + (band + i % channels) % 3 * 35 + band * 5) +
           static_cast<double>(random() % 1000 + random() % 1000) / 150;
  });
}

bool same_result(const Segmentation& a, const Segmentation& b) {
  return a.model.classes == b.model.classes && a.counts == b.counts && a.sse == b.sse &&
         std::ranges::equal(a.labels.bytes(), b.labels.bytes());
}

SegmentOptions options_for(const Method& method, int k) {
  return {.k = method.start.k == KRule::found ? std::nullopt : std::optional(k),
          .method = std::string(method.name)};
}

TEST(Segment, EveryMethodWithKFindsThreePlainLevelsInOrder) {
  for (const Method& method : methods()) {
    if (method.start.k == KRule::found) continue;
    for (const PixelType type : {PixelType::uint8, PixelType::int32, PixelType::float64}) {
      SegmentOptions options = options_for(method, 3);
      for (; options.seed < (method.start.random ? 5 : 1); ++options.seed) {
        const Segmentation result =
            segment(repeated(type, {{20, 200}, {20, 10}, {20, 100}}).view(), options);
        EXPECT_EQ(values_of(result.labels), values_of(repeated(type, {{20, 3}, {20, 1}, {20, 2}})))
            << method.name;
      }
    }
  }
}

TEST(Segment, EveryMethodGivesTheSameBytesOnAnyScheduleAndTarget) {
  for (const Method& method : methods()) {
    for (const auto& [type, channels] : {std::pair(PixelType::uint8, 1),
                                         {PixelType::float32, 1},
                                         {PixelType::uint8, 3},
                                         {PixelType::float32, 3}}) {
      SCOPED_TRACE(testing::Message() << method.name << " " << name_of(type) << " x " << channels);
      const Image image =
          with_holes(bands(type, {.depth = 2, .height = 40, .width = 90}, channels));
      SegmentOptions options = options_for(method, 4);
      const Segmentation expected = segment(image.view(), options);
      on_each_target([&] { EXPECT_TRUE(same_result(segment(image.view(), options), expected)); });
      for (const Execution& schedule : schedules) {
        options.execution = schedule;
        EXPECT_TRUE(same_result(segment(image.view(), options), expected));
      }
      const ImageView view = image.view();
      EXPECT_TRUE(same_result(predict(fit({&view, 1}, options), view), expected));
    }
  }
}

TEST(Segment, FloatNoiseOnARampGivesTheSameBytesAndNearlyTheOptimum) {
  for (const double offset : {0.0, 60000.0}) {
    std::mt19937 random(1);
    Image image =
        make_image(PixelType::float64, {.height = 512, .width = 512}, 1, [&](std::size_t i) {
          return offset + static_cast<double>(i % 512) / 100 +
                 static_cast<double>(random()) * 0x1p-32;
        });
    if (offset > 0) image.values<double>()[5] = 1e30;
    for (const std::string method : {"modes", "kmeans"}) {
      const Segmentation expected = segment(image.view(), {.k = 5, .method = method});
      on_each_target([&] {
        for (const int threads : {1, 2, 7}) {
          EXPECT_TRUE(same_result(
              segment(image.view(),
                      {.k = 5, .method = method, .execution = {threads, nullptr, 9000}}),
              expected));
        }
      });
    }
    Points all{.values = values_of(image), .weights = Values(image.shape().pixels(), 1)};
    std::ranges::sort(all.values);
    for (const int k : {5, 40}) {
      const std::vector<std::size_t> boundaries = optimal_partition(all, k);
      double optimum = 0;
      for (int j = 0; j < k; ++j) {
        const double mean = mean_of_run(all, boundaries[j], boundaries[j + 1]);
        for (std::size_t i = boundaries[j]; i < boundaries[j + 1]; ++i)
          optimum += std::pow(all.values[i] - mean, 2);
      }
      EXPECT_NEAR(segment(image.view(), {.k = k}).sse / optimum, 1, 1e-4);
    }
  }
}

TEST(Segment, RampsFallIntoEqualClasses) {
  const auto ramp = [](PixelType type, std::int64_t height) {
    return make_image(type, {.height = height, .width = 256}, 1, [](std::size_t i) { return i; });
  };
  EXPECT_EQ(segment(ramp(PixelType::uint8, 1).view(), {.k = 8}).counts, Counts(8, 32));
  EXPECT_EQ(segment(ramp(PixelType::uint16, 256).view(), {.k = 4}).counts, Counts(4, 16384));
  const Segmentation many = segment(ramp(PixelType::uint16, 8).view(), {.k = 512});
  EXPECT_EQ(many.counts, Counts(512, 4));
  EXPECT_EQ(many.labels.type(), PixelType::uint16);
}

TEST(Segment, SmallAwkwardInputsGetTheirOptimum) {
  const Segmentation uneven =
      segment(repeated(PixelType::uint8, {{6, 0}, {3, 1}, {1, 2}}).view(), {.k = 2});
  EXPECT_EQ(uneven.counts, (Counts{6, 4}));
  EXPECT_EQ(uneven.sse, 0.75);
  EXPECT_EQ(values_of(segment(row_image<float>({0, 0.001F, 1}).view(), {.k = 3}).labels),
            (Values{1, 2, 3}));
  EXPECT_EQ(segment(row_image<float>({60000, 60001, 60010, 60011}).view(), {.k = 2}).sse, 1);
  const Image wide = row_image<std::uint16_t>({300, 4000, 60000});
  EXPECT_EQ(segment(wide.view(), {.k = 3}).model.centers(), (Centers{{300}, {4000}, {60000}}));
  const Image neighbors =
      row_image<double>({std::nextafter(1.0, 2), std::nextafter(std::nextafter(1.0, 2), 2)});
  EXPECT_EQ(values_of(segment(neighbors.view(), {.k = 2}).labels), (Values{1, 2}));
}

TEST(Segment, LongIntegersKeepTheirLastDigits) {
  const auto expect_two_pairs = [](auto base) {
    const Segmentation result =
        segment(row_image<decltype(base)>({base, base + 1, base + 10, base + 11}).view(), {.k = 2});
    EXPECT_EQ(values_of(result.labels), (Values{1, 1, 2, 2}));
    EXPECT_EQ(result.sse, 1);
  };
  expect_two_pairs(std::int64_t{1} << 60);
  expect_two_pairs(INT64_MIN);
  expect_two_pairs(UINT64_MAX - 11);
}

TEST(Segment, AnyNonzeroByteIsTrue) {
  const std::uint8_t bytes[] = {0, 1, 255, 0};
  ImageView view = ImageView::dense(bytes, {.height = 2, .width = 2});
  view.type = PixelType::boolean;
  EXPECT_EQ(segment(view).model.centers(), (Centers{{0}, {1}}));
}

TEST(Segment, FewerValuesThanKGiveFewerClassesAndANotice) {
  for (const Method& method : methods()) {
    const Segmentation constant =
        segment(repeated(PixelType::uint8, {{9, 5}}).view(), options_for(method, 4));
    EXPECT_EQ(constant.counts, Counts{9}) << method.name;
    EXPECT_EQ(segment(row_image<float>({1, 2, 3}, 3).view(), options_for(method, 4)).counts,
              Counts{1})
        << method.name;
    if (method.start.k == KRule::found) continue;
    const Segmentation two =
        segment(repeated(PixelType::uint8, {{8, 0}, {8, 255}}).view(), options_for(method, 4));
    EXPECT_EQ(two.counts, (Counts{8, 8})) << method.name;
    EXPECT_EQ(two.model.notices,
              std::vector<std::string>{"2 classes instead of 4: there are only 2 distinct values"});
  }
}

TEST(Segment, LeftOutPixelsGetZeroAndAreCounted) {
  const Segmentation result = segment(row_image<float>({1, 2, NAN, 9, INFINITY}).view(), {.k = 2});
  EXPECT_EQ(values_of(result.labels), (Values{1, 1, 0, 2, 0}));
  EXPECT_EQ(result.excluded, 2);

  Image image = repeated(PixelType::int16, {{10, -9999}, {10, 10}, {10, 20}});
  image.nodata = -9999;
  EXPECT_EQ(segment(image.view(), {.k = 2}).model.centers(), (Centers{{10}, {20}}));

  std::ranges::fill(image.ensure_mask(), 0);
  for (const Method& method : methods()) {
    const Segmentation none =
        segment(image.view(), {.method = std::string(method.name), .stretch = true, .median = 3});
    EXPECT_EQ(values_of(none.labels), Values(30, 0));
    EXPECT_EQ(std::tuple(none.model.k(), none.excluded, none.model.notices.size()),
              std::tuple(0, 30, 1));
  }
  EXPECT_EQ(segment(Image(PixelType::uint8, {.height = 0, .width = 5}).view()).model.k(), 0);
}

TEST(Segment, NonFiniteValuesActAsAMask) {
  for (const PixelType type : {PixelType::float32, PixelType::float64}) {
    Image masked = with_holes(noise_image(type, {.height = 500, .width = 400}, 1, -1, 1), 9);
    std::ranges::fill(masked.ensure_mask().subspan(150000, 5000), 0);
    const Image holed =
        make_image(type, masked.shape(), 1, [&, values = values_of(masked)](std::size_t i) {
          return counts_in(masked, i) ? values[i] : i >= 150000 || i % 2 == 0 ? NAN : -INFINITY;
        });
    for (const SegmentOptions& options :
         {SegmentOptions{}, {.k = 4}, {.k = 70}, {.k = 3, .median = 3}}) {
      const Segmentation expected = segment(masked.view(), options);
      on_each_target([&] { EXPECT_TRUE(same_result(segment(holed.view(), options), expected)); });
    }
  }
}

TEST(Segment, CountsStayExactPastWhatAFloatHolds) {
  const std::uint8_t byte = 201;
  const float number = 201;
  for (ImageView view : {ImageView::dense(&byte, {}), ImageView::dense(&number, {})}) {
    view.shape = {.height = 4000, .width = 5000};
    view.strides = {};
    const Segmentation result = segment(view, {.k = 2});
    EXPECT_EQ(result.model.centers(), Centers{{201}});
    EXPECT_EQ(result.counts, Counts{20000000});
  }
}

TEST(Segment, SinglePixelsOfColorGetTheirClasses) {
  for (const PixelType type : {PixelType::uint8, PixelType::uint16, PixelType::float32}) {
    for (const std::int64_t side : {10, 500}) {
      const Image image = make_image(type, {.height = side, .width = side}, 3, [](std::size_t i) {
        return i == 30 || i == 61 || i == 92 ? 255 : 0;
      });
      const Segmentation result = segment(image.view(), {.k = 4});
      EXPECT_EQ(result.model.centers(),
                (Centers{{0, 0, 0}, {0, 0, 255}, {0, 255, 0}, {255, 0, 0}}));
      EXPECT_EQ(result.counts, (Counts{side * side - 3, 1, 1, 1}));
    }
  }
}

TEST(Segment, ASmallMaskedPartOfManyBandsIsSampledInFull) {
  Image image = bands(PixelType::float32, {.height = 600, .width = 600}, 5);
  std::ranges::fill(image.ensure_mask().subspan(6000), 0);
  ImageView part = image.view();
  part.shape.height = 10;
  EXPECT_EQ(segment(image.view(), {.k = 3}).model.classes, segment(part, {.k = 3}).model.classes);
}

TEST(Segment, FiltersReportCentersInTheImagesUnits) {
  const Image image = row_image<std::uint8_t>({0, 0, 200, 10, 90, 10, 250, 240, 20}, 3);
  for (const SegmentOptions& options :
       {SegmentOptions{.k = 3, .color_space = "lab"}, SegmentOptions{.k = 3, .stretch = true}}) {
    const Segmentation result = segment(image.view(), options);
    EXPECT_EQ(values_of(result.labels), (Values{2, 1, 3}));
    EXPECT_NEAR(result.model.centers()[0][1], 90, 0.01);
  }
  EXPECT_EQ(segment(image.view(), {.k = 3, .channels = {2}}).model.centers(),
            (Centers{{10}, {20}, {200}}));
  EXPECT_EQ(segment(image.view(), {.k = 3, .gray = true}).model.centers(),
            (Centers{{23}, {57}, {218}}));
}

TEST(Segment, StretchedLevelsGiveWhatStretchedPixelsGive) {
  for (const PixelType type : {PixelType::uint8, PixelType::int8, PixelType::int16}) {
    const double low = type == PixelType::uint8 ? 0 : -128;
    const Image levels = noise_image(type, {.height = 60, .width = 70}, 1, low, low + 256);
    const Values values = values_of(levels);
    const Image doubles =
        make_image(PixelType::float64, levels.shape(), 1, [&](std::size_t i) { return values[i]; });
    const Segmentation expected = segment(doubles.view(), {.k = 7, .stretch = true});
    for (const Segmentation& result : {segment(levels.view(), {.k = 7, .stretch = true}),
                                       predict(expected.model, levels.view())}) {
      EXPECT_EQ(result.model.classes, expected.model.classes);
      EXPECT_EQ(values_of(result.labels), values_of(expected.labels));
      EXPECT_NEAR(result.sse, expected.sse, 1e-9 * expected.sse);
    }
  }
}

TEST(Segment, AnOptionOfOneMethodDoesNotPassUnusedUnderTheDefault) {
  const Image image = row_image<std::uint8_t>({1, 2, 3});
  EXPECT_THROW(segment(image.view(), {.k = 2, .fuzziness = 3}), OptionError);
  EXPECT_THROW(segment(image.view(), {.alpha = 3}), OptionError);
}

TEST(Segment, ProgressRisesToOneAndAnExceptionStopsTheCall) {
  const Image image = bands(PixelType::uint16, {.height = 60, .width = 90}, 1);
  for (const Method& method : methods()) {
    Values seen;
    SegmentOptions options{.method = std::string(method.name),
                           .execution = {2, [&](double done) { seen.push_back(done); }, 500}};
    segment(image.view(), options);
    EXPECT_TRUE(std::ranges::is_sorted(seen) && seen.front() >= 0 && seen.back() == 1)
        << method.name;
    options.execution.progress = [](double) { throw std::range_error("stop"); };
    EXPECT_THROW(segment(image.view(), options), std::range_error);
  }
}

TEST(Fit, LabelsMeanTheSameAcrossAStudyInAnyOrderAndType) {
  const Image a = repeated(PixelType::uint8, {{5, 10}, {5, 100}, {5, 200}});
  for (const Image& b : {repeated(PixelType::uint8, {{1, 10}, {1, 200}}),
                         repeated(PixelType::float32, {{1, 10}, {1, 200}}),
                         row_image<std::uint16_t>({10, 10, 10, 200, 200, 200}, 3)}) {
    const Model model = fit(std::vector{a.view(), b.view()}, {.k = 3});
    EXPECT_EQ(model, fit(std::vector{b.view(), a.view()}, {.k = 3}));
    EXPECT_EQ(values_of(predict(model, b.view()).labels), (Values{1, 3}));
    EXPECT_EQ(predict(model, a.view()).counts, (Counts{5, 5, 5}));
  }
  EXPECT_THROW(fit(std::vector{a.view(), row_image<float>({1, 2}, 2).view()}), Error);
  EXPECT_THROW(fit({}), Error);
}

TEST(Fit, TwoHalvesGiveTheModelOfTheWhole) {
  for (const auto& [type, channels] :
       {std::pair(PixelType::uint8, 3), {PixelType::uint16, 4}, {PixelType::float64, 1}}) {
    const Image image = noise_image(type, {.height = 300, .width = 300}, channels, 0, 250);
    const std::vector halves{crop(image.view(), {.y = 100, .height = 200, .width = 300}),
                             crop(image.view(), {.height = 100, .width = 300})};
    EXPECT_EQ(fit(halves, {.k = 5}), segment(image.view(), {.k = 5}).model);
  }
}

TEST(Fit, AStudyOfManyLikeImagesKeepsItsSmallClass) {
  for (const bool copies : {false, true}) {
    std::mt19937 random(1);
    std::vector<Image> frames;
    std::vector<ImageView> views;
    for (int i = 0; i < 1500; ++i) {
      if (i == 0 || !copies) {
        frames.push_back(
            make_image(PixelType::uint8, {.height = 48, .width = 48}, 1, [&](std::size_t at) {
              const int level = at / 48 < 8 && at % 48 < 8 ? 200 : at % 48 < 24 ? 40 : 120;
              return level + random() % 9 + random() % 9;
            }));
      }
      views.push_back(frames.back().view());
    }
    const Model model = fit(views);
    EXPECT_EQ(model.k(), 3);
    std::ranges::shuffle(views, random);
    EXPECT_EQ(fit(views, {.execution = {.threads = 3}}), model);
  }
}

TEST(Segment, ThreeEqualChannelsGetTheLabelsOfGray) {
  const Image gray = bands(PixelType::uint8, {.height = 60, .width = 90}, 1);
  const Image color = make_image(gray.type(), gray.shape(), 3,
                                 [&](std::size_t i) { return gray.values<std::uint8_t>()[i / 3]; });
  for (const Method& method : methods()) {
    for (const int k : {2, 7}) {
      const Segmentation result = segment(color.view(), options_for(method, k));
      EXPECT_EQ(values_of(result.labels),
                values_of(segment(gray.view(), options_for(method, k)).labels))
          << method.name;
      EXPECT_EQ(result.model.centers()[0].size(), method.start.gray_only ? 1 : 3);
    }
  }
  EXPECT_EQ(segment(gray.view(), {.k = 3, .channels = {1}}).counts, Counts(3, 1800));
}

TEST(Memberships, AreExactOnCentersAndZeroWhereLeftOut) {
  for (const PixelType type : {PixelType::uint8, PixelType::int16, PixelType::float32}) {
    Image image = repeated(type, {{2, 0}, {2, 255}, {1, 7}});
    image.nodata = 7;
    EXPECT_EQ(
        values_of(
            segment(image.view(), {.k = 2, .method = "fcm", .memberships = true}).memberships),
        (Values{1, 0, 1, 0, 0, 1, 0, 1, 0, 0}));
  }
  const Image image = row_image<double>({0, 0.1, 0.9, 1});
  EXPECT_EQ(values_of(segment(image.view(),
                              {.k = 2, .method = "fcm", .fuzziness = 1.0001, .memberships = true})
                          .memberships),
            (Values{1, 0, 1, 0, 0, 1, 0, 1}));
  EXPECT_THROW(segment(image.view(), {.k = 2, .method = "fcm", .fuzziness = 0.8}), OptionError);
}

}  // namespace
}  // namespace isopleth
