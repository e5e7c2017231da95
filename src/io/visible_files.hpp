#pragma once

#include <filesystem>
#include <set>
#include <vector>

namespace isopleth {

/// A folder with Zarr's metadata. It is one image, so the lists below take it for a file.
bool is_zarr_store(const std::filesystem::path& path);

/// The files directly in a folder, by name, without hidden ones. Throws FileError.
std::vector<std::filesystem::path> visible_files(const std::filesystem::path& folder);
/// Likewise, but none if the path is no readable folder.
std::vector<std::filesystem::path> files_if_folder(const std::filesystem::path& path);
/// The folders up to five levels below one, by name, without hidden ones.
std::vector<std::filesystem::path> visible_folders_below(const std::filesystem::path& folder);

/// The files whose names differ from every other's in more than their digits.
std::set<std::filesystem::path> outside_any_series(const std::vector<std::filesystem::path>& files);

}  // namespace isopleth
