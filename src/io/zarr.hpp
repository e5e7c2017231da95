#pragma once

// OME-Zarr stores. The Python package zarr reads and writes them, asked through isopleth/_zarr.py:
// in this process if it is Python's, and else in one that is started for it.

#include <array>
#include <functional>
#include <map>
#include <mutex>

#include "io/parts.hpp"
#include "io/spool.hpp"

namespace isopleth {

/// Answers a request about a store; both are JSON. A read fills `pixels`, and a write takes them.
using ZarrLibrary = std::function<std::string(const std::filesystem::path& store,
                                              const std::string& request, Image pixels)>;
/// Before any store is opened.
void set_zarr_library(ZarrLibrary library);

/// Null if the options need the whole image.
std::shared_ptr<FileParts> open_zarr_parts(const std::filesystem::path& store,
                                           const ReadOptions& options);
StoredImage decode_zarr(const std::filesystem::path& store);

/// A store has a scale and a translation, but cannot turn or flip its axes.
bool zarr_holds_place(const Geometry& geometry);
void encode_zarr(StagedFile& folder, const ImageView& image, const Geometry& geometry,
                 const WriteOptions& options);

/// Makes a marked store of tiles that come in any shape and order. Each chunk is written once.
class ZarrSink : public TileSink {
 public:
  ZarrSink(const std::filesystem::path& path, const Layout& layout, const Geometry& geometry,
           bool labels, Spool& spool);

  void* memory(const Box& box, Scratch& scratch) override;
  void store(const Box& box, const void* pixels) override;
  /// Once, after every pixel is stored.
  StagedFile stage();

 private:
  struct OpenChunk {
    std::size_t pixels = 0;
    std::vector<std::pair<Box, Spool::Item>> pieces;
  };

  StagedFile folder_;
  Layout layout_;
  Spool& spool_;
  std::mutex mutex_;
  std::map<std::array<std::int64_t, 4>, OpenChunk> open_;
};

}  // namespace isopleth
