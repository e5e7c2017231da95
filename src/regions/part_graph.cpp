#include "regions/part_graph.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "cluster/clustering.hpp"
#include "cluster/lloyd_descent.hpp"
#include "cluster/seeding.hpp"
#include "filter/pointwise.hpp"
#include "grid/grid.hpp"
#include "grid/separable.hpp"
#include "grid/watershed.hpp"
#include "image/driver.hpp"
#include "image/math.hpp"
#include "image/view_source.hpp"
#include "regions/parameters.hpp"
#include "segment/labelers.hpp"

namespace isopleth::merging {
namespace {

constexpr float lightness_range = 100;

Features weighted_lab(const Features& rgb, const Execution& execution) {
  Image pixels(PixelType::float32, rgb[0].shape(), 3);
  float* values = pixels.values<float>().data();
  for (std::size_t i = 0, count = rgb[0].size(); i < count; ++i) {
    for (int c = 0; c < 3; ++c) values[3 * i + c] = rgb[c][i];
  }
  Features lab =
      read_planes(*to_lab(std::make_shared<ViewSource>(pixels.view()), 1), execution).channels;
  for (const int c : {1, 2}) {
    for (float& value : lab[c]) value *= parameters.chroma_weight;
  }
  return lab;
}

// The row `down` rows away in the same slice, or the nearest one.
template <class T>
const T* row_beside(const Grid<T>& grid, std::int64_t row, std::int64_t down) {
  const std::int64_t y = row % grid.height();
  return grid.row(row - y + std::clamp<std::int64_t>(y + down, 0, grid.height() - 1));
}

// Combines each block of 2x2, or 2x2x2; a last odd slice, row or column counts twice.
template <class T, class Combine>
Grid<T> combine_blocks(const Grid<T>& grid, Combine combine) {
  Grid<T> coarse(coarse_shape(grid.shape()));
  const std::int64_t last = grid.width() - 1;
  const auto combine_rows = [&](std::int64_t z, std::int64_t y, T* out) {
    const T* upper = grid.row(z * grid.height() + y);
    const T* lower = row_beside(grid, z * grid.height() + y, 1);
    for (std::int64_t x = 0; x < (last + 1) / 2; ++x)
      out[x] = combine(upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]);
    if (last % 2 == 0) out[last / 2] = combine(upper[last], upper[last], lower[last], lower[last]);
  };
  std::vector<T> behind(coarse.width());
  for (std::int64_t row = 0; row < coarse.rows(); ++row) {
    const std::int64_t z = row / coarse.height() * 2;
    const std::int64_t y = row % coarse.height() * 2;
    T* out = coarse.row(row);
    combine_rows(z, y, out);
    if (z + 1 == grid.depth()) continue;
    combine_rows(z + 1, y, behind.data());
    std::ranges::transform(behind, std::span(out, behind.size()), out,
                           [&](T a, T b) { return combine(a, a, b, b); });
  }
  return coarse;
}

// Calls `visit(left, x, right)` along a row whose ends repeat; the middle is vectorized.
template <class Visit>
void along_row(std::int64_t width, Visit visit) {
  visit(0, 0, std::min<std::int64_t>(1, width - 1));
  for (std::int64_t x = 1; x < width - 1; ++x) visit(x - 1, x, x + 1);
  if (width > 1) visit(width - 2, width - 1, width - 1);
}

constexpr int class_iterations = 2;
// Differences below this step are rounding errors, which must not make classes.
constexpr float feature_steps_per_unit = 16;

// The distinct ones among evenly scattered pixels. So few on a lattice would share too few
// rows and columns.
Points sample_features(const Image& pixels, const Mask& valid) {
  std::vector<std::uint32_t> inside;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    if (valid[i] != 0) inside.push_back(i);
  }
  const std::size_t count = inside.empty() ? pixels.shape().pixels() : inside.size();
  std::vector<std::span<const float>> sample(parameters.class_sample_size);
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double turns = static_cast<double>(i) * std::numbers::phi;
    const auto place =
        static_cast<std::size_t>((turns - std::floor(turns)) * static_cast<double>(count));
    sample[i] = pixels.values<float>().subspan(
        (inside.empty() ? place : inside[place]) * pixels.channels(), pixels.channels());
  }
  std::ranges::sort(sample, std::ranges::lexicographical_compare);
  Points points{.channels = pixels.channels()};
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (i == 0 || !std::ranges::equal(sample[i], sample[i - 1])) {
      points.values.insert(points.values.end(), sample[i].begin(), sample[i].end());
      points.weights.push_back(0);
    }
    ++points.weights.back();
  }
  return points;
}

