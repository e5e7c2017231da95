#include "workflow/name_parts.hpp"

#include <algorithm>
#include <string_view>

#include "io/text.hpp"
#include "workflow/file_names.hpp"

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

// The first word ends at a separator or a digit: mask_7 or mask7.
NameParts with_first_role(NameParts parts) {
  const std::string& subject = parts.core = parts.subject;
  const std::size_t end = subject.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  const std::size_t rest = subject.find_first_not_of(name_separators, end);
  if (rest == std::string::npos) return parts;
  parts.first_role = role_of_word(subject.substr(0, end));
  if (parts.first_role != NameParts::Role::none) parts.core.erase(0, rest);
  return parts;
}

}  // namespace

NameParts split_name(const std::filesystem::path& path) {
  return split_base_name(base_name(path));
}

NameParts split_base_name(std::string name) {
  const NameParts parts = split_last_role(lower_case(std::move(name)));
  // As in x_image.labels.png.
  const NameParts inner = split_last_role(parts.subject);
  if (inner.role != NameParts::Role::image || !parts.number.empty()) return with_first_role(parts);
  return with_first_role({inner.subject, parts.role, inner.number});
}

std::string without_subset(const std::string& name) {
  const std::string rest = without_suffix(name);
  if (rest.empty()) return name;
  const std::string word = name.substr(rest.size() + 1);
  return word == "training" || word == "train" || word == "test" ? rest : name;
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
