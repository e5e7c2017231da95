#include <algorithm>
#include <atomic>

#include "filter/pyramid.hpp"
#include "image/driver.hpp"

namespace isopleth {
namespace {

// The samples of a plane of `box` that lie on the pixels of `part`, to their place in `whole`.
void copy_samples(const PyramidLevel& plane, const Box& box, const Box& part,
                  const PyramidLevel& whole) {
  const std::int64_t step = std::int64_t{1} << plane.level;
  const std::int64_t x = divide_up(part.x, step);
  const std::int64_t count = divide_up(part.x + part.width, step) - x;
  for (std::int64_t y = divide_up(part.y, step); y * step < part.y + part.height; ++y)
    std::copy_n(plane.row(y - box.y / step) + x - box.x / step, count, whole.row(y) + x);
}

}  // namespace

void KeptFeatures::fill(const TileSource& image, const Bands& bands, const Execution& execution) {
  if (bands == bands_) return;
  bands_.reset();
  memory_.reset();
  shape_ = image.layout().shape;
  planes_.clear();
  slice_size_ = 0;
  std::vector<int> levels = feature_levels(bands);
  // The gray.
  levels.push_back(0);
  for (const int level : levels) {
    const std::int64_t step = std::int64_t{1} << level;
    planes_.push_back({{}, divide_up(shape_.height, step), divide_up(shape_.width, step), level});
    slice_size_ += planes_.back().size() * sizeof(float);
  }
  slice_size_ += divide_up(planes_.back().size(), sizeof(float)) * sizeof(float);
  const std::size_t slices = shape_.frames * shape_.depth;
  if (slice_size_ > limit_ / slices) return;
  memory_ = allocate_buffer(slice_size_ * slices);

  std::atomic<bool> leaves_out = false;
  const auto keep = [&](const Box& part, std::size_t /*first*/, Scratch& scratch) {
    const PyramidFeatures own = local_features(image, bands, part, scratch);
    const auto [whole, valid] = slice_of(part);
    for (std::size_t f = 0; f < own.planes.size(); ++f)
      copy_samples(own.planes[f], own.box, part, whole.planes[f]);
    copy_samples(own.gray, own.box, part, whole.gray);
    if (own.valid != nullptr) leaves_out = true;
    for (std::int64_t y = part.y; y < part.y + part.height; ++y) {
      std::uint8_t* row = valid + whole.box.index(part.z, y, part.x);
      if (own.valid == nullptr) {
        std::fill_n(row, part.width, 1);
      } else {
        std::copy_n(own.valid + own.box.index(part.z, y, part.x), part.width, row);
      }
    }
  };
  Layout layout = in_feature_tiles(image.layout());
  // So that the pass sees how much work a pixel is.
  layout.type = PixelType::float32;
  TilePass(layout, execution).run([&](const Box& box, Scratch& scratch, int /*worker*/) {
    for_each_slice(box, scratch, keep);
  });
  leaves_out_ = leaves_out;
  bands_ = bands;
}

PyramidFeatures KeptFeatures::around(const TileSource& image, const Bands& bands, const Box& box,
                                     Scratch& scratch) const {
  if (bands != bands_) return local_features(image, bands, box, scratch);
  auto [features, valid] = slice_of(box);
  if (leaves_out_) features.valid = valid;
  return features;
}

std::pair<PyramidFeatures, std::uint8_t*> KeptFeatures::slice_of(const Box& box) const {
  PyramidFeatures features{{box.frame, box.z, 0, 0, 1, shape_.height, shape_.width}, planes_};
  auto* next =
      reinterpret_cast<float*>(memory_.get() + (box.frame * shape_.depth + box.z) * slice_size_);
  for (PyramidLevel& plane : features.planes) {
    plane.values = next;
    next += plane.size();
  }
  features.gray = features.planes.back();
  features.planes.pop_back();
  return {std::move(features), reinterpret_cast<std::uint8_t*>(next)};
}

}  // namespace isopleth