// The length of the gradient over all colors, after a light blur.
Grid<float> color_gradient(const Features& colors, const Execution& execution) {
  Grid<float> gradient(colors[0].shape(), 0);
  for (const Grid<float>& color : colors) {
    const Grid<float> smooth = gaussian_blur(color, parameters.gradient_sigma, execution);
    for (std::int64_t y = 0; y < smooth.rows(); ++y) {
      const float* above = row_beside(smooth, y, -1);
      const float* middle = smooth.row(y);
      const float* below = row_beside(smooth, y, 1);
      float* squares = gradient.row(y);
      along_row(smooth.width(), [=](std::int64_t left, std::int64_t x, std::int64_t right) {
        const float across = middle[right] - middle[left];
        const float down = below[x] - above[x];
        squares[x] += across * across + down * down;
      });
      if (smooth.depth() == 1) continue;
      const std::int64_t slice = smooth.height();
      const float* front = smooth.row(y < slice ? y : y - slice);
      const float* back = smooth.row(y + slice < smooth.rows() ? y + slice : y);
      for (std::int64_t x = 0; x < smooth.width(); ++x)
        squares[x] += (back[x] - front[x]) * (back[x] - front[x]);
    }
  }
  for (float& value : gradient) value = std::sqrt(value) / 2;
  return gradient;
}

// The logarithm of the lightness's curvature in each of four directions within a slice.
Features texture_of(const Grid<float>& lightness) {
  Features texture;
  for (const auto& [down, across] : {std::pair{0, 1}, {1, 0}, {1, 1}, {-1, 1}}) {
    Grid<float>& curvature = texture.emplace_back(lightness.shape());
    for (std::int64_t y = 0; y < lightness.rows(); ++y) {
      const float* before = row_beside(lightness, y, -down);
      const float* middle = lightness.row(y);
      const float* after = row_beside(lightness, y, down);
      float* out = curvature.row(y);
      const bool sideways = across != 0;
      along_row(lightness.width(), [=](std::int64_t left, std::int64_t x, std::int64_t right) {
        const float ends = sideways ? before[left] + after[right] : before[x] + after[x];
        out[x] = rough_log(1 + std::abs(ends - 2 * middle[x]) / parameters.curvature_unit);
      });
    }
  }
  return texture;
}

// The color class and the texture class of each coarse pixel.
using ClassMaps = std::array<Grid<std::uint8_t>, 2>;

ClassMaps color_and_texture_classes(const Appearance& appearance) {
  std::vector<WeightedFeature> colors = equally_weighted(appearance.coarse_colors);
  if (colors.size() == 3) colors[0].weight = parameters.class_lightness_weight;
  const Features texture = texture_of(appearance.coarse_lightness);
  return {
      feature_classes(colors, appearance.coarse_valid, classes_per_histogram),
      feature_classes(equally_weighted(texture), appearance.coarse_valid, classes_per_histogram)};
}

void measure_parts(const Features& colors, const ClassMaps& classes, PartGraph& graph) {
  const Shape& shape = graph.labels.shape();
  for (std::int64_t y = 0; y < graph.labels.rows(); ++y) {
    const std::uint32_t* labels = graph.labels.row(y);
    const std::uint8_t* color_classes = classes[0].row(coarse_row(shape, y));
    const std::uint8_t* texture_classes = classes[1].row(coarse_row(shape, y));
    for (std::int64_t begin = 0, end = 0; begin < shape.width; begin = end) {
      while (end < shape.width && labels[end] == labels[begin]) ++end;
      if (labels[begin] == 0) continue;
      PartSums& part = graph.parts[labels[begin] - 1];
      part.area += static_cast<float>(end - begin);
      for (std::int64_t x = begin; x < end; ++x) {
        ++part.classes[color_classes[x / 2] - 1];
        ++part.classes[classes_per_histogram + texture_classes[x / 2] - 1];
      }
      for (std::size_t c = 0; c < colors.size(); ++c)
        part.colors[c] += std::accumulate(colors[c].row(y) + begin, colors[c].row(y) + end, 0.0F);
    }
  }
}

