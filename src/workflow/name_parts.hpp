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

  std::string numbered_subject() const { return number.empty() ? subject : subject + '/' + number; }
};

NameParts split_name(const std::filesystem::path& path);

/// The name up to its last separator; empty if it has none.
std::string without_suffix(const std::string& name);

/// True for such names as x_gt1.png and x_gt2.png.
bool differ_in_number(const std::filesystem::path& first, const std::filesystem::path& second);

}  // namespace isopleth
