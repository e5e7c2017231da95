#include "segment/chunk.hpp"

#include "image/pixel_type.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "segment/label.hpp"
#include "segment/preparation.hpp"
#include "summary/neighborhood.hpp"

namespace isopleth {
namespace {

// The whole image, of which only the chunk can be read. Samples rank pixels by their place in the
// image, and filters pad at its edge alone.
class ChunkSource : public TileSource {
 public:
  explicit ChunkSource(const Chunk& chunk)
      : TileSource(whole_layout(chunk)),
        pixels_(chunk.pixels),
        held_{chunk.first, chunk.pixels.shape} {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Box own = held_.in_region(box);
    const Shape& size = held_.shape;
    if (std::min({own.frame, own.z, own.y, own.x}) < 0 || own.frame >= size.frames ||
        own.z + own.depth > size.depth || own.y + own.height > size.height ||
        own.x + own.width > size.width) {
      throw Error("a chunk lacks pixels that the method needs");
    }
    Tile tile = pixels_.read(own, scratch);
    tile.box = box;
    return tile;
  }

 private:
  static Layout whole_layout(const Chunk& chunk) {
    Layout layout = ViewSource(chunk.pixels).layout();
    layout.shape = chunk.image;
    return layout;
  }

  ViewSource pixels_;
  Region held_;
};

int filter_border(const Preparation& preparation) {
  const ImageView no_pixels{.channels = preparation.input_channels};
  return prepare(std::make_shared<ViewSource>(no_pixels), preparation)->layout().border;
}

}  // namespace

int summary_border(const Preparation& preparation, const SummaryPlan& plan) {
  return filter_border(preparation) + (plan.neighborhoods ? neighborhood_radius : 0);
}

int label_border(const Model& model) {
  return filter_border(model.preparation) + model.median / 2;
}

Summary summarize_chunk(const Chunk& chunk, const Preparation& preparation, const SummaryPlan& plan,
                        const Execution& execution) {
  const SourcePtr source = prepare(std::make_shared<ChunkSource>(chunk), preparation);
  return summarize(*source, chunk.core, plan, execution);
}

Tally tally_chunk(const Chunk& chunk, const Model& model, const ImageView& labels,
                  const Execution& execution) {
  if (labels.shape != chunk.core.shape || labels.type != label_type(model.k())) {
    throw Error("the labels are not those of the chunk");
  }
  const SourcePtr source = prepare(std::make_shared<ChunkSource>(chunk), model.preparation);
  const ViewSource label_source(labels);
  const auto begin = [&] { return Tally{std::vector<std::int64_t>(model.k() + 1)}; };
  const auto scan = [&](Tally& tally, const Box& box, Scratch& scratch) {
    tally_labels(source->read(chunk.core.in_image(box), scratch),
                 label_source.read(box, scratch).data, model.classes.centers, tally);
  };
  Tally total = begin();
  for (const Tally& part : chunk.core.pass(source->layout(), execution).scan(begin, scan)) {
    total.add(part);
  }
  return total;
}

}  // namespace isopleth
