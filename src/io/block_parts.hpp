#pragma once

#include <list>
#include <mutex>

#include "io/input_file.hpp"
#include "io/parts.hpp"
#include "io/spool.hpp"

namespace isopleth {

/// One plane that a library decodes, in blocks of `stored().block`.
class BlockParts : public FileParts {
 public:
  /// Null if GDAL and OpenSlide are not needed for the file. Throws Error.
  static std::shared_ptr<BlockParts> open(const std::filesystem::path& path,
                                          const ReadOptions& options);

  StoredImage decode_all(int threads) const;
  void decode_ahead(const std::filesystem::path& output, const Execution& execution) override;

 protected:
  BlockParts(const std::filesystem::path& path, const ReadOptions& options)
      : FileParts(path, options), file_(path) {}

  /// With a mask if the format has one. From any thread.
  virtual Image decode(const Box& box) const = 0;
  /// Groups the format's own tiles or strips into blocks of about `side` pixels a side.
  void set_blocks(const Shape& own, std::int64_t side);
  Shape start_cache(double size) override;

  std::optional<double> nodata_;

 private:
  struct Cached {
    /// Held while it is decoded.
    std::mutex mutex;
    Image samples;
  };
  struct Spooled {
    bool stored = false;
    /// No bytes if the whole block is left out.
    Spool::Item samples;
    Spool::Item mask;
  };

  std::int64_t blocks_across() const;
  std::int64_t block_count() const;
  Box block_box(std::int64_t index) const;
  Image load_block(std::int64_t index) const;
  std::shared_ptr<Cached> find_block(std::int64_t index) const;
  Image read_samples(const Box& box) const override;

  InputFile file_;
  std::unique_ptr<Spool> spool_;
  std::vector<Spooled> spooled_;
  std::size_t capacity_ = 0;
  mutable std::mutex mutex_;
  /// The most recently used come last.
  mutable std::list<std::pair<std::int64_t, std::shared_ptr<Cached>>> cache_;
};

/// Such as "envi" or "jpeg 2000"; empty unless only GDAL reads the file.
std::string_view gdal_format_of(const InputFile& file);
/// That of an ENVI or ESRI raster.
bool is_raster_header(const std::filesystem::path& path);
/// For such a header, the file of its pixels; else the path itself.
std::filesystem::path raster_of_header(const std::filesystem::path& path);
/// Null if the file and its sidecars can be read without the library.
std::shared_ptr<BlockParts> open_with_gdal(const InputFile& file, const ReadOptions& options);
std::shared_ptr<BlockParts> open_with_openslide(const InputFile& file, const ReadOptions& options);

/// The files that make up a raster of GDAL's, or a slide; none for any other file. They throw
/// Error.
std::vector<std::filesystem::path> files_of_raster(const std::filesystem::path& path);
std::vector<std::filesystem::path> files_of_slide(const std::filesystem::path& path);

}  // namespace isopleth
