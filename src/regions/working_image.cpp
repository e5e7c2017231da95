#include "regions/working_image.hpp"

#include <cmath>

#include "grid/separable.hpp"
#include "image/driver.hpp"
#include "regions/parameters.hpp"

namespace isopleth::merging {
namespace {

constexpr std::int64_t working_strip_pixels = 1 << 15;
// Scaling rounds a share of 1.
constexpr float whole_share = 0.99999F;

Shape working_shape(const Shape& shape, double pixels, double most_zoom) {
  const double zoom = std::min(most_zoom, std::sqrt(pixels / static_cast<double>(shape.pixels())));
  const Shape scaled = scaled_shape(shape, zoom);
  const std::int64_t longest = std::max<std::int64_t>(1, std::lround(pixels));
  return {.height = std::min(scaled.height, longest), .width = std::min(scaled.width, longest)};
}

// Scales the pixels of `box` to fill `rows` rows of the targets, from row `top` on. The last target
// gets the share of pixels that count.
void scale_strip(const WorkingImage& image, const Box& box, std::int64_t top, std::int64_t rows,
                 std::vector<Grid<float>>& targets) {
  const Shape from = box.shape();
  const Shape to{.height = rows, .width = targets[0].width()};
  auto [strips, valid] = image.original.read(box, {.threads = 1});
  if (!valid.empty()) std::ranges::copy(valid, strips.emplace_back(from).begin());
  for (std::size_t c = 0; c < strips.size(); ++c) {
    if (to != from) strips[c] = resample(strips[c], to, {.threads = 1});
    std::ranges::copy(strips[c], targets[c].row(top));
  }
}

void continue_over_left_out(Planes& planes, const Grid<float>& shares, const Execution& execution) {
  planes.valid = Mask(shares.shape());
  std::ranges::transform(shares, planes.valid.begin(), [](float share) { return share > 0; });
  for (Grid<float>& plane : planes.channels) {
    std::ranges::transform(plane, shares, plane.begin(),
                           [](float sum, float share) { return share > 0 ? sum / share : 0; });
    const Grid<float> around =
        gaussian_blur_within(plane, planes.valid,
                             {parameters.left_out_fill_sigma, parameters.left_out_fill_sigma,
                              parameters.left_out_fill_sigma},
                             execution);
    for (std::size_t i = 0; i < plane.size(); ++i) {
      if (planes.valid[i] == 0) plane[i] = around[i];
    }
  }
}

}  // namespace

WorkingImage::WorkingImage(const ImageView& image, double pixels, double most_zoom,
                           const Execution& execution)
    : WorkingImage(image, working_shape(image.shape, pixels, most_zoom), execution) {}

WorkingImage::WorkingImage(const ImageView& image, const Shape& working, const Execution& execution)
    // Three channels are colors. Outliers stay visible, but cannot outweigh the rest of the image.
    : original(std::make_shared<ViewSource>(image), {.shared = image.channels == 3, .overshoot = 1},
               execution) {
  const Shape& full = image.shape;
  const Shape slices{1, full.depth, working.height, working.width};
  for (int c = 0; c < image.channels; ++c) planes.channels.emplace_back(slices);
  planes.channels.emplace_back(slices, 1.0F);

  // In strips, so that a large image is never held as floats.
  const std::int64_t strips =
      working.height > full.height || full.depth > 1
          ? 1
          : std::clamp<std::int64_t>(full.pixels() / working_strip_pixels, 1, working.height);
  const auto full_row = [&](std::int64_t row) {
    return (row * full.height + working.height / 2) / working.height;
  };
  const std::int64_t tasks = strips * full.depth;
  run_tasks(tasks, worker_count(execution.threads, tasks), [&](std::int64_t task, int) {
    const auto [z, strip] = std::pair(task / strips, task % strips);
    const std::int64_t top = strip * working.height / strips;
    const std::int64_t bottom = (strip + 1) * working.height / strips;
    const Box box{.z = z,
                  .y = full_row(top),
                  .height = full_row(bottom) - full_row(top),
                  .width = full.width};
    scale_strip(*this, box, z * working.height + top, bottom - top, planes.channels);
  });
  for (Grid<float>& plane : planes.channels) {
    if (slices != working) plane = resample(plane, working, execution);
  }

  const Grid<float> shares = std::move(planes.channels.back());
  planes.channels.pop_back();
  if (std::ranges::any_of(shares, [](float share) { return share < whole_share; }))
    continue_over_left_out(planes, shares, execution);
}

}  // namespace isopleth::merging
