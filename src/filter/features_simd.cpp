#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

#include "filter/pyramid.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/features_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef ISOPLETH_FEATURES_SHARED
#define ISOPLETH_FEATURES_SHARED
namespace isopleth {
// The blurs and differences on the way to that level, and 15 more to its next sample.
constexpr int local_reach = 68 + 15;
constexpr int texture_reach = 74 + 15;
static_assert(feature_border == texture_reach + (1 << coarsest_level) - 1);
}  // namespace isopleth
#endif

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

using Levels = std::vector<PyramidLevel>;

PyramidLevel map_level(const PyramidLevel& plane, const PyramidLevel& out, auto function) {
  for (std::size_t i = 0; i < plane.size(); ++i) out.values[i] = function(plane.values[i]);
  return out;
}

struct Derivatives {
  float x, y, xx, yy, xy;
};

PyramidLevel map_derivatives(const PyramidLevel& plane, const PyramidLevel& result, auto function) {
  const std::int64_t last = plane.width - 1;
  for (std::int64_t y = 0; y < plane.height; ++y) {
    const float* up = plane.row(std::max<std::int64_t>(y - 1, 0));
    const float* own = plane.row(y);
    const float* down = plane.row(std::min(y + 1, plane.height - 1));
    const auto at = [=](std::int64_t left, std::int64_t x, std::int64_t right) {
      return function(Derivatives{(own[right] - own[left]) / 2, (down[x] - up[x]) / 2,
                                  own[left] + own[right] - 2 * own[x], up[x] + down[x] - 2 * own[x],
                                  ((down[right] - down[left]) - (up[right] - up[left])) / 4});
    };
    float* HWY_RESTRICT out = result.row(y);
    out[0] = at(0, 0, std::min<std::int64_t>(1, last));
    for (std::int64_t x = 1; x < last; ++x) out[x] = at(x - 1, x, x + 1);
    out[last] = at(std::max<std::int64_t>(last - 1, 0), last, last);
  }
  return result;
}

// One band of a row of pixels, with 0 where they are left out.
void project_row(double* HWY_RESTRICT sums, const double* values, const std::uint8_t* valid,
                 std::int64_t count, const Bands& bands, std::size_t band, float* out) {
  // The squares of differences stay finite.
  constexpr double largest = 1e9;
  const std::size_t channels = bands.means.size();
  const bool own = bands.axes.empty();
  std::fill_n(sums, count, 0.0);
  for (std::size_t c = own ? band : 0; c < (own ? band + 1 : channels); ++c) {
    const double gain = (own ? 1 : bands.axes[band][c]) / bands.deviations[c];
    const double mean = bands.means[c];
    for (std::int64_t x = 0; x < count; ++x) sums[x] += (values[x * channels + c] - mean) * gain;
  }
  for (std::int64_t x = 0; x < count; ++x)
    out[x] = static_cast<float>(std::min(largest, std::max(-largest, sums[x])));
  for (std::int64_t x = 0; valid != nullptr && x < count; ++x) out[x] = valid[x] != 0 ? out[x] : 0;
}

/// The bands around a box, and their means over the pixels that count.
class BandPyramid {
 public:
  BandPyramid(const TileSource& image, const Bands& bands, const Box& box, int border,
              Scratch& scratch)
      : scratch_(scratch), has_axes_(!bands.axes.empty()) {
    const Shape& shape = image.layout().shape;
    box_ = aligned_around(box, border, 1 << coarsest_level, shape);
    const int reach = shape.depth > 1 ? bands.slice_reach : 0;
    Box slices = box_;
    slices.z = std::max<std::int64_t>(box.z - reach, 0);
    slices.depth = std::min(box.z + reach + 1, shape.depth) - slices.z;
    const Tile tile = image.read(slices, scratch);
    for (std::size_t band = 0; band < band_count(bands); ++band) own_.push_back(blank());
    if (tile.valid != nullptr) valid_ = tile.valid + slices.index(box.z, box_.y, box_.x);
    if (reach > 0) blur_across_slices(tile, bands, reach);
    read_slice(tile, box.z, bands, own_);
    if (reach == 0) thick_ = own_;
    if (valid_ == nullptr) return;
    const PyramidLevel counted = blank();
    std::transform(valid_, valid_ + counted.size(), counted.values,
                   [](std::uint8_t valid) { return valid != 0 ? 1.0F : 0.0F; });
    own_shares_ = shares_of(counted);
    thick_shares_ = reach > 0 ? shares_of(thick_shares_[0]) : own_shares_;
  }

