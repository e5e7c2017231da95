#include "workflow/streamed_outputs.hpp"

#include <algorithm>
#include <cstring>

#include "image/driver.hpp"
#include "io/formats.hpp"
#include "io/tiff/sink.hpp"
#include "io/zarr.hpp"
#include "report/pictures.hpp"

namespace isopleth {

StreamedOutputs::StreamedOutputs(const OpenedFile& input, std::filesystem::path labels,
                                 PixelType label_type)
    : input_(input), label_type_(label_type), spool_(labels, memory_budget().open_blocks) {
  add(std::move(labels), label_type, 1, nullptr);
}

TileSink& StreamedOutputs::add(std::filesystem::path path, PixelType type, int channels,
                               FromLabels make) {
  const Shape& shape = input_.source->layout().shape;
  check_writable(path, shape, type, channels);
  const Geometry& geometry = input_.header.image.geometry;
  const bool labels = outputs_.empty();
  if (is_zarr_extension(path)) {
    auto sink =
        std::make_shared<ZarrSink>(path, Layout{shape, type, channels}, geometry, labels, spool_);
    outputs_.push_back({sink, [sink](int) { return sink->stage(); }, std::move(make)});
  } else {
    auto sink = std::make_shared<TiffSink>(shape, type, channels, geometry, spool_);
    const auto stage = [sink, path = std::move(path), &geometry, labels](int threads) {
      return sink->stage(path, geometry, {.labels = labels, .threads = threads}, Marked::yes);
    };
    outputs_.push_back({sink, stage, std::move(make)});
  }
  return *outputs_.back().sink;
}

void StreamedOutputs::add_from_labels(std::filesystem::path path, FromLabels make) {
  Image label(label_type_, {.height = 1, .width = 1});
  std::ranges::fill(label.bytes(), std::byte{0});
  const Image pixel = make(label);
  add(std::move(path), pixel.type(), pixel.channels(), std::move(make));
}

void StreamedOutputs::add_picture(std::filesystem::path path, Picture kind) {
  constexpr std::size_t most_bytes = 12 << 20;
  constexpr std::size_t rgb_size = 3;
  const Layout& layout = input_.source->layout();
  const std::int64_t pixels =
      most_bytes / std::max(rgb_size, layout.channels * size_of(layout.type));
  const Geometry& geometry = input_.header.image.geometry;
  overlay_ = {std::move(path), kind, Reduction(layout, geometry, pixels),
              Reduction({layout.shape, label_type_}, geometry, pixels)};
}

void StreamedOutputs::add_rendered(std::filesystem::path path, const TileSource& source,
                                   const Execution& execution) {
  const Layout& layout = source.layout();
  TileSink& sink = add(std::move(path), layout.type, layout.channels, nullptr);
  TilePass(layout, execution).run([&](const Box& box, Scratch& scratch, int) {
    sink.store(box, source.read(box, scratch).data);
  });
}

void* StreamedOutputs::memory(const Box& box, Scratch& scratch) {
  return outputs_[0].sink->memory(box, scratch);
}

void StreamedOutputs::store(const Box& box, const void* labels) {
  outputs_[0].sink->store(box, labels);
  Image part;
  for (const Output& output : outputs_) {
    if (!output.make) continue;
    if (part.bytes().empty()) {
      part = Image(label_type_, box.shape());
      std::memcpy(part.bytes().data(), labels, part.bytes().size());
    }
    output.sink->store(box, output.make(part).bytes().data());
  }
  if (!overlay_) return;
  Scratch scratch;
  overlay_->image.add(input_.source->read(box, scratch));
  overlay_->labels.add({box, label_type_, 1, labels});
}

void StreamedOutputs::stage_in(OutputSet& set, int threads, std::span<const Color> outline_colors) {
  for (const Output& output : outputs_) set.add(output.stage(threads));
  if (!overlay_) return;
  const auto& [path, kind, image, labels] = *overlay_;
  set.add_image(path,
                kind == Picture::overlay
                    ? overlay_picture(image.image(), labels.image(), {threads})
                    : outline_picture(image.image(), labels.image(), outline_colors, {threads}));
}

}  // namespace isopleth
