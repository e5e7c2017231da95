#pragma once

// Inputs that are read in parts, and the memory limit that decides which are.

#include <functional>
#include <memory>
#include <vector>

#include "image/tile.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/io.hpp"
#include "isopleth/segment.hpp"

namespace isopleth {

/// How the memory for the work on one TIFF is spent, in bytes.
struct MemoryBudget {
  /// A job whose images take more than this is streamed.
  double whole_images = 0;
  /// Decoded blocks.
  double cache = 0;
  /// Parts of output blocks that wait for the rest.
  double open_blocks = 0;
  /// Summaries and tiles, of all threads together.
  double threads = 0;
  /// What those may take to keep every core at work, unless the user has set a limit.
  double all_cores = 0;

  /// `execution` with no more threads than the budget has room for, but at least two.
  Execution limit(Execution execution, double bytes_per_thread) const;
  /// The cache grows with the threads, since each works on blocks of its own.
  double cache_for(const Execution& execution) const;
};

/// Shares of 256 MB, or of the megabytes in ISOPLETH_MEMORY, and less where the machine is small.
/// Throws OptionError if that is not a number.
MemoryBudget memory_budget();

/// Throws Error, with the remedy, unless the machine has `bytes` for an image that is not streamed.
void require_memory(double bytes, const Shape& shape, std::string_view remedy);

/// Throws Error unless the machine has room for the image, and `added` bytes for each of its
/// pixels.
void require_memory(const Image& image, double added);

/// For each pixel of an image in memory: its label, and the picture on its way.
inline constexpr double labels_and_picture_size = 8;
/// Likewise a truth, and the copies that scoring makes.
inline constexpr double scoring_size = 4;

/// About what a thread needs for its tile of an image.
inline constexpr double tile_memory = 16e6;
/// Smoothing and features work on larger tiles, of which they hold several copies.
inline double labeling_memory(bool spatial) {
  return spatial ? 3 * tile_memory : tile_memory;
}
/// The same, with its share of a fit.
double fitting_memory(const SegmentOptions& options);

class FileParts;

/// An input that can be streamed, of which only the headers have been read.
struct InputParts {
  /// One for each file of a stack.
  std::vector<std::shared_ptr<FileParts>> bands;
  /// Set if the job's mask is read in parts too.
  std::shared_ptr<FileParts> mask;
  std::string label_extension;
  /// Those of the band with the finest grid.
  Shape shape;
  Geometry geometry;
  double pixel_size = 0;
  /// About the most memory that loading it whole takes.
  double whole_size = 0;

  /// Null for a mask that is already in memory.
  void add_mask(std::shared_ptr<FileParts> file);

  /// With `added` bytes for each pixel.
  double size_with(double added) const {
    return whole_size + added * shape.frames * shape.depth * shape.height * shape.width;
  }
};

/// Nothing unless all the files can be read in parts.
std::optional<InputParts> open_input_parts(const std::vector<std::filesystem::path>& files,
                                           const ReadOptions& options);

struct OpenedFile {
  /// What loading gives; but if the input is streamed, an image of only one pixel.
  ImageFile header;
  SourcePtr source;
  bool streamed = false;

  /// `execution` with the threads that streaming has memory for.
  Execution rest_of(const Execution& execution, double bytes_per_thread) const;
};

/// Readies the parts for reading, and gives the order that suits them best.
Layout start_reading(const InputParts& parts, const Execution& execution,
                     const std::filesystem::path& output);

/// A source of the boxes that `read` makes, which are like `header` in type and channels.
SourcePtr source_of_parts(Layout layout, const Image& header,
                          std::function<Image(const Box&)> read);

}  // namespace isopleth
