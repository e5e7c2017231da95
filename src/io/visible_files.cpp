#include "io/visible_files.hpp"

#include <algorithm>

#include "isopleth/error.hpp"

namespace isopleth {

namespace fs = std::filesystem;

std::vector<fs::path> visible_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure)) {
    std::error_code broken_link;
    if (entry->path().filename().string().starts_with('.') || entry->is_directory(broken_link))
      continue;
    files.push_back(entry->path());
  }
  if (failure) throw FileError(folder, failure.message(), failure);
  std::ranges::sort(files);
  return files;
}

}  // namespace isopleth
