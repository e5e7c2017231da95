#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "workflow/partner_files.hpp"

namespace isopleth {

struct Pairing {
  /// For each input: its files, or else why it has none.
  std::vector<Input> partners;
  /// The files that belong to no input.
  std::vector<std::filesystem::path> unpaired;
};

/// Finds each input's partners among the files and folders in `arguments`.
///
/// Files that are named for a single input are all its own, and a single file that fits no name
/// serves all inputs. Otherwise names decide: x.labels.png pairs with the image x.tif, and with the
/// truth x_seg.png, or x_gt1.png and x_gt2.png, or else x.png. Lists of one length in which no
/// names pair are taken in order.
Pairing pair_by_name(const std::vector<Input>& inputs, const std::vector<std::string>& arguments,
                     Partner partner);

/// That an input has no such partner, with the rule for names.
std::string unpaired_problem(Partner partner);

/// The inputs with all their partners, paired or not, as files that no output may replace.
std::vector<Input> with_partners(std::vector<Input> inputs,
                                 std::initializer_list<const Pairing*> pairings);

}  // namespace isopleth
