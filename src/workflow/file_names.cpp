#include "workflow/file_names.hpp"

#include <fmt/core.h>

#include "io/text.hpp"

namespace isopleth {

namespace fs = std::filesystem;

std::array<std::string, 4> output_names(const fs::path& input) {
  const fs::path path = fs::absolute(input).lexically_normal();
  const std::string name = base_name(path);
  const std::string placed = fmt::format("{}-{}", path.parent_path().filename().string(), name);
  const std::string kind = path.has_extension() ? '-' + path.extension().string().substr(1) : "";
  return {name, placed, name + kind, placed + kind};
}

std::string base_name(const fs::path& path) {
  if (std::error_code missing; fs::is_directory(path, missing))
    return fs::canonical(path, missing).filename().string();
  const std::string name = path.filename().string();
  return name.substr(0, name.size() - whole_extension(path).size());
}

std::string whole_extension(const fs::path& file) {
  const std::string last = file.extension().string();
  const std::string before = file.stem().extension().string();
  return lower_case(last) == ".gz" || lower_case(before) == ".ome" ? before + last : last;
}

}  // namespace isopleth
