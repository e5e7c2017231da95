#include "estimate/lattice.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "estimate/statistics.hpp"
#include "image/pixel_type.hpp"

namespace isopleth {
namespace {

using AxisNodes = std::vector<std::int64_t>;

// Uneven steps, so that no pattern in the image falls between them. The middle of an odd length
// has no direction toward itself, so only a short axis, which cannot spare it, has a node there.
AxisNodes nodes_along(std::int64_t length, double step) {
  constexpr std::int64_t short_axis = 16;
  constexpr double golden_ratio = 0.6180339887498949;
  const std::int64_t half = length / 2;
  const std::int64_t count = std::min(half, std::max<std::int64_t>(1, half / step));
  AxisNodes nodes;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t first = i * half / count;
    const std::int64_t room = (i + 1) * half / count - first;
    nodes.push_back(first + static_cast<std::int64_t>(std::fmod((i + 1) * golden_ratio, 1) * room));
  }
  if (length % 2 == 1 && length < short_axis) nodes.push_back(half);
  for (std::int64_t i = count - 1; i >= 0; --i) nodes.push_back(length - 1 - nodes[i]);
  return nodes;
}

std::array<AxisNodes, 3> lattice_nodes(const Shape& shape, std::int64_t most) {
  const auto count = [&](double step) {
    double product = 1;
    for (const std::int64_t length : {shape.depth, shape.height, shape.width})
      product *= std::max<double>(std::min<std::int64_t>(length, 2), length / step);
    return product;
  };
  double step = 1;
  while (count(step) > static_cast<double>(most)) step *= 1.02;
  return {nodes_along(shape.depth, step), nodes_along(shape.height, step),
          nodes_along(shape.width, step)};
}

template <class T>
void add_node(const Tile& tile, const Shape& image, const Lattice& lattice, const Position& node,
              LatticeSample& sample) {
  // Sums and differences of a few such values are finite.
  constexpr double largest = DBL_MAX / 4;
  const Position lengths{image.depth, image.height, image.width};
  const auto pixel_at = [&](const Position& offset) -> const T* {
    Position at{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      at[axis] = node[axis] + (2 * node[axis] < lengths[axis] ? offset[axis] : -offset[axis]);
      if (at[axis] < 0 || at[axis] >= lengths[axis]) return nullptr;
    }
    const std::size_t index = tile.box.index(at[0], at[1], at[2]);
    if (tile.valid != nullptr && tile.valid[index] == 0) return nullptr;
    const T* pixel = tile.values<T>() + index * sample.channels;
    const bool pads = std::ranges::equal(lattice.padding, std::span(pixel, sample.channels));
    return pads ? nullptr : pixel;
  };
  if (pixel_at({}) == nullptr) return;
  sample.nodes.push_back(node);
  for (const Position& offset : lattice.offsets) {
    const T* pixel = pixel_at(offset);
    for (std::size_t c = 0; c < sample.channels; ++c)
      sample.values.push_back(pixel ? std::clamp<double>(pixel[c], -largest, largest) : NAN);
  }
}

}  // namespace

LatticeSample sample_lattice(const TileSource& image, const Region& region, const Lattice& lattice,
                             const Execution& execution) {
  const Layout& layout = image.layout();
  const auto begin = [&] {
    return LatticeSample{static_cast<std::size_t>(layout.channels), lattice.offsets.size()};
  };
  const std::int64_t frame = lattice.frame - region.first.frames;
  if (frame < 0 || frame >= region.shape.frames) return begin();
  Region one_frame = region;
  one_frame.first.frames = lattice.frame;
  one_frame.shape.frames = 1;

  const std::array<AxisNodes, 3> nodes = lattice_nodes(layout.shape, lattice.nodes);
  const Position reach = reach_of(lattice.offsets);
  const auto scan = [&](LatticeSample& sample, const Box& own, Scratch& scratch) {
    const auto within = [&](std::size_t axis, std::int64_t first, std::int64_t length) {
      return std::span(std::ranges::lower_bound(nodes[axis], first),
                       std::ranges::lower_bound(nodes[axis], first + length));
    };
    const Box box = one_frame.in_image(own);
    const auto zs = within(0, box.z, box.depth);
    const auto ys = within(1, box.y, box.height);
    const auto xs = within(2, box.x, box.width);
    if (zs.empty() || ys.empty() || xs.empty()) return;
    // Whole rows of an image in memory need no copy.
    const Box rows{box.frame, zs[0], ys[0], box.x, zs.back() + 1 - zs[0], ys.back() + 1 - ys[0],
                   box.width};
    const Tile tile = image.read(grown(rows, reach, layout.shape), scratch);
    visit_type(tile.type, [&]<class T>(T) {
      for (const std::int64_t z : zs) {
        for (const std::int64_t y : ys) {
          for (const std::int64_t x : xs)
            add_node<T>(tile, layout.shape, lattice, {z, y, x}, sample);
        }
      }
    });
  };
  std::vector<LatticeSample> parts = one_frame.pass(layout, execution).scan(begin, scan);
  for (const LatticeSample& part : std::span(parts).subspan(1)) merge(parts[0], part);
  return std::move(parts[0]);
}

