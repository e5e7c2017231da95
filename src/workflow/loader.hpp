#pragma once

#include <optional>
#include <string>

#include "isopleth/io.hpp"
#include "workflow/input_parts.hpp"
#include "workflow/inputs.hpp"
#include "workflow/job_mask.hpp"

namespace isopleth {

/// Reads inputs with the options' page, nodata value and mask. Any thread may use it.
class Loader {
 public:
  /// Reads the mask. Throws FileError or OptionError.
  explicit Loader(InputOptions options);

  ImageFile load(const Input& input, int threads) const;
  /// Labels or a truth. The page applies only if the file has several. What was written on even
  /// slices for `image`, which may be null, comes back on that image's own.
  ImageFile load_labels(const std::filesystem::path& path, const Image* image, int threads) const;
  /// `load` and `stream` include them.
  std::vector<std::string> mask_notices() const;

  /// Nothing if the input cannot be streamed.
  std::optional<InputParts> open_parts(const Input& input) const;
  /// The source gives the pixels that `load` would. It needs this loader.
  OpenedFile stream(const Input& input, const InputParts& parts, const Execution& execution) const;
  /// Streams the input if it would pass the memory limit, and else loads it.
  OpenedFile open(const Input& input, const Execution& execution) const;

 private:
  /// A file's image, or one pixel of it, and its full shape.
  using Band = std::pair<ImageFile, Shape>;

  ImageFile combine(const Input& input, const std::function<Band(std::size_t)>& read_band) const;
  void apply_mask(Image& image) const;
  Image stack(std::vector<Image> bands, const Execution& execution) const;

  InputOptions options_;
  std::shared_ptr<const JobMask> mask_;
};

}  // namespace isopleth
