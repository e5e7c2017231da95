#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/io.hpp"
#include "workflow/inputs.hpp"
#include "workflow/streaming.hpp"

namespace isopleth {

class JobMask;

/// Reads inputs with the options' page, axes, spacing, nodata value and mask. Any thread may use
/// it.
class Loader {
 public:
  /// It has no mask yet. Throws OptionError.
  explicit Loader(InputOptions options);
  /// Reads the mask. Throws FileError.
  Loader with_mask(const Input& mask) const;

  const InputOptions& options() const { return options_; }

  ImageFile load(const Input& input, int threads) const;
  /// Labels or a truth. It comes on the grid of `image`, which may be null, if it is a copy of that
  /// in another order. The page applies only if the file has several, and the axes only if needed.
  ImageFile load_labels(const Input& file, const Image* image, int threads) const;

  /// `load` and `stream` include them.
  std::vector<std::string> mask_notices() const;

  /// Nothing if the input cannot be streamed.
  std::optional<InputParts> open_parts(const Input& input) const;
  /// The source gives the pixels that `load` would. Work of several passes names an `output`, for
  /// `FileParts::decode_ahead`.
  OpenedFile stream(const Input& input, const InputParts& parts, const Execution& execution,
                    const std::filesystem::path& output = {}) const;
  /// Streams the input if it would pass the memory limit, and else loads it.
  OpenedFile open(const Input& input, const Execution& execution) const;
  /// The same for labels. Those on a flipped copy of the grid of `image` are loaded, to turn them.
  OpenedFile open_labels(const Input& input, const OpenedFile* image,
                         const Execution& execution) const;

 private:
  /// A file's image, or one pixel of it, and its full shape.
  using Band = std::pair<ImageFile, Shape>;

  ImageFile combine(const Input& input, std::vector<Band> files, bool whole) const;
  void apply_mask_and_spacing(Image& image) const;
  Image stack(std::vector<Image> bands, const Execution& execution) const;

  InputOptions options_;
  Spacing spacing_;
  std::shared_ptr<const JobMask> mask_;
};

/// The label maps in a list of files.
struct LabelFiles {
  /// Throws Error with the problem, if the list has one. `image` is as for `Loader::load_labels`.
  LabelFiles(const Input& files, const Loader& loader, const Image* image, int threads);

  /// Throws Error unless, as truths, they lie on the grid of `other`.
  void check_grids(const Image& other) const;

  std::vector<std::filesystem::path> paths;
  std::vector<Image> images;
  std::vector<ImageView> views;
  std::vector<std::string> notices;
};

}  // namespace isopleth
