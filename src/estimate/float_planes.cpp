#include "estimate/float_planes.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "estimate/lattice.hpp"
#include "estimate/statistics.hpp"
#include "filter/pointwise.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"

namespace isopleth {
namespace {

using Ranges = std::vector<ValueRange>;

constexpr ValueRange no_values{HUGE_VAL, -HUGE_VAL};

bool is_flat(const ValueRange& range) {
  return !(range.highest > range.lowest);
}

void widen(Ranges& ranges, const Ranges& others) {
  for (std::size_t c = 0; c < others.size(); ++c) {
    ValueRange& range = ranges[c % ranges.size()];
    range = {std::min(range.lowest, others[c].lowest), std::max(range.highest, others[c].highest)};
  }
}

// `count` is the number of channels, or 1 for all together.
Ranges whole_ranges(const TileSource& image, std::size_t count, const Execution& execution) {
  const auto scan = [&](Ranges& ranges, const Box& box, Scratch& scratch) {
    const Tile row = valid_pixels(image.read(box, scratch), scratch);
    if (row.box.pixels() > 0) widen(ranges, channel_ranges(row));
  };
  Ranges all(count, no_values);
  for (const Ranges& part : TilePass(image.layout(), execution).scan([&] { return all; }, scan))
    widen(all, part);
  return all;
}

Ranges usual_ranges(const TileSource& image, std::size_t count, const Execution& execution) {
  constexpr std::int64_t nodes = 1 << 14;
  constexpr std::int64_t least_nodes_of_frame = 64;
  constexpr double tail_share = 0.001;
  const Shape& shape = image.layout().shape;
  std::vector<std::vector<double>> values(count);
  for (std::int64_t frame = 0; frame < shape.frames; ++frame) {
    const Lattice lattice{frame, std::max(least_nodes_of_frame, nodes / shape.frames), {{}}};
    const LatticeSample sample = sample_lattice(image, {.shape = shape}, lattice, execution);
    for (std::size_t i = 0; i < sample.values.size(); ++i)
      values[i % count].push_back(sample.values[i]);
  }
  Ranges ranges;
  for (std::vector<double>& own : values) {
    const double low = quantile(own, tail_share);
    // Negated, so that both ends round alike.
    std::ranges::transform(own, own.begin(), std::negate());
    ranges.push_back({low, -quantile(std::move(own), tail_share)});
  }
  // The sample may have missed a small object on a plain background, or a small mask.
  if (std::ranges::none_of(ranges, is_flat)) return ranges;
  const Ranges whole = whole_ranges(image, count, execution);
  for (std::size_t c = 0; c < count; ++c) {
    if (is_flat(ranges[c]) && whole[c].lowest <= whole[c].highest) ranges[c] = whole[c];
  }
  return ranges;
}

}  // namespace

FloatPlanes::FloatPlanes(SourcePtr image, const FloatScaling& scaling, const Execution& execution)
    : source_(std::move(image)),
      origins_(source_->layout().channels),
      gains_(origins_.size()),
      overshoot_(scaling.overshoot) {
  const PixelType type = source_->layout().type;
  if (scaling.keep_zero && is_small_integer(type)) return;
  const std::size_t count = scaling.shared ? 1 : origins_.size();
  Ranges ranges = usual_ranges(*source_, count, execution);
  const bool rounded =
      !is_float(type) && (ranges[0].lowest >= 0x1p52 || ranges[0].highest <= -0x1p52);
  if (rounded && !scaling.keep_zero) {
    offset_ = ranges[0].lowest;
    source_ = subtract_offset(source_, offset_);
    ranges = usual_ranges(*source_, count, execution);
  }
  for (std::size_t c = 0; c < origins_.size(); ++c) {
    const auto [low, high] = ranges[c % count];
    origins_[c] = scaling.keep_zero ? 0 : low;
    const double width = scaling.keep_zero ? std::max(-low, high) : std::min(high - low, DBL_MAX);
    if (!std::isnormal(width)) continue;
    gains_[c].power = std::ldexp(1, -std::ilogb(width));
    if (!scaling.keep_zero) gains_[c].rest = static_cast<float>(1 / (width * gains_[c].power));
  }
}

void FloatPlanes::convert(const Tile& tile, std::size_t first, std::size_t count, float* planes,
                          std::size_t plane_size) const {
  const std::size_t channels = origins_.size();
  const bool narrow = is_small_integer(tile.type);
  if (narrow) as_float_planes(tile, first, count, origins_.data(), planes, plane_size);
  double buffer[max_channels];
  for (std::size_t done = 0; !narrow && done < count; done += max_channels / channels) {
    const std::size_t size = std::min(max_channels / channels, count - done);
    const double* values = as_doubles(tile, (first + done) * channels, size * channels, buffer);
    for (std::size_t c = 0; c < channels; ++c) {
      const double origin = origins_[c];
      const double power = gains_[c].power;
      float* out = planes + c * plane_size + done;
      for (std::size_t i = 0; i < size; ++i)
        out[i] = static_cast<float>((values[i * channels + c] - origin) * power);
    }
  }
  const float lowest = -overshoot_;
  const float highest = 1 + overshoot_;
  for (std::size_t c = 0; c < channels; ++c) {
    const float gain = gains_[c].rest * (narrow ? static_cast<float>(gains_[c].power) : 1);
    if (narrow && gain == 1 && highest > UINT16_MAX) continue;
    for (float& value : std::span(planes + c * plane_size, count))
      value = std::min(highest, std::max(lowest, value * gain));
  }
}

float FloatPlanes::value_of(int channel, double value) const {
  const double scaled = (value - origins_[channel]) / unit(channel);
  return static_cast<float>(std::clamp<double>(scaled, -overshoot_, 1 + overshoot_));
}

Planes FloatPlanes::read(const Box& box, const Execution& execution) const {
  return read_planes(*source_, box, std::bind_front(&FloatPlanes::convert, this), execution);
}

Planes FloatPlanes::read_frame(std::int64_t frame, const Execution& execution) const {
  return read(frame_box(source_->layout().shape, frame), execution);
}

}  // namespace isopleth
