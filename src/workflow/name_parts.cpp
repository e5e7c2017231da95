#include "workflow/name_parts.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "workflow/inputs.hpp"

namespace isopleth {
namespace {

constexpr std::string_view name_separators = "_-. ";

std::string without_number(std::string name) {
  return name.erase(name.find_last_not_of("0123456789") + 1);
}

NameParts::Role role_of_word(const std::string& word) {
  using enum NameParts::Role;
  const auto among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
  };
  if (among({"seg", "segmentation", "mask", "masks", "gt", "truth", "groundtruth", "label",
             "annotation", "manual"}))
    return truth;
  if (among({"labels", "pred", "prediction", "result"})) return result;
  return among({"image", "img", "raw"}) ? image : none;
}

// The last word may name a role, and have a number: _gt, _gt2 or _gt_2.
NameParts split_last_role(const std::string& name) {
  std::string rest = without_number(name);
  const std::string number = name.substr(rest.size());
  if (!number.empty() && !rest.empty() && name_separators.find(rest.back()) != std::string::npos)
    rest.pop_back();
  const std::string subject = without_suffix(rest);
  if (subject.empty()) return {name};
  const NameParts::Role role = role_of_word(rest.substr(subject.size() + 1));
  return role == NameParts::Role::none ? NameParts{name} : NameParts{subject, role, number};
}

}  // namespace

NameParts split_name(const std::filesystem::path& path) {
  std::string name = base_name(path);
  for (char& letter : name) letter = std::tolower(static_cast<unsigned char>(letter));
  NameParts parts = split_last_role(name);
  // As in x_image.labels.png.
  const NameParts inner = split_last_role(parts.subject);
  if (inner.role != NameParts::Role::image || !parts.number.empty()) return parts;
  return {inner.subject, parts.role, inner.number};
}

std::string without_suffix(const std::string& name) {
  const std::size_t separator = name.find_last_of(name_separators);
  return name.substr(0, separator == std::string::npos ? 0 : separator);
}

bool differ_in_number(const std::filesystem::path& first, const std::filesystem::path& second) {
  const std::string one = base_name(first);
  const std::string other = base_name(second);
  return one != other && without_number(one) == without_number(other);
}

}  // namespace isopleth
