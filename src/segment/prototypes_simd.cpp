// Labeling by prototypes.

#include <algorithm>
#include <cfloat>

#include "image/pixel_type.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"
#include "segment/prototypes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "segment/prototypes_simd.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef ISOPLETH_PROTOTYPES_SHARED
#define ISOPLETH_PROTOTYPES_SHARED
namespace isopleth {
using AlongAxes = std::array<float, prototype_axes>;

struct FloatPrototypes {
  struct Class {
    int label = 0;
    float weight = 1;
    std::vector<AlongAxes> places;
  };
  /// One for each feature.
  std::vector<AlongAxes> projection;
  std::vector<Class> classes;
};
}  // namespace isopleth
#endif

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// The padding takes whole vectors, and keeps the rows out of each other's cache sets.
using AxisRows = float[prototype_axes][longest_upsampled_row + 80];

// The projection is linear, so each feature is projected at its own level, and only the sums are
// interpolated. Coarse features then cost next to nothing.
class Projector {
 public:
  Projector(const PyramidFeatures& features, std::span<const AlongAxes> projection, const Box& box,
            Scratch& scratch)
      : features_(features), projection_(projection) {
    constexpr std::int64_t step = 1 << coarsest_level;
    const Box& held = features.box;
    top_ = (box.y - held.y) / step * step;
    left_ = (box.x - held.x) / step * step;
    // With the next sample of the coarsest level.
    const auto end = [](std::int64_t past, std::int64_t length) {
      return std::min(divide_up(past, step) * step + 1, length);
    };
    const std::int64_t height = end(box.y - held.y + box.height, held.height) - top_;
    const std::int64_t width = end(box.x - held.x + box.width, held.width) - left_;
    for (level_ = coarsest_level; level_ > 0; --level_)
      sum_level(divide_up(height, 1 << level_), divide_up(width, 1 << level_), scratch);
  }

  /// In the image's coordinates.
  void read_row(std::int64_t y, std::int64_t x, std::int64_t count, AxisRows& rows) {
    RowStarts starts;
    std::ranges::copy(rows, starts.begin());
    sum_row(y - features_.box.y - top_, x - features_.box.x - left_, count, starts);
  }

 private:
  using RowStarts = std::array<float*, prototype_axes>;

  void sum_row(std::int64_t y, std::int64_t x, std::int64_t count, const RowStarts rows) {
    for (int a = 0; a < prototype_axes; ++a) {
      if (level_ == coarsest_level) {
        std::fill_n(rows[a], count, 0.0F);
      } else {
        upsample_row(coarser_[a], y, x, count, 1, rows[a]);
      }
    }
    terms_.clear();
    for (std::size_t f = 0; f < projection_.size(); ++f) {
      const PyramidLevel& plane = features_.planes[f];
      if (plane.level != level_) continue;
      const float* values = plane.row((top_ >> level_) + y) + (left_ >> level_) + x;
      terms_.emplace_back(values, projection_[f]);
      // Kept rows lie too far apart for the processor to foresee the next.
      if ((top_ >> level_) + y + 1 < plane.height) {
        for (std::int64_t i = 0; i < count; i += 16) hwy::Prefetch(values + plane.width + i);
      }
    }
    const auto add_terms = [rows, terms = std::span(terms_)](auto d, std::int64_t i) HWY_ATTR {
      hn::Vec<decltype(d)> sums[prototype_axes];
      for (int a = 0; a < prototype_axes; ++a) sums[a] = hn::LoadU(d, rows[a] + i);
      for (const auto& [values, weights] : terms) {
        const auto value = hn::LoadU(d, values + i);
        for (int a = 0; a < prototype_axes; ++a)
          sums[a] = hn::Add(sums[a], hn::Mul(hn::Set(d, weights[a]), value));
      }
      for (int a = 0; a < prototype_axes; ++a) hn::StoreU(sums[a], d, rows[a] + i);
    };
    const hn::ScalableTag<float> wide;
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(wide));
    std::int64_t i = 0;
    for (; i + lanes <= count; i += lanes) add_terms(wide, i);
    for (; i < count; ++i) add_terms(hn::CappedTag<float, 1>(), i);
  }

  void sum_level(std::int64_t height, std::int64_t width, Scratch& scratch) {
    std::array<PyramidLevel, prototype_axes> sums;
    for (PyramidLevel& sum : sums) sum = PyramidLevel{{}, height, width, 1}.blank(scratch);
    for (std::int64_t y = 0; y < height; ++y) {
      for (std::int64_t x = 0; x < width; x += longest_upsampled_row) {
        RowStarts rows;
        for (int a = 0; a < prototype_axes; ++a) rows[a] = sums[a].row(y) + x;
        sum_row(y, x, std::min(longest_upsampled_row, width - x), rows);
      }
    }
    coarser_ = sums;
  }

  const PyramidFeatures& features_;
  std::span<const AlongAxes> projection_;
  /// The corner of the sums among the features' pixels.
  std::int64_t top_ = 0;
  std::int64_t left_ = 0;
  int level_ = 0;
  /// The sums of all levels above that one, which to it are of level 1.
  std::array<PyramidLevel, prototype_axes> coarser_;
  /// The row of each feature of that level, with its weights.
  std::vector<std::pair<const float*, AlongAxes>> terms_;
};

