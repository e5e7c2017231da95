#include "objects/signal.hpp"

#include <limits>
#include <numeric>

#include "estimate/lattice.hpp"
#include "estimate/statistics.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "objects/parameters.hpp"

namespace isopleth::detection {
namespace {

bool are_alike(std::span<const float> a, std::span<const float> b) {
  const auto count = static_cast<double>(a.size());
  const auto covariance = [count](std::span<const float> x, std::span<const float> y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0) -
           std::accumulate(x.begin(), x.end(), 0.0) * std::accumulate(y.begin(), y.end(), 0.0) /
               count;
  };
  return covariance(a, b) * covariance(a, b) >
         parameters.alike_correlation * covariance(a, a) * covariance(b, b);
}

// Where along (z, y, x) the values that differ from the ground lie, from the middle. The sums are
// exact, so a flip changes their sign and nothing else.
std::array<std::int64_t, 3> moments_of_detail(const LatticeSample& sample, const Shape& shape,
                                              const std::vector<float>& values) {
  const float ground = median(values);
  const Position lengths{shape.depth, shape.height, shape.width};
  std::array<std::int64_t, 3> moments{};
  for (std::size_t node = 0; node < sample.size(); ++node) {
    const auto weight = std::lround(4096 * std::min(std::abs(values[node] - ground), 4.0F));
    for (int axis = 0; axis < 3; ++axis)
      moments[axis] += weight * (2 * sample.nodes[node][axis] + 1 - lengths[axis]);
  }
  return moments;
}

Grid<float> transposed_slices(const Grid<float>& grid) {
  constexpr std::int64_t block = 16;
  Grid<float> result({.depth = grid.depth(), .height = grid.width(), .width = grid.height()});
  for (std::int64_t z = 0; z < grid.depth(); ++z) {
    const float* from = &grid.at(z, 0, 0);
    float* to = &result.at(z, 0, 0);
    const auto [height, width] = std::pair(grid.height(), grid.width());
    for (std::int64_t top = 0; top < height; top += block) {
      for (std::int64_t x = 0; x < width; ++x) {
        for (std::int64_t y = top; y < std::min(top + block, height); ++y)
          to[x * height + y] = from[y * width + x];
      }
    }
  }
  return result;
}

}  // namespace

SignalReader::SignalReader(const SourcePtr& frame, const PerAxis& spacing,
                           const Execution& execution)
    : floats_(frame, {.overshoot = 1e6F}, execution),
      image_shape_(frame->layout().shape),
      shape_(image_shape_) {
  const int channels = frame->layout().channels;
  const LatticeSample sample =
      sample_lattice(floats_.source(), {.shape = shape_}, {0, 4096, {{}}}, execution);
  std::vector<std::vector<float>> planes(channels, std::vector<float>(sample.size()));
  std::vector<const float*> rows;
  std::vector<float> ground;
  black_ = static_cast<float>(std::clamp(floats_.zero(0), parameters.lowest_black, 0.0));
  for (int c = 0; c < channels; ++c) {
    for (std::size_t node = 0; node < sample.size(); ++node)
      planes[c][node] = floats_.value_of(c, sample.at(node)[c]);
    rows.push_back(planes[c].data());
    ground.push_back(median(planes[c]));
  }
  const auto sampled = [&](Signal signal) {
    std::vector<float> values(sample.size());
    compute(signal, rows, values.size(), values.data());
    return values;
  };

  const float light =
      std::accumulate(ground.begin(), ground.end(), 0.0F) / static_cast<float>(channels);
  const float flare = parameters.stain_flare * (1 - black_);
  for (const float value : ground)
    ground_hue_.push_back((value - black_ + flare) / std::max(light - black_ + flare, flare));
  const bool lit = channels == 3 && light > parameters.light_ground;
  signals_ = {{lit ? Signal::Kind::stain : Signal::Kind::brightness}};
  const std::vector<float> first = sampled(signals_[0]);
  const auto offer = [&](Signal signal) {
    if (!are_alike(first, sampled(signal))) signals_.push_back(signal);
  };
  if (lit || channels > parameters.most_single_channels) {
    offer({Signal::Kind::hue});
  } else if (channels > 1) {
    for (int c = 0; c < channels; ++c) offer({Signal::Kind::channel, c});
  }
  if (!is_float(frame->layout().type))
    rounding_ = static_cast<float>(1 / floats_.unit(0) / (lit ? 1 - black_ : 1));

  const std::array<std::int64_t, 3> moments = moments_of_detail(sample, shape_, first);
  std::ranges::transform(moments, flipped_.begin(), [](std::int64_t moment) { return moment < 0; });
  transposed_ = std::pair(shape_.height, std::abs(moments[1])) >
                std::pair(shape_.width, std::abs(moments[2]));
  const double pixel = std::min(spacing[1], spacing[2]);
  // Beyond this, one pixel spans any object anyway, and floats could overflow.
  constexpr double most_elongation = 1000;
  const auto step = [&](int axis) {
    return static_cast<float>(
        std::clamp(spacing[axis] / pixel, 1 / most_elongation, most_elongation));
  };
  step_ = {shape_.depth > 1 ? step(0) : 1, step(1), step(2)};
  if (!transposed_) return;
  std::swap(shape_.height, shape_.width);
  std::swap(step_.y, step_.x);
}