std::vector<Border> trace_borders(const Parts& parts, const Grid<float>& gradient,
                                  const Grid<float>& surround) {
  std::vector<Border> borders;
  // Each part's borders with higher ones form a chain, the latest first.
  constexpr std::uint32_t chain_end = UINT32_MAX;
  std::vector<std::uint32_t> latest(parts.count, chain_end);
  std::vector<std::uint32_t> earlier;
  const std::uint32_t* labels = parts.labels.data();
  const auto add_step = [&](std::size_t here, std::size_t there) {
    const auto [low, high] = std::minmax(labels[here], labels[there]);
    if (low == 0) return;
    std::uint32_t index = latest[low - 1];
    while (index != chain_end && borders[index].b != high - 1) index = earlier[index];
    if (index == chain_end) {
      index = borders.size();
      borders.push_back({low - 1, high - 1});
      earlier.push_back(std::exchange(latest[low - 1], index));
    }
    ++borders[index].length;
    borders[index].strength +=
        std::max(gradient[here], gradient[there]) / (parameters.quiet_gradient + surround[here]);
  };
  const std::size_t width = gradient.width();
  std::vector<std::uint32_t> changes(width);
  const auto add_steps = [&](std::size_t first, std::size_t count, std::size_t offset) {
    // Listed first, as a branch on each pixel would often be mispredicted.
    std::size_t found = 0;
    for (std::size_t i = first; i < first + count; ++i) {
      changes[found] = i;
      found += labels[i] != labels[i + offset] ? 1 : 0;
    }
    for (std::size_t i = 0; i < found; ++i) add_step(changes[i], changes[i] + offset);
  };
  const std::size_t slice = width * gradient.height();
  for (std::size_t first = 0, size = gradient.size(); first < size; first += width) {
    add_steps(first, width - 1, 1);
    if ((first + width) % slice != 0) add_steps(first, width, width);
    if (first + slice < size) add_steps(first, width, slice);
  }
  return borders;
}

// Two textures meet without a strong gradient, but the histograms on the two sides differ.
void add_neighborhood_contrast(PartGraph& graph) {
  std::vector<PartSums> around(graph.parts.size());
  for (std::size_t i = 0; i < around.size(); ++i)
    around[i] = {.area = graph.parts[i].area, .classes = graph.parts[i].classes};
  for (int step = 0; step < parameters.spreading_steps; ++step) {
    const std::vector<PartSums> before = around;
    for (const Border& border : graph.borders) {
      const float flow = parameters.spreading_rate * border.length *
                         math::exp(-parameters.spreading_decay * border.strength / border.length);
      for (const auto& [from, to] : {std::pair{border.a, border.b}, {border.b, border.a}}) {
        const float share = flow / graph.parts[from].perimeter;
        around[to].area += share * before[from].area;
        std::ranges::transform(around[to].classes, before[from].classes, around[to].classes.begin(),
                               [share](float own, float other) { return own + share * other; });
      }
    }
  }
  for (Border& border : graph.borders) {
    border.strength += parameters.neighborhood_weight * border.length *
                       histogram_distance(around[border.a], around[border.b]);
  }
}

}  // namespace

Appearance::Appearance(const Planes& planes, const Execution& execution) {
  const bool rgb = planes.channels.size() == 3;
  const float band_weight = 1 / std::sqrt(static_cast<float>(planes.channels.size()));
  if (rgb) {
    colors = weighted_lab(planes.channels, execution);
  } else {
    for (const Grid<float>& band : planes.channels) {
      for (float& value : colors.emplace_back(band.clone())) value *= lightness_range * band_weight;
    }
  }
  for (const Grid<float>& color : colors) {
    coarse_colors.push_back(combine_blocks(
        color, [](float a, float b, float c, float d) { return ((a + b) + (c + d)) / 4; }));
  }
  coarse_lightness = rgb ? coarse_colors[0].clone() : Grid<float>(coarse_colors[0].shape(), 0);
  for (std::size_t c = 0; !rgb && c < colors.size(); ++c) {
    std::ranges::transform(coarse_lightness, coarse_colors[c], coarse_lightness.begin(),
                           [=](float sum, float value) { return sum + band_weight * value; });
  }
  if (planes.valid.empty()) return;
  coarse_valid =
      combine_blocks(planes.valid, [](int a, int b, int c, int d) { return a | b | c | d; });
}