// It writes whole pairs of vectors, which share the loads of each prototype.
void search_row(const AxisRows& rows, std::int64_t count, const FloatPrototypes& prototypes,
                std::uint16_t* labels, float* margins) {
  const hn::CappedTag<float, 16> d;
  const hn::RebindToSigned<decltype(d)> di;
  const hn::Rebind<std::uint16_t, decltype(d)> narrow;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  for (std::int64_t i = 0; i < count; i += 2 * lanes) {
    hn::Vec<decltype(d)> best[2]{hn::Set(d, FLT_MAX / 2), hn::Set(d, FLT_MAX / 2)};
    hn::Vec<decltype(d)> second[2]{best[0], best[1]};
    const auto first = hn::Set(di, prototypes.classes[0].label);
    hn::Vec<decltype(di)> label[2]{first, first};
    for (const FloatPrototypes::Class& own : prototypes.classes) {
      hn::Vec<decltype(d)> nearest[2]{hn::Set(d, FLT_MAX), hn::Set(d, FLT_MAX)};
      for (const AlongAxes& place : own.places) {
        for (int v = 0; v < 2; ++v) {
          const auto square = [&](int a) HWY_ATTR {
            const auto gap = hn::Sub(hn::Set(d, place[a]), hn::Load(d, rows[a] + i + v * lanes));
            return hn::Mul(gap, gap);
          };
          auto distance = square(0);
          for (int a = 1; a < prototype_axes; ++a) distance = hn::Add(distance, square(a));
          nearest[v] = hn::Min(nearest[v], distance);
        }
      }
      for (int v = 0; v < 2; ++v) {
        const auto weighted = hn::Mul(nearest[v], hn::Set(d, own.weight));
        label[v] = hn::IfThenElse(hn::RebindMask(di, hn::Lt(weighted, best[v])),
                                  hn::Set(di, own.label), label[v]);
        second[v] = hn::Min(second[v], hn::Max(best[v], weighted));
        best[v] = hn::Min(best[v], weighted);
      }
    }
    for (int v = 0; v < 2; ++v) {
      const auto sum = hn::Max(hn::Add(second[v], best[v]), hn::Set(d, FLT_MIN));
      hn::StoreU(hn::Div(hn::Sub(second[v], best[v]), sum), d, margins + i + v * lanes);
      hn::StoreU(hn::DemoteTo(narrow, label[v]), narrow, labels + i + v * lanes);
    }
  }
}

