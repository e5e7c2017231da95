#pragma once

#include <filesystem>
#include <functional>

#include "io/stored_image.hpp"

// Masks that were saved as pictures mean what they look like, whatever numbers they hold.

namespace isopleth {

/// `read`, with a look at the samples before the reading rules apply.
ImageFile read_adjusted(const std::filesystem::path& path, const ReadOptions& options,
                        const std::function<void(StoredImage&)>& adjust);

/// As `read` for labels, but a palette of black and grays gives those levels.
ImageFile read_mask(const std::filesystem::path& path, ReadOptions options);

/// The pixel values, among those that `read` gives with this `labels`, where `read_mask` gives 0.
/// Empty if that is just 0.
std::vector<std::vector<double>> mask_zeros(const StoredImage& stored, bool labels);

/// A smooth brush fades into the sheet. Makes clear what has less than half of its opacity.
void clear_faint_edges(Image& samples, int alpha_channel);

/// In a label map that was drawn on a transparent layer, the background is a class: it becomes 0.
/// If visible pixels are 0 already, the transparent ones stay left out; but on a `sheet` that shows
/// only black, that is the drawing, and becomes 255.
Image with_transparent_background(const Image& labels, bool sheet);

/// The pixels of a lossy file as 0 and 255. Throws Error unless they are nearly black and white.
Image black_and_white(const Image& lossy);

inline constexpr const char* threshold_notice =
    "its lossy compression does not keep values exactly; it was taken as black and white, split at "
    "128";

}  // namespace isopleth
