#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "io/spool.hpp"
#include "io/tiff/writer.hpp"

namespace isopleth {

/// Makes a TIFF of tiles that come in any shape and order, with the bytes that `write` gives the
/// whole image. The thread that completes a block compresses it, and it then waits in the spool.
class TiffSink : public TileSink {
 public:
  TiffSink(const Shape& shape, PixelType type, int channels, Spool& spool);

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
  void add_piece(std::int64_t index, const Box& piece, const std::byte* pixels,
                 const Strides& strides);
  void pack(std::int64_t index, decltype(TiffContent::fill) fill);

  TiffContent content_;
  TiffPage page_;
  Spool& spool_;
  std::mutex mutex_;
  std::unordered_map<std::int64_t, OpenBlock> open_;
  /// The offset and size of each block in the spool.
  std::vector<std::array<std::uint64_t, 2>> packed_;
};

}  // namespace isopleth