// Each pixel's nearest class, and its margin over the next, from 0 to 1.
void search_box(const PyramidFeatures& features, const FloatPrototypes& prototypes, const Box& box,
                std::uint16_t* labels, float* margins, Scratch& scratch) {
  Projector projector(features, prototypes.projection, box, scratch);
  HWY_ALIGN AxisRows rows = {};
  for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
    for (std::int64_t x = box.x; x < box.x + box.width; x += longest_upsampled_row) {
      const std::int64_t count = std::min(longest_upsampled_row, box.x + box.width - x);
      const std::size_t first = box.index(box.z, y, x);
      projector.read_row(y, x, count, rows);
      search_row(rows, count, prototypes, labels + first, margins + first);
      if (features.valid != nullptr) {
        clear_left_out(features.valid + features.box.index(box.z, y, x), count, labels + first,
                       sizeof(*labels));
      }
    }
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

FloatPrototypes prototypes_in_floats(const Prototypes& prototypes) {
  FloatPrototypes floats{std::vector<AlongAxes>(prototypes.projection[0].size())};
  for (std::size_t f = 0; f < floats.projection.size(); ++f) {
    for (int a = 0; a < prototype_axes; ++a)
      floats.projection[f][a] = static_cast<float>(prototypes.projection[a][f]);
  }
  for (std::size_t p = 0; p < prototypes.labels.size(); ++p) {
    const int label = prototypes.labels[p];
    if (p == 0 || label != prototypes.labels[p - 1])
      floats.classes.push_back(
          {label, static_cast<float>(prototypes.weights[floats.classes.size()])});
    std::ranges::transform(prototypes.places[p],
                           floats.classes.back().places.emplace_back().begin(),
                           [](double value) { return static_cast<float>(value); });
  }
  return floats;
}

class PrototypeLabels : public TileSource {
 public:
  PrototypeLabels(const Layout& layout, SourcePtr values, const Model& model,
                  std::shared_ptr<const KeptFeatures> kept)
      : TileSource(layout),
        values_(std::move(values)),
        kept_(std::move(kept)),
        bands_(model.prototypes->bands),
        prototypes_(prototypes_in_floats(*model.prototypes)),
        k_(model.k()) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    return layout().type == PixelType::uint8 ? read_as<std::uint8_t>(box, scratch)
                                             : read_as<std::uint16_t>(box, scratch);
  }

 private:
  template <class Label>
  Tile read_as(const Box& box, Scratch& scratch) const {
    auto* labels = scratch.take<Label>(box.pixels());
    auto* valid = scratch.take<std::uint8_t>(box.pixels());
    for_each_slice(box, scratch, [&](const Box& slice, std::size_t first, Scratch& own) {
      const Box around = aligned_around(slice, guided_border, guided_step, layout().shape);
      const std::uint16_t* found = label_slice(around, own);
      for (std::int64_t y = 0; y < box.height; ++y) {
        std::copy_n(found + around.index(slice.z, box.y + y, box.x), box.width,
                    labels + first + y * box.width);
      }
    });
    std::transform(labels, labels + box.pixels(), valid, [](Label label) { return label != 0; });
    return {box, layout().type, 1, labels, valid};
  }

  const std::uint16_t* label_slice(const Box& box, Scratch& scratch) const {
    constexpr std::size_t widest_pair = 32;
    const PyramidFeatures features = kept_->around(*values_, bands_, box, scratch);
    auto* labels = scratch.take<std::uint16_t>(box.pixels() + widest_pair);
    auto* margins = scratch.take<float>(box.pixels() + widest_pair);
    ISOPLETH_DISPATCH(search_box)(features, prototypes_, box, labels, margins, scratch);
    const PyramidLevel guide = PyramidLevel{{}, box.height, box.width}.blank(scratch);
    for (std::int64_t y = 0; y < box.height; ++y) {
      std::copy_n(features.gray.values + features.box.index(box.z, box.y + y, box.x), box.width,
                  guide.row(y));
    }
    follow_edges(guide, k_, margins, labels, scratch);
    return labels;
  }

  SourcePtr values_;
  std::shared_ptr<const KeptFeatures> kept_;
  Bands bands_;
  FloatPrototypes prototypes_;
  int k_;
};

}  // namespace

SourcePtr prototype_labels(const SourcePtr& values, const Model& model,
                           std::shared_ptr<const KeptFeatures> kept) {
  Layout layout = in_feature_tiles(values->layout());
  layout.type = label_type(model.k());
  layout.channels = 1;
  if (!kept) kept = std::make_shared<KeptFeatures>(0);
  return std::make_shared<PrototypeLabels>(layout, values, model, std::move(kept));
}

std::array<std::int64_t, 3> prototype_border(const Prototypes& prototypes) {
  constexpr int in_slice = feature_border + guided_border + guided_step;
  return {prototypes.bands.slice_reach, in_slice, in_slice};
}

}  // namespace isopleth
#endif
