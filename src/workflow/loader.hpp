#pragma once

#include <optional>
#include <string>

#include "api/option_field.hpp"
#include "isopleth/io.hpp"
#include "workflow/inputs.hpp"

namespace isopleth {

/// How the inputs of a job are read.
struct InputOptions {
  std::string mask;
  std::optional<double> nodata;
  std::optional<int> page;
  std::string series;
  bool stack = false;
};

OptionFields input_fields(InputOptions& options);

/// Reads inputs with the options' page, nodata value and mask. Any thread may use it.
class Loader {
 public:
  /// Reads the mask. Throws FileError or OptionError.
  explicit Loader(InputOptions options);

  ImageFile load(const Input& input, int threads) const;
  /// Labels or a truth. The page applies only if the file has several.
  ImageFile load_labels(const std::filesystem::path& path, int threads) const;

 private:
  void apply_mask(Image& image) const;

  InputOptions options_;
  /// One byte for each pixel.
  Image mask_;
};

}  // namespace isopleth