std::vector<WeightedFeature> equally_weighted(const std::vector<Grid<float>>& features) {
  std::vector<WeightedFeature> weighted(features.size());
  for (std::size_t i = 0; i < features.size(); ++i) weighted[i].values = &features[i];
  return weighted;
}

Grid<std::uint8_t> feature_classes(std::span<const WeightedFeature> features, const Mask& valid,
                                   int k) {
  const Shape& shape = features[0].values->shape();
  const auto channels = static_cast<int>(features.size());
  Image pixels(PixelType::float32, shape, channels);
  for (int c = 0; c < channels; ++c) {
    const float factor = features[c].weight * feature_steps_per_unit;
    float* out = pixels.values<float>().data() + c;
    for (const float value : *features[c].values) {
      *out = static_cast<float>(static_cast<int>(value * factor));
      out += channels;
    }
  }

  const Points points = sample_features(pixels, valid);
  const Execution alone{.threads = 1};
  Effort effort(alone);
  LloydDescent descent(points, effort);
  RandomStream random(0);
  Points centers = no_points(channels);
  add_seeds(descent.blocks(), centers, std::min<std::size_t>(k, points.size()), &random);
  centers = descent.hurry(centers, 0, class_iterations).centers;

  Model::Classes classes;
  for (std::size_t i = 0; i < centers.size(); ++i)
    classes.centers.emplace_back(centers[i].begin(), centers[i].end());
  Grid<std::uint8_t> labels(shape);
  const Tile tile{.box = frame_box(shape, 0),
                  .type = PixelType::float32,
                  .channels = channels,
                  .data = pixels.bytes().data()};
  nearest_labeler(classes, PixelType::float32)(tile, labels.data(), nullptr);
  return labels;
}

float histogram_distance(const PartSums& a, const PartSums& b) {
  constexpr float empty_bin = 1e-9F;
  const float per_a = 1 / a.area;
  const float per_b = 1 / b.area;
  std::array<float, 2UL * classes_per_histogram> terms;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const float p = a.classes[i] * per_a;
    const float q = b.classes[i] * per_b;
    terms[i] = (p - q) * (p - q) / (p + q + empty_bin);
  }
  // Folded in halves, which is vectorized in an order that no instruction set changes.
#pragma GCC unroll 6
  for (std::size_t half = classes_per_histogram; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) terms[i] += terms[i + half];
  }
  return terms[0] / 2;
}

PartGraph part_graph(const Appearance& appearance, const Mask& valid, double smoothing,
                     const Execution& execution) {
  const Grid<float> gradient = color_gradient(appearance.colors, execution);
  Parts parts;
  ClassMaps classes;
  Grid<float> surround;
  const auto side_by_side = [&](const auto& first, const auto& second) {
    run_tasks(2, worker_count(execution.threads, 2),
              [&](std::int64_t task, int) { task == 0 ? first() : second(); });
  };
  const Execution alone{.threads = 1};
  side_by_side(
      [&] { parts = watershed(gaussian_blur(gradient, smoothing, alone), 0, valid); },
      [&] {
        classes = color_and_texture_classes(appearance);
        surround = gaussian_blur_within(
            gradient, valid,
            {parameters.surround_sigma, parameters.surround_sigma, parameters.surround_sigma},
            alone);
      });

  PartGraph graph{Grid<std::uint32_t>(parts.labels.image())};
  graph.parts.assign(parts.count, {.colors = std::vector<float>(appearance.colors.size())});
  side_by_side([&] { graph.borders = trace_borders(parts, gradient, surround); },
               [&] { measure_parts(appearance.colors, classes, graph); });
  for (const Border& border : graph.borders) {
    graph.parts[border.a].perimeter += border.length;
    graph.parts[border.b].perimeter += border.length;
  }
  add_neighborhood_contrast(graph);
  return graph;
}

}  // namespace isopleth::merging
