#include "regions/part_graph.hpp"

#include <cmath>
#include <numeric>

#include "grid/separable.hpp"
#include "grid/watershed.hpp"
#include "image/driver.hpp"
#include "regions/feature_classes.hpp"

namespace isopleth {
namespace {

// Shadows would otherwise take most of the color classes.
constexpr float class_lightness_weight = 0.6F;
// A gradient counts against the mean one around it, so that the edges within a texture are weak.
constexpr double surround_sigma = 20;
constexpr float quiet_gradient = 4;
// Histograms spread to the neighbors, but hardly over strong edges.
constexpr int spreading_steps = 2;
constexpr float spreading_rate = 4;
constexpr float spreading_decay = 2;
constexpr float neighborhood_weight = 1.5F;

// The color class and the texture class of each coarse pixel.
using ClassMaps = std::array<Grid<std::uint8_t>, 2>;

ClassMaps color_and_texture_classes(const Appearance& appearance) {
  std::vector<WeightedFeature> colors = equally_weighted(appearance.coarse_colors);
  if (colors.size() == 3) colors[0].weight = class_lightness_weight;
  const Features texture = texture_of(appearance.coarse_lightness);
  return {
      feature_classes(colors, appearance.coarse_valid, classes_per_histogram),
      feature_classes(equally_weighted(texture), appearance.coarse_valid, classes_per_histogram)};
}

void measure_parts(const Features& colors, const ClassMaps& classes, PartGraph& graph) {
  const Shape& shape = graph.labels.shape();
  for (std::int64_t y = 0; y < shape.height; ++y) {
    const std::uint32_t* labels = graph.labels.row(y);
    const std::uint8_t* color_classes = classes[0].row(y / 2);
    const std::uint8_t* texture_classes = classes[1].row(y / 2);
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
        std::max(gradient[here], gradient[there]) / (quiet_gradient + surround[here]);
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
  for (std::size_t first = 0, size = gradient.size(); first < size; first += width) {
    add_steps(first, width - 1, 1);
    if (first + width < size) add_steps(first, width, width);
  }
  return borders;
}

// Two textures meet without a strong gradient, but the histograms on the two sides differ.
void add_neighborhood_contrast(PartGraph& graph) {
  std::vector<PartSums> around(graph.parts.size());
  for (std::size_t i = 0; i < around.size(); ++i)
    around[i] = {.area = graph.parts[i].area, .classes = graph.parts[i].classes};
  for (int step = 0; step < spreading_steps; ++step) {
    const std::vector<PartSums> before = around;
    for (const Border& border : graph.borders) {
      const float flow = spreading_rate * border.length *
                         std::exp(-spreading_decay * border.strength / border.length);
      for (const auto& [from, to] : {std::pair{border.a, border.b}, {border.b, border.a}}) {
        const float share = flow / graph.parts[from].perimeter;
        around[to].area += share * before[from].area;
        std::ranges::transform(around[to].classes, before[from].classes, around[to].classes.begin(),
                               [share](float own, float other) { return own + share * other; });
      }
    }
  }
  for (Border& border : graph.borders) {
    border.strength += neighborhood_weight * border.length *
                       histogram_distance(around[border.a], around[border.b]);
  }
}

}  // namespace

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
  side_by_side([&] { parts = watershed(gaussian_blur(gradient, smoothing, alone), 0, valid); },
               [&] {
                 classes = color_and_texture_classes(appearance);
                 surround = gaussian_blur_within(gradient, valid,
                                                 {0, surround_sigma, surround_sigma}, alone);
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

}  // namespace isopleth
