#pragma once

#include <filesystem>
#include <string>

namespace isopleth {

/// A file's name as what it shows and what it is: "Case7_seg.nii.gz" is the truth of "case7".
struct NameParts {
  enum class Role { none, image, truth, result };

  std::string subject;
  Role role = Role::none;
  /// Digits after the role: a rater's number in x_gt2, but an image's in cells_mask_2.
  std::string number;
  /// What the subject's first word says, as in mask_7.
  Role first_role = Role::none;
  /// The subject without such a word.
  std::string core = {};

  std::string numbered_subject() const { return number.empty() ? subject : subject + '/' + number; }
};

NameParts split_name(const std::filesystem::path& path);
/// The same for a name that has no extension.
NameParts split_base_name(std::string name);

/// The name less a last word for a part of a data set, as in 21_training.
std::string without_subset(const std::string& name);

/// The name up to its last separator; empty if it has none.
std::string without_suffix(const std::string& name);

/// True for such names as x_gt1.png and x_gt2.png.
bool differ_in_number(const std::filesystem::path& first, const std::filesystem::path& second);

}  // namespace isopleth
