#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "io/tiff/block_decoder.hpp"
#include "io/tiff/layout.hpp"

namespace isopleth {

/// The stored samples of any box of a TIFF, from any thread, through a cache of decoded blocks.
class TiffBlockCache {
 public:
  /// It holds `capacity` bytes, or more if the blocks of one box need more.
  TiffBlockCache(const InputFile& file, const TiffLayout& layout, double capacity);

  /// With the file's own mask, if it has one.
  Image read(const Box& box);

  /// The page with its strips cut into bands of rows, if they are too large to hold whole.
  TiffPage as_cached(const TiffPage& page) const;

 private:
  struct Block {
    const TiffPage* page = nullptr;
    std::int64_t index = 0;
    /// Held while it is decoded.
    std::mutex mutex;
    std::unique_ptr<std::byte[]> samples;
    std::size_t size = 0;
  };
  using BlockPtr = std::shared_ptr<Block>;
  using DecoderPtr = std::unique_ptr<TiffBlockDecoder>;

  /// Goes down the strips of one sample plane.
  struct RowReader {
    std::mutex mutex;
    DecoderPtr decoder;
    const TiffPage* page = nullptr;
    std::int64_t next_index = 0;
  };

  /// A block that a box needs, and where the box's first value of that page goes.
  struct Demand {
    BlockPtr block;
    std::int64_t channel = 0;
    std::byte* origin = nullptr;
    Strides strides;
  };

  bool is_mask(const TiffPage& page) const;
  DecoderPtr new_decoder(const TiffPage& page, bool for_rows) const;
  BlockPtr find(const TiffPage& page, std::int64_t index);
  bool make_ready(const Demand& demand, bool may_wait);
  void decode_block(Block& block);
  void decode_band(Block& block, std::int64_t channel);

  const InputFile& file_;
  const TiffLayout& layout_;
  double largest_strip_;

  std::mutex mutex_;
  double capacity_;
  double held_ = 0;
  /// The most recently used come last.
  std::list<BlockPtr> blocks_;
  std::map<std::pair<const TiffPage*, std::int64_t>, std::list<BlockPtr>::iterator> places_;
  /// For the image, and for the mask, whose absent blocks are 0.
  std::array<std::vector<DecoderPtr>, 2> idle_decoders_;
  std::map<std::int64_t, RowReader> row_readers_;
};

}  // namespace isopleth