  PyramidFeatures start() const { return {box_, {}, gray_of(own_), valid_}; }
  const Levels& own() const { return own_; }
  PyramidLevel blank() const { return PyramidLevel{{}, box_.height, box_.width}.blank(scratch_); }

  /// All bands at each level.
  std::vector<Levels> smoothed() const {
    std::vector<Levels> result(coarsest_level + 1);
    for (PyramidLevel plane : thick_) {
      for (int level = 0; level <= coarsest_level; ++level) {
        if (level > 0) plane = halved(plane, scratch_);
        result[level].push_back(per_share(blurred(plane, scratch_), thick_shares_));
      }
    }
    return result;
  }

  PyramidLevel gray_of(const Levels& bands) const {
    if (has_axes_ || bands.size() == 1) return bands[0];
    const float share = 1.0F / static_cast<float>(bands.size());
    const PyramidLevel gray =
        map_level(bands[0], bands[0].blank(scratch_), [=](float value) { return share * value; });
    for (const PyramidLevel& band : std::span(bands).subspan(1)) {
      for (std::size_t i = 0; i < gray.size(); ++i) gray.values[i] += share * band.values[i];
    }
    return gray;
  }

  /// The local means of a plane at each level from `first` on. It sets the plane to 0 where pixels
  /// are left out.
  Levels means_of(PyramidLevel plane, int first, int last = coarsest_level) const {
    for (std::int64_t y = 0; valid_ != nullptr && y < plane.height; ++y) {
      const std::uint8_t* valid = valid_ + (y << plane.level) * box_.width;
      for (std::int64_t x = 0; x < plane.width; ++x) {
        if (valid[x << plane.level] == 0) plane.row(y)[x] = 0;
      }
    }
    Levels means;
    for (int level = first; level <= last; ++level) {
      while (plane.level < level) plane = halved(plane, scratch_);
      means.push_back(per_share(blurred(plane, scratch_), own_shares_));
    }
    return means;
  }

  PyramidLevel mean_of(const PyramidLevel& plane, int level) const {
    return means_of(plane, level, level)[0];
  }

  void add_roots_of_means(const PyramidLevel& plane, int first, Levels& out) const {
    for (const PyramidLevel& mean : means_of(plane, first))
      out.push_back(map_level(mean, mean, [](float value) { return std::sqrt(value); }));
  }

 private:
  void read_slice(const Tile& tile, std::int64_t z, const Bands& bands, const Levels& out) const {
    const std::size_t channels = tile.channels;
    std::vector<double> buffer(box_.width * channels);
    std::vector<double> sums(box_.width);
    for (std::int64_t y = 0; y < box_.height; ++y) {
      const std::size_t first = tile.box.index(z, box_.y + y, box_.x);
      const double* values = as_doubles(tile, first * channels, buffer.size(), buffer.data());
      for (std::size_t band = 0; band < out.size(); ++band) {
        project_row(sums.data(), values, tile.valid == nullptr ? nullptr : tile.valid + first,
                    box_.width, bands, band, out[band].row(y));
      }
    }
  }

  // It works in `own_`, and leaves the share of pixels that count in `thick_shares_`.
  void blur_across_slices(const Tile& tile, const Bands& bands, int reach) {
    constexpr float binomials[2][3] = {{0.5F, 0.25F}, {0.375F, 0.25F, 0.0625F}};
    const std::size_t size = box_.pixels();
    for (std::size_t band = 0; band < own_.size(); ++band)
      std::fill_n(thick_.emplace_back(blank()).values, size, 0.0F);
    if (valid_ != nullptr) std::fill_n(thick_shares_.emplace_back(blank()).values, size, 0.0F);
    for (int step = -reach; step <= reach; ++step) {
      const float weight = binomials[reach - 1][std::abs(step)];
      const std::int64_t z = std::clamp(box_.z + step, tile.box.z, tile.box.z + tile.box.depth - 1);
      read_slice(tile, z, bands, own_);
      for (std::size_t band = 0; band < own_.size(); ++band) {
        for (std::size_t i = 0; i < size; ++i)
          thick_[band].values[i] += weight * own_[band].values[i];
      }
      if (valid_ == nullptr) continue;
      const std::uint8_t* valid = tile.valid + tile.box.index(z, box_.y, box_.x);
      for (std::size_t i = 0; i < size; ++i)
        thick_shares_[0].values[i] += valid[i] != 0 ? weight : 0;
    }
  }

