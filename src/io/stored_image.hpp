#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/axes.hpp"
#include "isopleth/io.hpp"

namespace isopleth {

struct Rescale {
  double slope = 1;
  double intercept = 0;

  bool operator==(const Rescale&) const = default;
};

/// What a file says of one of its samples.
struct Band {
  /// A stored value.
  std::optional<double> nodata;
  Rescale rescale = {};
  std::string name = {};

  bool operator==(const Band&) const = default;
};

/// What the samples of a file mean.
struct SampleMeaning {
  enum class Model { values, min_is_white, cmyk, palette };
  Model model = Model::values;
  /// The bits that an integer sample uses; 0 for all of its type.
  int bits = 0;
  /// The writer stores its user's numbers, so min-is-white only says how to show labels.
  bool labels_as_stored = false;
  std::optional<int> alpha_channel;
  /// Red, green, blue and alpha. The colors are 16-bit if any of them is above 255.
  std::vector<std::array<std::uint16_t, 4>> palette;
  /// The one color, a value for each channel, that stands for alpha 0.
  std::vector<std::uint16_t> transparent_color;
  /// One for each sample, or none.
  std::vector<Band> bands = {};
  /// Three equal channels stay three.
  bool keeps_channels = false;

  /// Makes every one of the `channels` plain data: no alpha, and no ink.
  void take_as_data(int channels) {
    if (channels == 1) return;
    if (model != Model::min_is_white) model = Model::values;
    alpha_channel.reset();
    keeps_channels = true;
  }
  /// Sets `bands`. Their nodata value is returned in their place, if they share it and it holds.
  std::optional<double> take_bands(std::vector<Band> found, PixelType type, bool labels,
                                   std::vector<std::string>& notices);
  bool rescales() const;
  bool inverts(bool labels) const {
    return model == Model::min_is_white && !(labels && labels_as_stored);
  }
  bool operator==(const SampleMeaning&) const = default;
};

inline constexpr const char* inversion_notice =
    "the file is min-is-white; its values were inverted";

/// What a decoder returns: the samples as stored, before any reading rule.
struct StoredImage {
  Image image;
  SampleMeaning meaning;
  /// As in EXIF and TIFF.
  int orientation = 1;
  std::vector<std::string> notices;
  /// Set if the format's usual one would lose this file's geometry.
  std::string_view label_extension = {};
  /// The compression changed the values.
  bool lossy = false;
  /// Set by a decoder that has obeyed `ReadOptions::axes` itself: what is left to do for them.
  std::optional<AxisMap> axis_map = {};
};

/// New pixels under the mask and geometry of `source`.
Image image_like(const Image& source, PixelType type, int channels);

/// Applies each rescale to its share of the values: one for all, or one for each plane. Whole
/// numbers get the first of int16, uint16 and int32 that holds them, and all others float64.
Image rescaled(Image stored, std::span<const Rescale> rescales);

/// Turns samples into gray, RGB or bands, and transparency into a mask. It works pixel by pixel,
/// so it suits a part of an image too. It may overwrite `samples`.
Image interpret_samples(Image samples, const SampleMeaning& meaning, bool labels);

/// True for three channels that are equal wherever the mask keeps a pixel.
bool is_gray_as_rgb(const Image& image);
Image gray_from_equal_channels(const Image& image);

/// Every reading rule that does not depend on the format.
ImageFile apply_reading_rules(StoredImage stored, const ReadOptions& options);

}  // namespace isopleth
