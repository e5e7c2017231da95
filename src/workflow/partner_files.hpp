#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "workflow/inputs.hpp"
#include "workflow/name_parts.hpp"

namespace isopleth {

/// As `list_inputs`, but for label maps: of a folder that has files named NAME.labels.EXT, those.
std::vector<Input> list_label_inputs(const std::vector<std::string>& arguments);

/// What a file is to the input that it is paired with.
enum class Partner { image, truth };

struct PartnerFile {
  std::filesystem::path path;
  NameParts name;
  /// The number of its folder. Each may give an input one truth, or a numbered set of them.
  std::size_t source = 0;
  /// It was an argument itself, and not found in a folder.
  bool named = false;
  bool used = false;
};

std::vector<PartnerFile> list_partner_files(const std::vector<std::string>& arguments,
                                            Partner partner);

/// The inputs less those that are, by their names, the truths of others.
std::vector<Input> without_truths(const std::vector<Input>& inputs,
                                  const std::vector<std::string>& truth_arguments);

}  // namespace isopleth