  Levels shares_of(PyramidLevel counted) const {
    Levels shares{blurred(counted, scratch_)};
    while (counted.level < coarsest_level) {
      counted = halved(counted, scratch_);
      shares.push_back(blurred(counted, scratch_));
    }
    return shares;
  }

  // Where all pixels count the share is exactly 1, so a tile without a mask gives the same bits.
  static PyramidLevel per_share(const PyramidLevel& plane, const Levels& shares) {
    for (std::size_t i = 0; !shares.empty() && i < plane.size(); ++i)
      plane.values[i] /= std::max(shares[plane.level].values[i], FLT_MIN);
    return plane;
  }

  Scratch& scratch_;
  bool has_axes_;
  Box box_;
  const std::uint8_t* valid_ = nullptr;
  /// The slice itself, and blurred with its neighbors.
  Levels own_;
  Levels thick_;
  /// By level; empty if all pixels count.
  Levels own_shares_;
  Levels thick_shares_;
};

PyramidLevel finest_detail(const PyramidLevel& gray, const PyramidLevel& smooth,
                           const PyramidLevel& out) {
  for (std::size_t i = 0; i < out.size(); ++i)
    out.values[i] = std::abs(gray.values[i] - smooth.values[i]);
  return out;
}

// In the order of `band_features` and `gray_features`.
PyramidFeatures gather_features(const TileSource& image, const Bands& bands, const Box& box,
                                Scratch& scratch) {
  const BandPyramid pyramid(image, bands, box, local_reach, scratch);
  PyramidFeatures features = pyramid.start();
  Levels& planes = features.planes;
  planes = pyramid.own();
  const std::vector<Levels> smoothed = pyramid.smoothed();
  for (const int level : {0, 2, 3, 4})
    planes.insert(planes.end(), smoothed[level].begin(), smoothed[level].end());
  Levels gray;
  Levels laplacians;
  Levels edges;
  for (int level = 0; level < 3; ++level) {
    gray.push_back(pyramid.gray_of(smoothed[level]));
    const auto add = [&](auto function) {
      return planes.emplace_back(
          map_derivatives(gray.back(), gray.back().blank(scratch), function));
    };
    laplacians.push_back(add([](Derivatives d) { return d.xx + d.yy; }));
    edges.push_back(add([](Derivatives d) { return std::sqrt(std::sqrt(d.x * d.x + d.y * d.y)); }));
    if (level == 0) continue;
    // The gap between the Hessian's eigenvalues.
    add([](Derivatives d) {
      return std::sqrt(std::sqrt((d.xx - d.yy) * (d.xx - d.yy) + 4 * d.xy * d.xy));
    });
  }
  const PyramidLevel work = pyramid.blank();
  pyramid.add_roots_of_means(finest_detail(features.gray, gray[0], work), 2, planes);
  pyramid.add_roots_of_means(map_level(edges[0], work, [](float root) { return root * root; }), 4,
                             planes);
  pyramid.add_roots_of_means(map_level(laplacians[1], laplacians[1].blank(scratch),
                                       [](float value) { return std::abs(value); }),
                             3, planes);
  return features;
}

