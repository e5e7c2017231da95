#include "isopleth/canvas.hpp"

#include <gtest/gtest.h>

#include <thread>

#include "isopleth/error.hpp"
#include "support/images.hpp"

namespace isopleth {
namespace {

using namespace test;

constexpr Shape canvas_shape{.height = 70, .width = 150};

// Two rows with the numbers from 1 in turn. On noise, most pixels then lie near a boundary.
Image strokes_in_turn(std::size_t classes) {
  return make_image(PixelType::uint8, canvas_shape, 1, [&](std::size_t i) {
    return i / canvas_shape.width % 40 == 9 ? 1 + i / 10 % classes : 0;
  });
}

TEST(Canvas, GivesWhatSegmentGivesWithAnyMemoryAndSchedule) {
  const Image image = with_holes(noise_image(PixelType::uint16, canvas_shape, 3, 0, 4000));
  for (const std::size_t memory : {std::size_t{0}, Canvas::default_memory}) {
    Canvas canvas(image.view(), {}, memory);
    std::size_t classes = 2;
    for (const Execution& schedule : schedules) {
      const Image strokes = strokes_in_turn(classes++);
      EXPECT_EQ(values_of(canvas.segment(strokes.view(), schedule).labels),
                values_of(segment(image.view(), {.strokes = {strokes.view()}}).labels));
    }
  }
}

TEST(Canvas, OutlivesAnErrorAndServesTwoThreads) {
  const Image image = noise_image(PixelType::uint8, canvas_shape, 1, 0, 255);
  EXPECT_THROW(Canvas(image.view(), {.k = 3}), OptionError);
  Canvas canvas(image.view());
  EXPECT_THROW(canvas.segment(strokes_in_turn(1).view()), Error);
  const auto check = [&](std::size_t classes) {
    const Image strokes = strokes_in_turn(classes);
    EXPECT_EQ(values_of(canvas.segment(strokes.view()).labels),
              values_of(segment(image.view(), {.strokes = {strokes.view()}}).labels));
  };
  std::thread other(check, 2);
  check(3);
  other.join();
}

}  // namespace
}  // namespace isopleth
