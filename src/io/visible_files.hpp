#pragma once

#include <filesystem>
#include <vector>

namespace isopleth {

/// The files directly in a folder, by name, without hidden ones. Throws FileError.
std::vector<std::filesystem::path> visible_files(const std::filesystem::path& folder);

}  // namespace isopleth
