#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "io/spool.hpp"
#include "io/tiff/page.hpp"

namespace isopleth {

/// The pages that an image is written as, and their strips or tiles.
struct TiffPlan {
  /// Writes a page's samples of a box of depth 1 from `to` on. Called on any thread.
  using Fill = std::function<void(const Box& box, int channel, std::byte* to, const Strides&)>;

  TiffPlan(const Shape& whole, PixelType type, int channels, const Geometry& geometry);

  int channels() const { return channel_pages * page.samples; }
  std::int64_t block_count() const {
    return shape.frames * shape.depth * channel_pages * page.block_count();
  }

  /// A single tiled page is the base of a pyramid. The next level has every `level_step`th pixel,
  /// so labels stay labels. None follows one that fits a tile.
  std::optional<TiffPlan> next_level() const;
  static constexpr std::int64_t level_step = 4;

  Shape shape;
  TiffPage page;
  /// The pages of each plane.
  int channel_pages = 1;
  bool is_reduced = false;
};

/// Makes a TIFF of tiles that come in any shape and order, with the bytes that `write` gives the
/// whole image. The thread that completes a block compresses it, and it then waits in the spool.
class TiffSink : public TileSink {
 public:
  TiffSink(const Shape& shape, PixelType type, int channels, const Geometry& geometry, Spool& spool)
      : TiffSink({shape, type, channels, geometry}, spool) {}
  TiffSink(const TiffPlan& plan, Spool& spool);

  void* memory(const Box& box, Scratch& scratch) override;
  void store(const Box& box, const void* pixels) override;

  /// Once, after every pixel is stored.
  StagedFile stage(const std::filesystem::path& path, const Geometry& geometry,
                   const WriteOptions& options, Marked marked = Marked::no);

 private:
  struct OpenBlock {
    std::int64_t pixels = 0;
    std::vector<std::pair<Box, Spool::Item>> pieces;
  };

  Strides strides_of(const Box& box) const;
  void copy(const void* from, const Strides& from_strides, void* to, const Strides& to_strides,
            const Box& box) const;
  void add_box(const Box& box, const void* pixels, const Strides& strides);
  void add_piece(std::int64_t index, const Box& piece, const std::byte* pixels,
                 const Strides& strides);
  void pack(std::int64_t index, const TiffPlan::Fill& fill);

  TiffPlan plan_;
  Spool& spool_;
  std::mutex mutex_;
  std::unordered_map<std::int64_t, OpenBlock> open_;
  /// The offset and size of each block in the spool.
  std::vector<std::array<std::uint64_t, 2>> packed_;
  std::unique_ptr<TiffSink> next_level_;
};

}  // namespace isopleth