PyramidFeatures gather_texture(const TileSource& image, const Bands& bands, const Box& box,
                               Scratch& scratch) {
  const BandPyramid pyramid(image, bands, box, texture_reach, scratch);
  PyramidFeatures features = pyramid.start();
  for (const PyramidLevel& band : pyramid.own())
    features.planes.push_back(pyramid.mean_of(band, coarsest_level));
  const auto add = [&](const PyramidLevel& energy) {
    pyramid.add_roots_of_means(energy, coarsest_level, features.planes);
  };
  const PyramidLevel work = pyramid.blank();
  const PyramidLevel smooth = pyramid.mean_of(features.gray, 0);
  add(finest_detail(features.gray, smooth, work));
  for (const int level : {1, 2}) {
    const PyramidLevel plane = pyramid.mean_of(features.gray, level);
    add(map_derivatives(plane, plane.blank(scratch),
                        [](Derivatives d) { return std::abs(d.xx + d.yy) / 2; }));
  }
  add(map_derivatives(smooth, work, [](Derivatives d) { return std::abs(d.x); }));
  add(map_derivatives(smooth, work, [](Derivatives d) { return std::abs(d.y); }));
  return features;
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

struct FeatureKind {
  int level;
  double prior;
};
// Each band as it is, and blurred.
constexpr FeatureKind band_features[band_scales] = {{0, 3}, {0, 2}, {2, 1}, {3, 0.7}, {4, 0.5}};
// The gray's derivatives at three levels; the means of its finest detail, slope and Laplacian.
constexpr FeatureKind gray_features[] = {{0, 1},   {0, 1},   {1, 1},   {1, 1},  {1, 1},
                                         {2, 0.7}, {2, 0.7}, {2, 0.7}, {2, 1},  {3, 0.7},
                                         {4, 0.7}, {4, 0.7}, {3, 0.7}, {4, 0.7}};

template <class T>
std::vector<T> for_each_feature(const Bands& bands, T FeatureKind::*member) {
  std::vector<T> values;
  for (const FeatureKind& kind : band_features)
    values.insert(values.end(), band_count(bands), kind.*member);
  for (const FeatureKind& kind : gray_features) values.push_back(kind.*member);
  return values;
}

class TextureSource : public TileSource {
 public:
  TextureSource(const Layout& layout, SourcePtr input)
      : TileSource(layout),
        input_(std::move(input)),
        bands_{std::vector(input_->layout().channels, 0.0),
               std::vector(input_->layout().channels, 1.0)} {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const std::size_t channels = layout().channels;
    auto* values = scratch.take<float>(box.pixels() * channels);
    auto* valid = scratch.take<std::uint8_t>(box.pixels());
    for_each_slice(box, scratch, [&](const Box& slice, std::size_t first, Scratch& own) {
      read_slice(slice, values + first * channels, valid + first, own);
    });
    return {box, PixelType::float32, layout().channels, values, valid};
  }

 private:
  void read_slice(const Box& box, float* values, std::uint8_t* valid, Scratch& scratch) const {
    // It spreads the measures about as widely as z-scores.
    constexpr float gain = 4;
    const PyramidFeatures features =
        ISOPLETH_DISPATCH(gather_texture)(*input_, bands_, box, scratch);
    const std::size_t channels = layout().channels;
    float row[longest_upsampled_row];
    for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
      for (std::int64_t x = box.x; x < box.x + box.width; x += longest_upsampled_row) {
        const std::int64_t count = std::min(longest_upsampled_row, box.x + box.width - x);
        const std::size_t first = box.index(box.z, y, x);
        for (std::size_t c = 0; c < channels; ++c) {
          features.read_row(c, y, x, count, c < bands_.means.size() ? 1 : gain, row);
          for (std::int64_t i = 0; i < count; ++i) values[(first + i) * channels + c] = row[i];
        }
        if (features.valid == nullptr) {
          std::fill_n(valid + first, count, 1);
        } else {
          std::copy_n(features.valid + features.box.index(box.z, y, x), count, valid + first);
        }
      }
    }
  }

  SourcePtr input_;
  Bands bands_;
};

}  // namespace

PyramidFeatures local_features(const TileSource& image, const Bands& bands, const Box& box,
                               Scratch& scratch) {
  return ISOPLETH_DISPATCH(gather_features)(image, bands, box, scratch);
}

std::vector<double> feature_priors(const Bands& bands) {
  return for_each_feature(bands, &FeatureKind::prior);
}

std::vector<int> feature_levels(const Bands& bands) {
  return for_each_feature(bands, &FeatureKind::level);
}

SourcePtr with_texture(const SourcePtr& input) {
  Layout layout = in_feature_tiles(input->layout());
  layout.type = PixelType::float32;
  layout.channels += texture_measures;
  return std::make_shared<TextureSource>(layout, input);
}

Layout in_feature_tiles(Layout layout) {
  // By the grain, as a `border` this wide would ask for tiles of a million pixels.
  const std::int64_t side = layout.channels <= 8 ? 512 : layout.channels <= 32 ? 256 : 128;
  const auto evenly = [&](std::int64_t length) {
    return length == 0 ? 1 : divide_up(length, divide_up(length, side));
  };
  layout.grain = {.height = evenly(layout.shape.height), .width = evenly(layout.shape.width)};
  return layout;
}

}  // namespace isopleth
#endif
