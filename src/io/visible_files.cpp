#include "io/visible_files.hpp"

#include <algorithm>
#include <map>

#include "isopleth/error.hpp"

namespace isopleth {

namespace fs = std::filesystem;

bool is_zarr_store(const fs::path& path) {
  constexpr const char* metadata[] = {"zarr.json", ".zgroup", ".zarray"};
  std::error_code missing;
  return is_directory(path, missing) && std::ranges::any_of(metadata, [&](const char* name) {
           return exists(path / name, missing);
         });
}

std::vector<fs::path> visible_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure)) {
    std::error_code broken_link;
    if (entry->path().filename().string().starts_with('.') ||
        (entry->is_directory(broken_link) && !is_zarr_store(entry->path())))
      continue;
    files.push_back(entry->path());
  }
  if (failure) throw FileError(folder, failure.message(), failure);
  std::ranges::sort(files);
  return files;
}

std::vector<fs::path> visible_folders_below(const fs::path& folder) {
  // Archive, collection, patient, study and series.
  constexpr int most_levels = 5;
  std::vector<fs::path> folders;
  std::error_code failure;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, failure),
       end;
       entry != end; entry.increment(failure)) {
    const bool hidden =
        entry->path().filename().string().starts_with('.') || is_zarr_store(entry->path());
    if (hidden || entry.depth() + 1 >= most_levels) entry.disable_recursion_pending();
    if (std::error_code broken_link; !hidden && entry->is_directory(broken_link))
      folders.push_back(entry->path());
  }
  std::ranges::sort(folders);
  return folders;
}

std::vector<fs::path> files_if_folder(const fs::path& path) {
  if (std::error_code missing; !fs::is_directory(path, missing) || is_zarr_store(path)) return {};
  try {
    return visible_files(path);
  } catch (const FileError&) {
    return {};
  }
}

std::set<std::filesystem::path> outside_any_series(
    const std::vector<std::filesystem::path>& files) {
  std::map<std::string, std::vector<std::filesystem::path>> series;
  for (const std::filesystem::path& file : files) {
    std::string name = file.filename().string();
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    series[name].push_back(file);
  }
  std::set<std::filesystem::path> single;
  for (const auto& [name, members] : series) {
    if (members.size() == 1) single.insert(members[0]);
  }
  return single;
}

}  // namespace isopleth
