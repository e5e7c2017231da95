// Labels by a mixture. They are defined in doubles; 8-bit colors are first screened in floats.

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "cluster/clustering.hpp"
#include "cluster/gaussians.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"
#include "segment/labelers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/mixture_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef ISOPLETH_MIXTURE_SHARED
#define ISOPLETH_MIXTURE_SHARED
namespace isopleth {
/// Each class's cost as a quadratic in a color, and its center, both counted from `origin`.
struct ColorCosts {
  struct Class {
    std::array<float, term_count(3)> factors;
    std::array<float, 3> center;
  };
  std::array<double, 3> origin{};
  std::vector<Class> classes;
  /// The cheapest class is beyond doubt if the next costs this much more.
  float margin = 0;
};
}  // namespace isopleth
#endif

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Lists the pixels in doubt, and returns their number.
std::size_t screen_colors(const float* planes, const ColorCosts& costs, LabelChunk& chunk,
                          std::uint32_t* doubts) {
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> di;
  alignas(64) float errors[LabelChunk::capacity];
  std::size_t count = 0;
  for (std::size_t i = 0; i < chunk.size; i += hn::Lanes(d)) {
    const auto r = hn::LoadU(d, planes + i);
    const auto g = hn::LoadU(d, planes + LabelChunk::capacity + i);
    const auto b = hn::LoadU(d, planes + 2 * LabelChunk::capacity + i);
    auto best = hn::Set(d, FLT_MAX);
    auto second = best;
    auto label = hn::Zero(d), center_r = label, center_g = label, center_b = label;
    int number = 0;
    for (const ColorCosts::Class& own : costs.classes) {
      const auto f = [&](int term) HWY_ATTR { return hn::Set(d, own.factors[term]); };
      const auto cost =
          (f(0) + r * (f(1) + f(4) * r)) +
          (g * ((f(2) + f(5) * r) + f(6) * g) + b * ((f(3) + f(7) * r) + (f(8) * g + f(9) * b)));
      const auto cheaper = cost < best;
      second = hn::Min(second, hn::Max(best, cost));
      best = hn::Min(best, cost);
      label = hn::IfThenElse(cheaper, hn::BitCast(d, hn::Set(di, ++number)), label);
      center_r = hn::IfThenElse(cheaper, hn::Set(d, own.center[0]), center_r);
      center_g = hn::IfThenElse(cheaper, hn::Set(d, own.center[1]), center_g);
      center_b = hn::IfThenElse(cheaper, hn::Set(d, own.center[2]), center_b);
    }
    const auto gap_r = r - center_r, gap_g = g - center_g, gap_b = b - center_b;
    hn::StoreU(gap_r * gap_r + gap_g * gap_g + gap_b * gap_b, d, errors + i);
    const auto sure = second > best + hn::Set(d, costs.margin);
    hn::StoreU(hn::BitCast(di, hn::IfThenElseZero(sure, label)), di, chunk.labels + i);
    if (hn::AllTrue(d, sure)) continue;
    for (std::size_t own = i; own < std::min(i + hn::Lanes(d), chunk.size); ++own) {
      doubts[count] = static_cast<std::uint32_t>(own);
      count += chunk.labels[own] == 0 ? 1 : 0;
    }
  }
  for (std::size_t i = 0; i < chunk.size; ++i) chunk.errors[i] = errors[i];
  return count;
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

// The factors of one class's terms of the features become those of the terms of the channels.
std::array<double, term_count(3)> factors_of_channels(const double* factors, const Centers& axes) {
  std::array<double, term_count(3)> folded{factors[0]};
  const double* product = factors + 1 + axes.size();
  for (std::size_t a = 0; a < axes.size(); ++a) {
    for (std::size_t c = 0; c < 3; ++c) folded[1 + c] += factors[1 + a] * axes[a][c];
    for (std::size_t b = 0; b <= a; ++b, ++product) {
      for (std::size_t pair = 0; pair < 9; ++pair) {
        const std::size_t low = std::min(pair / 3, pair % 3);
        const std::size_t high = std::max(pair / 3, pair % 3);
        folded[4 + high * (high + 1) / 2 + low] += *product * axes[a][pair / 3] * axes[b][pair % 3];
      }
    }
  }
  return folded;
}

// None if floats would leave many colors in doubt, as they do beside a very narrow class.
std::optional<ColorCosts> color_costs(const Model::Classes& classes) {
  const Mixture& mixture = *classes.mixture;
  ColorCosts costs;
  double reach = 0;
  for (std::size_t c = 0; c < 3; ++c) {
    const double origin = costs.origin[c] = mixture.origin[c];
    reach = std::max({reach, origin, 255 - origin});
    if (reach > 255 || static_cast<float>(origin) != origin) return std::nullopt;
  }
  const std::vector<double> factors = cost_factors(mixture);
  for (std::size_t j = 0; j < classes.centers.size(); ++j) {
    const auto folded =
        factors_of_channels(&factors[j * term_count(mixture.axes.size())], mixture.axes);
    ColorCosts::Class& own = costs.classes.emplace_back();
    double size = 0;
    for (std::size_t t = 0; t < folded.size(); ++t) {
      own.factors[t] = static_cast<float>(folded[t]);
      size += std::abs(folded[t]) * (t == 0 ? 1 : t < 4 ? reach : reach * reach);
    }
    for (std::size_t c = 0; c < 3; ++c)
      own.center[c] = static_cast<float>(classes.centers[j][c] - costs.origin[c]);
    // Fewer than 12 roundings of half an epsilon touch a term, in each of two costs.
    costs.margin = std::max(costs.margin, static_cast<float>(12 * FLT_EPSILON * size));
  }
  if (!(costs.margin < 1)) return std::nullopt;
  return costs;
}

class MixtureLabeler {
 public:
  MixtureLabeler(const Model::Classes& classes, const Layout& layout)
      : centers_(classes.centers), costs_(*classes.mixture) {
    if (layout.type == PixelType::uint8 && layout.channels == 3) colors_ = color_costs(classes);
  }

  void operator()(const Tile& tile, void* labels, Tally* tally) const {
    const std::size_t channels = tile.channels;
    // Few enough pixels for their doubles to stay in cache.
    const std::size_t most =
        std::clamp(4 * LabelChunk::capacity / channels / mixture_block * mixture_block,
                   mixture_block, LabelChunk::capacity);
    std::vector<double> buffer(most * channels);
    std::vector<float> planes(colors_ ? 3 * LabelChunk::capacity : 0);
    for (LabelChunk chunk; chunk.first < tile.box.pixels(); chunk.first += most) {
      chunk.size = std::min(most, tile.box.pixels() - chunk.first);
      if (colors_) {
        label_colors(tile, chunk, planes.data(), buffer.data());
      } else {
        label(as_doubles(tile, chunk.first * channels, chunk.size * channels, buffer.data()),
              chunk);
      }
      store_chunk(chunk, tile.valid, static_cast<int>(centers_.size()), labels, tally);
    }
  }

 private:
  void label(const double* values, LabelChunk& chunk) const {
    const std::size_t channels = centers_[0].size();
    costs_.labels(values, chunk.size, chunk.labels);
    for (std::size_t i = 0; i < chunk.size; ++i)
      chunk.errors[i] =
          squared_gap({values + i * channels, channels}, centers_[chunk.labels[i] - 1]);
  }

  void label_colors(const Tile& tile, LabelChunk& chunk, float* planes, double* buffer) const {
    as_float_planes(tile, chunk.first, chunk.size, colors_->origin.data(), planes,
                    LabelChunk::capacity);
    std::uint32_t places[LabelChunk::capacity];
    LabelChunk doubts;
    doubts.size = ISOPLETH_DISPATCH(screen_colors)(planes, *colors_, chunk, places);
    if (doubts.size == 0) return;
    for (std::size_t i = 0; i < doubts.size; ++i)
      std::copy_n(tile.values<std::uint8_t>() + 3 * (chunk.first + places[i]), 3, buffer + 3 * i);
    label(buffer, doubts);
    for (std::size_t i = 0; i < doubts.size; ++i) {
      chunk.labels[places[i]] = doubts.labels[i];
      chunk.errors[places[i]] = doubts.errors[i];
    }
  }

  Centers centers_;
  MixtureCosts costs_;
  std::optional<ColorCosts> colors_;
};

}  // namespace

Labeler mixture_labeler(const Model::Classes& classes, const Layout& layout) {
  return MixtureLabeler(classes, layout);
}

}  // namespace isopleth
#endif
