#include <algorithm>

#include "cluster/clustering.hpp"
#include "image/tile_values.hpp"
#include "segment/label.hpp"

namespace isopleth {
namespace {

/// Takes a pixel to be a blend of its class and one other, so that its value lies on the line
/// between their centers.
class Unmixing {
 public:
  explicit Unmixing(Centers centers) : centers_(std::move(centers)) {
    for (const std::vector<double>& center : centers_) {
      auto& others = others_.emplace_back();
      for (std::size_t j = 0; j < centers_.size(); ++j) {
        if (const double gap = squared_gap(center, centers_[j]); gap > 0)
          others.emplace_back(gap, j);
      }
      std::ranges::sort(others);
    }
  }

  /// `labels` and `values` hold all the pixels that `pixel` and its `neighbors` index.
  template <class Label>
  void share(const Label* labels, const double* values, std::size_t pixel,
             std::span<const std::size_t> neighbors, float* shares) const {
    const std::size_t own = labels[pixel] - 1;
    const std::vector<double>& center = centers_[own];
    double best = 0;
    double part = 0;
    std::size_t partner = own;
    for (const auto& [gap, other] : others_[own]) {
      const auto toward = [&, &end = centers_[other]](std::size_t at) {
        double sum = 0;
        for (std::size_t c = 0; c < center.size(); ++c)
          sum += (values[at * center.size() + c] - center[c]) * (end[c] - center[c]);
        return sum;
      };
      const double along = toward(pixel);
      if (!(along > 0)) continue;
      const double blend = std::min(1.0, along / gap);
      // How much of the squared error it explains. Of classes in one line, the nearest stays.
      const double explained = blend * (2 * along - blend * gap);
      constexpr double rounding = 1 + 1e-9;
      if (!(explained > best * rounding)) continue;
      // Noise within a class is no blend: it leans each pixel another way.
      const auto has_label = [&, label = other + 1](std::size_t at) { return labels[at] == label; };
      if (std::ranges::none_of(neighbors, has_label) &&
          !std::ranges::all_of(neighbors, [&](std::size_t at) { return toward(at) > 0; }))
        continue;
      best = explained;
      part = blend;
      partner = other;
    }
    shares[partner] = static_cast<float>(part);
    shares[own] = 1 - shares[partner];
  }

 private:
  Centers centers_;
  /// For each class, the others with their squared distances, nearest first.
  std::vector<std::vector<std::pair<double, std::size_t>>> others_;
};

class Fractions : public TileSource {
 public:
  Fractions(const Layout& layout, SourcePtr values, SourcePtr labels, const Centers& centers)
      : TileSource(layout),
        values_(std::move(values)),
        labels_(std::move(labels)),
        unmixing_(centers),
        offsets_(Stencil(layout.shape, unit_spacing, 1).offsets) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Box held = grown(box, {1, 1, 1}, layout().shape);
    const Tile tile = values_->read(held, scratch);
    const Tile labels = labels_->read(held, scratch);
    const std::size_t count = held.pixels() * tile.channels;
    const double* values = as_doubles(tile, 0, count, scratch.take<double>(count));
    auto* shares = scratch.take<float>(box.pixels() * layout().channels);
    std::fill_n(shares, box.pixels() * layout().channels, 0);
    if (labels.type == PixelType::uint8) {
      share_box(labels.values<std::uint8_t>(), values, held, box, shares);
    } else {
      share_box(labels.values<std::uint16_t>(), values, held, box, shares);
    }
    return {box, PixelType::float32, layout().channels, shares};
  }

 private:
  template <class Label>
  void share_box(const Label* labels, const double* values, const Box& held, const Box& box,
                 float* shares) const {
    std::vector<std::size_t> neighbors;
    for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
      for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
        for (std::int64_t x = box.x; x < box.x + box.width; ++x, shares += layout().channels) {
          if (labels[held.index(z, y, x)] == 0) continue;
          neighbors.clear();
          for (const auto& [dz, dy, dx] : offsets_) {
            if (!lies_in(layout().shape, z + dz, y + dy, x + dx)) continue;
            const std::size_t at = held.index(z + dz, y + dy, x + dx);
            if (labels[at] != 0) neighbors.push_back(at);
          }
          unmixing_.share(labels, values, held.index(z, y, x), neighbors, shares);
        }
      }
    }
  }

  SourcePtr values_;
  SourcePtr labels_;
  Unmixing unmixing_;
  std::vector<Position> offsets_;
};

}  // namespace

SourcePtr fractions_of(const LocalImage& image, const Fit& fit, const Execution& execution) {
  const SourcePtr labels = labels_in_context(image, fit, execution);
  Layout layout = labels->layout();
  layout.type = PixelType::float32;
  layout.channels = fit.model.k();
  ++layout.border;
  // Blocks, as each slice also needs the next ones.
  if (layout.shape.depth > 1) layout = in_blocks(layout, {1, layout.border, layout.border});
  return image.core_of(std::make_shared<Fractions>(
      layout, image.prepared(fit.model.preparation, fit.correction, execution), labels,
      fit.model.classes.centers));
}

}  // namespace isopleth
