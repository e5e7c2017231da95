#include "segment/study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <tuple>

#include "filter/pyramid.hpp"
#include "filter/window.hpp"
#include "image/driver.hpp"
#include "image/view_source.hpp"
#include "isopleth/error.hpp"
#include "segment/preparation.hpp"

namespace isopleth {
namespace {

/// Copies of one image would keep the same pixels when their samples are thinned. Each gets its
/// number as a salt; which one gets which does not matter.
class CopyCounter {
 public:
  void tell_apart(Summary& summary) {
    tell_apart(summary.neighborhoods);
    if (auto* bands = std::get_if<BandSample>(&summary.values)) tell_apart(bands->sample);
  }

 private:
  void tell_apart(PixelSample& sample) {
    if (sample.size() == 0) return;
    const std::uint64_t key = fingerprint(sample);
    const std::lock_guard lock(mutex_);
    if (const std::uint64_t earlier = copies_[key]++; earlier > 0) scatter_ranks(sample, earlier);
  }

  std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> copies_;
};

/// Finds out whether all images have the same summary, as copies of one do.
class Sameness {
 public:
  void see(const Summary& summary) {
    if (differ_) return;
    Summary own = summary;
    const Points points = take_points(own);
    Signature signature{fingerprint(summary.neighborhoods), points.values, points.weights};
    const std::lock_guard lock(mutex_);
    if (!first_) first_.emplace(summary, signature);
    if (signature != first_->second) differ_ = true;
  }

  std::optional<Summary> common() && {
    if (differ_ || !first_) return std::nullopt;
    return std::move(first_->first);
  }

 private:
  using Signature = std::tuple<std::uint64_t, std::vector<double>, std::vector<double>>;

  std::mutex mutex_;
  std::atomic<bool> differ_ = false;
  std::optional<std::pair<Summary, Signature>> first_;
};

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

class RegionSource : public TileSource {
 public:
  RegionSource(const Layout& layout, SourcePtr whole, const Region& region)
      : TileSource(layout), whole_(std::move(whole)), region_(region) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    Tile tile = whole_->read(region_.in_image(box), scratch);
    tile.box = box;
    return tile;
  }

 private:
  SourcePtr whole_;
  Region region_;
};

}  // namespace

ImageKind common_kind(const ImageKind& kind, const Layout& image) {
  const auto [fewer, more] = std::minmax(kind.channels, image.channels);
  if (fewer != more && !(fewer == 1 && more == 3)) {
    throw Error(fmt::format("images with {} and with {} channels cannot be fitted together",
                            image.channels, kind.channels));
  }
  return {more, std::max(kind.type, image.type), kind.mixed || kind.type != image.type};
}

LocalImage::LocalImage(SourcePtr source, const std::optional<PerAxis>& spacing)
    : StudyImage(source->layout(), spacing),
      source_(std::move(source)),
      core_{.shape = layout().shape} {}

LocalImage::LocalImage(const ImageView& view, const std::optional<PerAxis>& spacing)
    : LocalImage(std::make_shared<ViewSource>(view), spacing) {
  keeps_denoised_ = true;
}

LocalImage::LocalImage(const Chunk& chunk) : LocalImage(std::make_shared<ChunkSource>(chunk), {}) {
  core_ = chunk.core;
}

SourcePtr LocalImage::prepared(const Preparation& preparation, const Correction& correction,
                               const Execution& execution) const {
  if (!correction.changes_values()) return prepare(source_, preparation);
  SourcePtr values = corrected(source_, correction);
  if (keeps_denoised_ && correction.denoises()) {
    if (denoised_.shape() != layout().shape) denoised_ = render(*values, execution);
    values = std::make_shared<ViewSource>(denoised_.view());
  }
  // The range is already applied, and of several channels the choice.
  Preparation rest = preparation;
  rest.range.clear();
  if (layout().channels == 1) return prepare(values, rest);
  rest.input_channels = values->layout().channels;
  rest.channels.clear();
  return prepare(values, rest);
}

SourcePtr LocalImage::core_of(SourcePtr whole) const {
  Layout layout = whole->layout();
  if (layout.shape == core_.shape) return whole;
  layout.shape = core_.shape;
  return std::make_shared<RegionSource>(layout, std::move(whole), core_);
}

LatticeSample LocalImage::sample(const Preparation& preparation, const Correction& correction,
                                 const Lattice& lattice, const Execution& execution) const {
  return sample_lattice(*prepared(preparation, correction, execution), core_, lattice, execution);
}

Summary LocalImage::summarize(const Preparation& preparation, const Correction& correction,
                              const SummaryPlan& plan, const Execution& execution) const {
  return isopleth::summarize(*prepared(preparation, correction, execution), core_, plan, execution);
}

Position chunk_border(const Preparation& preparation, const Position& of_correction,
                      const Position& beyond) {
  const int window = (preparation.box ? preparation.box->window / 2 : 0) +
                     reconstruction_border(preparation.reconstruction) +
                     (preparation.texture ? feature_border : 0);
  return {of_correction[0] + beyond[0], of_correction[1] + window + beyond[1],
          of_correction[2] + window + beyond[2]};
}

Study study_of(std::span<const LocalImage> images) {
  if (images.empty()) throw Error("there is no image to fit");
  ImageKind kind{images[0].layout().channels, images[0].layout().type};
  for (const LocalImage& image : images) kind = common_kind(kind, image.layout());
  return {kind, images.size(), [images](const SummaryPass& pass, const Execution& execution) {
            return summarize_each(images.size(), execution,
                                  [&](std::size_t i, const Execution& own) {
                                    return images[i].summarize(i, pass, own);
                                  });
          }};
}

Summary summarize_each(
    std::size_t count, const Execution& execution,
    const std::function<std::optional<Summary>(std::size_t, const Execution&)>& summarize) {
  const auto tasks = static_cast<std::int64_t>(count);
  const int workers = worker_count(execution.threads, tasks);
  std::vector<std::optional<Summary>> parts(workers);
  CopyCounter copies;
  Sameness sameness;
  const Progress progress(execution, divide_up(tasks, workers));
  run_tasks(tasks, workers, [&](std::int64_t i, int worker) {
    Execution own = progress.execution();
    if (workers > 1) own.threads = 1;
    if (worker != 0) own.progress = nullptr;
    std::optional<Summary> summary = summarize(i, own);
    if (!summary) return;
    if (count > 1 && summary->neighborhoods.size() > 0) sameness.see(*summary);
    if (count > 1) copies.tell_apart(*summary);
    merge(parts[worker], std::move(*summary));
  });
  progress.finish();
  Summary all = merged(std::move(parts));
  // Copies of an image tell no more than it does, so they get its very model.
  std::optional<Summary> one = std::move(sameness).common();
  return one && one->pixels * tasks == all.pixels ? std::move(*one) : std::move(all);
}

}  // namespace isopleth