void SignalReader::compute(Signal signal, std::span<const float* const> channels, std::size_t count,
                           float* out) const {
  if (signal.kind == Signal::Kind::channel || channels.size() == 1) {
    std::copy_n(channels[signal.channel], count, out);
    return;
  }
  // Stray light, which keeps the noise of dark pixels from growing in a logarithm or a ratio.
  const float flare = parameters.stain_flare * (1 - black_);
  const float lift = flare - black_;
  if (signal.kind == Signal::Kind::stain) {
    for (std::size_t i = 0; i < count; ++i) {
      const float light =
          parameters.stain_red * channels[0][i] + (1 - parameters.stain_red) * channels[1][i];
      out[i] = rough_log(std::max(light + lift, flare));
    }
    return;
  }
  std::fill_n(out, count, 0);
  const float share = 1 / static_cast<float>(channels.size());
  for (const float* channel : channels) {
    for (std::size_t i = 0; i < count; ++i) out[i] += share * channel[i];
  }
  if (signal.kind == Signal::Kind::brightness) return;
  std::vector<float> squares(count);
  for (std::size_t c = 0; c < channels.size(); ++c) {
    for (std::size_t i = 0; i < count; ++i) {
      const float off = (channels[c][i] + lift) / std::max(out[i] + lift, flare) - ground_hue_[c];
      squares[i] += share * off * off;
    }
  }
  std::ranges::transform(squares, out, [](float square) { return std::sqrt(square); });
}

// `planes` lie as the image does, and `cells` is their place in `out`, which is flipped.
void SignalReader::reduce(const Planes& planes, Signal signal, const Shape& zoom, const Box& cells,
                          Grid<float>& out) const {
  const Shape& shape = planes.channels[0].shape();
  std::vector<const float*> rows(planes.channels.size());
  std::vector<float> values(shape.width);
  const auto read_row = [&](std::int64_t z, std::int64_t y, float* to) {
    const std::int64_t row = (flipped_[0] ? shape.depth - 1 - z : z) * shape.height +
                             (flipped_[1] ? shape.height - 1 - y : y);
    for (std::size_t c = 0; c < rows.size(); ++c) rows[c] = planes.channels[c].row(row);
    compute(signal, rows, values.size(), to);
    for (std::int64_t x = 0; x < shape.width && !planes.valid.empty(); ++x)
      to[x] = planes.valid.row(row)[x] != 0 ? to[x] : left_out;
    if (flipped_[2]) std::reverse(to, to + shape.width);
  };
  std::vector<float> sums(cells.width * zoom.width);
  std::vector<float> counts(sums.size());
  for (std::int64_t row = 0; row < cells.depth * cells.height; ++row) {
    const auto [z, y] = std::div(row, cells.height);
    float* to = &out.at(cells.z + z, cells.y + y, cells.x);
    if (zoom.pixels() == 1) {
      read_row(z, y, to);
      continue;
    }
    std::ranges::fill(sums, 0);
    std::ranges::fill(counts, 0);
    for (std::int64_t i = 0; i < zoom.depth * zoom.height; ++i) {
      const std::int64_t from_z = z * zoom.depth + i / zoom.height;
      const std::int64_t from_y = y * zoom.height + i % zoom.height;
      if (from_z >= shape.depth || from_y >= shape.height) continue;
      read_row(from_z, from_y, values.data());
      for (std::size_t x = 0; x < values.size(); ++x) {
        sums[x] += std::isnan(values[x]) ? 0 : values[x];
        counts[x] += std::isnan(values[x]) ? 0 : 1;
      }
    }
    for (std::int64_t x = 0; x < cells.width; ++x) {
      float sum = 0;
      float count = 0;
      for (std::int64_t i = x * zoom.width; i < (x + 1) * zoom.width; ++i) {
        sum += sums[i];
        count += counts[i];
      }
      to[x] = 4 * count >= static_cast<float>(zoom.pixels()) ? sum / count : left_out;
    }
  }
}

