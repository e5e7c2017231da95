#pragma once

// Which images, truths and masks belong to which inputs.

#include <filesystem>
#include <string>
#include <vector>

#include "workflow/inputs.hpp"

namespace isopleth {

/// As `list_inputs`, but for label maps: of a folder that has files named NAME.labels.EXT, those.
std::vector<Input> list_label_inputs(const std::vector<std::string>& arguments,
                                     const InputOptions& options,
                                     std::vector<std::string>& notices);

/// What a file is to the input that it is paired with.
enum class Partner { image, truth, mask, strokes };

/// The inputs less those that are, by their names, the truths of others.
std::vector<Input> without_truths(const std::vector<Input>& inputs,
                                  const std::vector<std::string>& truth_arguments);

struct Pairing {
  /// For each input: its files, or else why it has none.
  std::vector<Input> partners;
  /// The files that belong to no input.
  std::vector<std::filesystem::path> unpaired;
  /// Those of them that are named like the partners, so that their inputs seem to be missing.
  std::vector<std::filesystem::path> orphans = {};
};

/// Finds each input's partners among the files and folders in `arguments`.
///
/// Files that are named for a single input are all its own, and a single file that fits no name
/// serves all inputs. Otherwise names decide: x.labels.png pairs with the image x.tif, and with the
/// truth x_seg.png, or x_gt1.png and x_gt2.png, or else x.png. Lists of one length in which no
/// names pair are taken in order.
Pairing pair_by_name(const std::vector<Input>& inputs, const std::vector<std::string>& arguments,
                     Partner partner);

/// For a volume of slices: a folder's images are slices too, and so are as many files as it has.
Input partner_of_volume(const Input& volume, const std::vector<std::string>& arguments,
                        Partner partner);

/// In a folder of images and their truths, an image does not stand in for a missing truth.
void unpair_images_taken_as_truths(const Pairing& images, Pairing& truths);

}  // namespace isopleth
