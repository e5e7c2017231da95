// Labeling by a model from strokes.

#include <algorithm>

#include "filter/pyramid.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "segment/labelers.hpp"
#include "segment/strokes.hpp"

namespace isopleth {
namespace {

static_assert(LabelChunk::capacity == longest_upsampled_row);

// Labels are made as 16 bits, and handed out in the layout's type.
Tile tile_of_labels(const Box& box, PixelType type, const std::uint16_t* labels, Scratch& scratch) {
  if (type == PixelType::uint16) return {box, type, 1, labels};
  auto* narrow = scratch.take<std::uint8_t>(box.pixels());
  std::copy_n(labels, box.pixels(), narrow);
  return {box, type, 1, narrow};
}

class PrototypeLabels : public TileSource {
 public:
  PrototypeLabels(const Layout& layout, SourcePtr values, const Model& model)
      : TileSource(layout),
        values_(std::move(values)),
        prototypes_(*model.prototypes),
        nearest_(plane_labeler(prototypes_.features)),
        k_(model.k()) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    auto* labels = scratch.take<std::uint16_t>(box.pixels());
    for_each_slice(box, scratch, [&](const Box& slice, std::size_t first, Scratch& own) {
      label_slice(slice, labels + first, own);
    });
    Tile tile = tile_of_labels(box, layout().type, labels, scratch);
    auto* valid = scratch.take<std::uint8_t>(box.pixels());
    std::transform(labels, labels + box.pixels(), valid, [](auto label) { return label != 0; });
    tile.valid = valid;
    return tile;
  }

 private:
  void label_slice(const Box& box, std::uint16_t* out, Scratch& scratch) const {
    const Box around = aligned_around(box, guided_border, guided_step, layout().shape);
    const PyramidFeatures features = local_features(*values_, prototypes_.bands, around, scratch);
    auto* labels = scratch.take<std::uint16_t>(around.pixels());
    label_nearest(features, around, labels, scratch);
    const PyramidLevel guide = PyramidLevel{{}, around.height, around.width}.blank(scratch);
    for (std::int64_t y = 0; y < around.height; ++y) {
      std::copy_n(features.gray.values + features.box.index(box.z, around.y + y, around.x),
                  around.width, guide.row(y));
    }
    follow_edges(guide, k_, labels, scratch);
    for (std::int64_t y = 0; y < box.height; ++y)
      std::copy_n(labels + around.index(box.z, box.y + y, box.x), box.width, out + y * box.width);
  }

  void label_nearest(const PyramidFeatures& features, const Box& box, std::uint16_t* labels,
                     Scratch& scratch) const {
    const std::vector<double>& weights = prototypes_.weights;
    auto* planes = scratch.take<float>(weights.size() * chunk_plane_size);
    // The search reads whole vectors.
    std::fill_n(planes, weights.size() * chunk_plane_size, 0.0F);
    LabelChunk chunk;
    for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
      for (std::int64_t x = box.x; x < box.x + box.width; x += longest_upsampled_row) {
        const std::int64_t count = std::min(longest_upsampled_row, box.x + box.width - x);
        for (std::size_t f = 0; f < weights.size(); ++f) {
          features.read_row(f, y, x, count, static_cast<float>(weights[f]),
                            planes + f * chunk_plane_size);
        }
        chunk.size = count;
        nearest_(planes, chunk);
        // None is nearest if all distances overflow.
        for (std::int64_t i = 0; i < count; ++i)
          labels[i] = prototypes_.labels[std::max(chunk.labels[i], 1) - 1];
        if (features.valid != nullptr) {
          clear_left_out(features.valid + features.box.index(box.z, y, x), count, labels,
                         sizeof(*labels));
        }
        labels += count;
      }
    }
  }

  SourcePtr values_;
  Prototypes prototypes_;
  PlaneLabeler nearest_;
  int k_;
};

class PaintedOver : public TileSource {
 public:
  PaintedOver(SourcePtr labels, Strokes strokes)
      : TileSource(labels->layout()), labels_(std::move(labels)), strokes_(std::move(strokes)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    Tile tile = labels_->read(box, scratch);
    tile.data = tile.type == PixelType::uint8 ? paint<std::uint8_t>(tile, scratch)
                                              : paint<std::uint16_t>(tile, scratch);
    return tile;
  }

 private:
  template <class Label>
  const void* paint(const Tile& tile, Scratch& scratch) const {
    const Box& box = tile.box;
    auto* labels = scratch.take<Label>(box.pixels());
    std::copy_n(tile.values<Label>(), box.pixels(), labels);
    for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
      const auto from_row = [&](std::int64_t y) {
        return std::ranges::lower_bound(strokes_, reading_place({{box.frame, z, y}}), {},
                                        reading_place);
      };
      for (const auto& [run, label] : std::span(from_row(box.y), from_row(box.y + box.height))) {
        const std::int64_t end = std::min(run.x + run.width, box.x + box.width);
        for (std::int64_t x = std::max(run.x, box.x); x < end; ++x) {
          if (Label& own = labels[box.index(z, run.y, x)]; own != 0) own = label;
        }
      }
    }
    return labels;
  }

  SourcePtr labels_;
  Strokes strokes_;
};

}  // namespace

SourcePtr prototype_labels(const SourcePtr& values, const Model& model) {
  Layout layout = in_feature_tiles(values->layout());
  layout.type = label_type(model.k());
  layout.channels = 1;
  return std::make_shared<PrototypeLabels>(layout, values, model);
}

std::array<std::int64_t, 3> prototype_border(const Prototypes& prototypes) {
  constexpr int in_slice = feature_border + guided_border + guided_step;
  return {prototypes.bands.slice_reach, in_slice, in_slice};
}

SourcePtr keep_painted(const SourcePtr& labels, Strokes strokes) {
  return strokes.empty() ? labels : std::make_shared<PaintedOver>(labels, std::move(strokes));
}

}  // namespace isopleth