std::vector<Grid<float>> SignalReader::read(const Box& box, const Shape& zoom,
                                            std::span<const Signal> signals,
                                            const Execution& execution) const {
  const auto turn = [&](Box part) {
    if (transposed_) part = {0, part.z, part.x, part.y, part.depth, part.width, part.height};
    return part;
  };
  // Up to the last step, the axes are the image's.
  const Box whole = turn(box);
  const Shape cell = turn({0, 0, 0, 0, zoom.depth, zoom.height, zoom.width}).shape();
  const Shape cells{1, divide_up(whole.depth, cell.depth), divide_up(whole.height, cell.height),
                    divide_up(whole.width, cell.width)};
  std::vector<Grid<float>> grids;
  for (std::size_t i = 0; i < signals.size(); ++i) grids.emplace_back(cells);
  const std::int64_t side = ground_hue_.size() > 8 ? 64 : 256;
  const Shape chunk{1, 1, divide_up(side, cell.height), divide_up(2 * side, cell.width)};
  const Shape chunks{1, cells.depth, divide_up(cells.height, chunk.height),
                     divide_up(cells.width, chunk.width)};
  const int workers =
      worker_count(execution.threads, static_cast<std::int64_t>(box.pixels() >> 17));
  run_tasks(chunks.pixels(), workers, [&](std::int64_t index, int worker) {
    Box own{0, index / (chunks.height * chunks.width),
            index / chunks.width % chunks.height * chunk.height,
            index % chunks.width * chunk.width};
    own.height = std::min(chunk.height, cells.height - own.y);
    own.width = std::min(chunk.width, cells.width - own.x);
    Box part{0, own.z * cell.depth, own.y * cell.height, own.x * cell.width};
    part = {0,
            whole.z + part.z,
            whole.y + part.y,
            whole.x + part.x,
            std::min(cell.depth, whole.depth - part.z),
            std::min(own.height * cell.height, whole.height - part.y),
            std::min(own.width * cell.width, whole.width - part.x)};
    const Planes planes = floats_.read(in_image(turn(part)), {1});
    if (!planes.valid.empty()) leaves_out_ = true;
    for (std::size_t i = 0; i < signals.size(); ++i)
      reduce(planes, signals[i], cell, own, grids[i]);
    if (worker == 0) check_canceled(execution);
  });
  if (transposed_) std::ranges::transform(grids, grids.begin(), transposed_slices);
  return grids;
}

Box SignalReader::in_image(const Box& box) const {
  Box own = transposed_ ? Box{0, box.z, box.x, box.y, box.depth, box.width, box.height} : box;
  if (flipped_[0]) own.z = image_shape_.depth - own.z - own.depth;
  if (flipped_[1]) own.y = image_shape_.height - own.y - own.height;
  if (flipped_[2]) own.x = image_shape_.width - own.x - own.width;
  return own;
}

Patch SignalReader::in_image(const Patch& patch, const Box& box, std::int64_t height) const {
  std::vector<Box> lines;
  lines.reserve(patch.size());
  for (const RowRun& run : patch) {
    const auto [z, y] = std::div(std::int64_t{run.row}, height);
    const std::int64_t width = std::min<std::int64_t>(run.end, box.width) - run.begin;
    if (z < box.depth && y < box.height && width > 0)
      lines.push_back(in_image({0, box.z + z, box.y + y, box.x + run.begin, 1, 1, width}));
  }
  // The first and the last row of each line: for an image that is not transposed, all of them.
  Patch ends;
  for (const Box& line : lines) {
    const auto row = static_cast<std::uint32_t>(line.z * image_shape_.height + line.y);
    const auto begin = static_cast<std::int32_t>(line.x);
    ends.push_back({row, begin, static_cast<std::int32_t>(begin + line.width)});
    if (line.height > 1)
      ends.push_back({static_cast<std::uint32_t>(row + line.height - 1), begin, begin + 1});
  }
  std::ranges::sort(ends, {}, [](const RowRun& run) { return std::pair(run.row, run.begin); });
  if (!transposed_ || ends.empty()) return ends;
  PatchMask own(ends, image_shape_, 1);
  for (const Box& line : lines) {
    std::uint8_t* top = &own.mask[own.box.index(line.z, line.y, line.x)];
    for (std::int64_t y = 0; y < line.height; ++y) top[y * own.box.width] = 1;
  }
  return own.patch();
}

Patch SignalReader::pixels_that_count(Patch patch) const {
  if (patch.empty() || !leaves_out_) return patch;
  Scratch scratch;
  const Tile tile = floats_.source().read(box_around(patch, image_shape_.height), scratch);
  if (tile.valid == nullptr) return patch;
  const Box& box = tile.box;
  PatchMask own(patch, image_shape_, 1);
  for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
    for (std::int64_t y = box.y; y < box.y + box.height; ++y)
      clear_left_out(tile.valid + box.index(z, y, box.x), box.width,
                     &own.mask[own.box.index(z, y, box.x)], 1);
  }
  return own.patch();
}

}  // namespace isopleth::detection
