#include "regions/feature_classes.hpp"

#include <cmath>
#include <numbers>

#include "cluster/clustering.hpp"
#include "cluster/lloyd_descent.hpp"
#include "cluster/seeding.hpp"
#include "segment/nearest.hpp"

namespace isopleth {
namespace {

constexpr std::size_t class_sample_size = 1024;
constexpr int class_iterations = 2;
// Differences below this step are rounding errors, which must not make classes.
constexpr float feature_steps_per_unit = 16;

// The distinct ones among evenly scattered pixels.
Points sample_features(const Image& pixels, const Mask& valid) {
  std::vector<std::uint32_t> inside;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    if (valid[i] != 0) inside.push_back(i);
  }
  const std::size_t count = inside.empty() ? pixels.shape().pixels() : inside.size();
  std::vector<std::span<const float>> sample(class_sample_size);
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

}  // namespace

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
  const Tile tile{.box = {.height = shape.height, .width = shape.width},
                  .type = PixelType::float32,
                  .channels = channels,
                  .data = pixels.bytes().data()};
  nearest_labeler(classes, PixelType::float32)(tile, labels.data(), nullptr);
  return labels;
}

}  // namespace isopleth