void merge(LatticeSample& sample, const LatticeSample& other) {
  sample.nodes.insert(sample.nodes.end(), other.nodes.begin(), other.nodes.end());
  sample.values.insert(sample.values.end(), other.values.begin(), other.values.end());
}

void leave_out(LatticeSample& sample, std::span<const double> padding) {
  if (padding.empty()) return;
  LatticeSample rest{sample.channels, sample.offsets};
  for (std::size_t node = 0; node < sample.size(); ++node) {
    if (std::ranges::equal(sample.at(node), padding)) continue;
    rest.nodes.push_back(sample.nodes[node]);
    for (std::size_t offset = 0; offset < sample.offsets; ++offset) {
      const bool pads = std::ranges::equal(sample.at(node, offset), padding);
      for (const double value : sample.at(node, offset)) rest.values.push_back(pads ? NAN : value);
    }
  }
  sample = std::move(rest);
}

std::vector<Spread> spreads_of(const LatticeSample& sample) {
  constexpr double tail_share = 0.005;
  std::vector<Spread> spreads(sample.channels);
  std::vector<double> values(sample.size());
  for (std::size_t c = 0; c < sample.channels; ++c) {
    for (std::size_t node = 0; node < sample.size(); ++node) values[node] = sample.at(node)[c];
    spreads[c].low = quantile(values, tail_share);
    spreads[c].width = quantile(values, 1 - tail_share) - spreads[c].low;
  }
  return spreads;
}

std::vector<std::size_t> lattice_pixels(const Shape& shape, const Mask& mask, std::int64_t count) {
  std::vector<std::size_t> pixels;
  // A mask lets only some of the nodes through, so the lattice gets finer until they are enough.
  for (std::int64_t most = count;;
       most *= count / std::max<std::int64_t>(count / 16 + 1, std::ssize(pixels)) + 1) {
    pixels.clear();
    const auto [zs, ys, xs] = lattice_nodes(shape, most);
    for (const std::int64_t z : zs) {
      for (const std::int64_t y : ys) {
        for (const std::int64_t x : xs) {
          const std::size_t i = (z * shape.height + y) * shape.width + x;
          if (mask.empty() || mask[i] != 0) pixels.push_back(i);
        }
      }
    }
    if (mask.empty() || 2 * std::ssize(pixels) >= count || most >= shape.pixels()) break;
  }
  // An odd length has no node in its middle, which may be all that the mask holds.
  for (std::size_t i = 0, size = pixels.empty() ? mask.size() : 0; i < size; ++i) {
    if (mask[i] != 0) pixels.push_back(i);
  }
  return pixels;
}

std::vector<float> lattice_values(const Grid<float>& grid, const Mask& mask, std::int64_t count) {
  std::vector<float> values;
  for (const std::size_t i : lattice_pixels(grid.shape(), mask, count)) values.push_back(grid[i]);
  return values;
}

Position reach_of(std::span<const Position> offsets) {
  Position reach{};
  for (const Position& offset : offsets) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      reach[axis] = std::max(reach[axis], std::abs(offset[axis]));
  }
  return reach;
}

Box grown(const Box& box, const Position& border, const Shape& image) {
  Box wider = box;
  const auto grow = [](std::int64_t& first, std::int64_t& length, std::int64_t by,
                       std::int64_t end) {
    end = std::min(end, first + length + by);
    first = std::max<std::int64_t>(0, first - by);
    length = end - first;
  };
  grow(wider.z, wider.depth, border[0], image.depth);
  grow(wider.y, wider.height, border[1], image.height);
  grow(wider.x, wider.width, border[2], image.width);
  return wider;
}

}  // namespace isopleth
