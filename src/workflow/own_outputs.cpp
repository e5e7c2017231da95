#include "workflow/own_outputs.hpp"

#include <algorithm>
#include <array>

#include "io/visible_files.hpp"
#include "workflow/file_names.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// What stands before the extension in the names of our outputs; a class's number may follow.
constexpr std::array<std::string_view, 7> output_roles{
    ".outlines", ".labels", ".overlay", ".quantized", ".memberships", ".field", ".class-"};

}  // namespace

std::optional<std::string> OwnOutputs::source_name(const fs::path& path) {
  const fs::path name = base_name(path);
  std::string role = name.extension().string();
  if (role.find('-') != std::string::npos) role.erase(role.find_last_not_of("0123456789") + 1);
  if (std::ranges::count(output_roles, role) == 0) return std::nullopt;
  const std::string source = name.stem().string();
  if (role == ".labels") return source;
  // A file that has labels of its own was an input.
  const std::set<std::string>& labeled = labeled_names(path.parent_path());
  if (!labeled.contains(source) || labeled.contains(name.string())) return std::nullopt;
  return source;
}

const std::set<std::string>& OwnOutputs::labeled_names(const fs::path& folder) {
  const auto [place, is_new] = labeled_.try_emplace(folder);
  if (!is_new) return place->second;
  for (const fs::path& path : files_if_folder(folder / ".")) {
    const fs::path name = base_name(path);
    if (name.extension() == ".labels") place->second.insert(name.stem().string());
  }
  return place->second;
}

}  // namespace isopleth
