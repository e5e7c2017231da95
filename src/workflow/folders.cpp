#include "workflow/folders.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/dicom/series.hpp"
#include "io/formats.hpp"
#include "io/visible_files.hpp"
#include "isopleth/error.hpp"
#include "workflow/own_outputs.hpp"

namespace isopleth {

namespace fs = std::filesystem;

std::vector<fs::path> images_in(const fs::path& folder, const std::string& series) {
  const std::vector<fs::path> files = visible_files(folder);
  std::vector<fs::path> images = dicom_images_in(folder, files, series);
  if (!series.empty()) return images;
  OwnOutputs own;
  for (const fs::path& path : files) {
    if (has_image_extension(path) && !seems_dicom(path) && !own.source_name(path))
      images.push_back(path);
  }
  std::ranges::sort(images);
  return images;
}

std::string no_images_problem(const fs::path& folder) {
  std::vector<fs::path> holders = visible_folders_below(folder);
  std::erase_if(holders, [](const fs::path& below) {
    return std::ranges::none_of(files_if_folder(below), has_image_extension);
  });
  const std::string problem = "there are no images directly in this folder";
  return holders.empty() ? problem : problem + "; name those that hold some: " + first_few(holders);
}

std::string unread_images_notice(const fs::path& folder) {
  std::vector<fs::path> names;
  for (const fs::path& path : files_if_folder(folder)) {
    if (has_unread_image_extension(path)) names.push_back(path.filename());
  }
  if (names.empty()) return {};
  return fmt::format("{}: skipped for their format: {}; convert them to PNG, TIFF or NIfTI",
                     folder.string(), first_few(names));
}

std::string first_few(const std::vector<fs::path>& paths) {
  constexpr std::size_t most_shown = 5;
  const std::size_t shown = std::min(paths.size(), most_shown);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) text += (i > 0 ? ", " : "") + paths[i].string();
  return shown == paths.size() ? text : fmt::format("{} and {} more", text, paths.size() - shown);
}

}  // namespace isopleth
