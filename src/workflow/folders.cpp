#include "workflow/folders.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/dicom/series.hpp"
#include "io/formats.hpp"
#include "io/visible_files.hpp"
#include "isopleth/error.hpp"
#include "workflow/own_outputs.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> visible_folders_below(const fs::path& folder) {
  // Archive, collection, patient, study and series.
  constexpr int most_levels = 5;
  std::vector<fs::path> folders;
  std::error_code failure;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, failure),
       end;
       entry != end; entry.increment(failure)) {
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (hidden || entry.depth() + 1 >= most_levels) entry.disable_recursion_pending();
    if (std::error_code broken_link; !hidden && entry->is_directory(broken_link))
      folders.push_back(entry->path());
  }
  std::ranges::sort(folders);
  return folders;
}

std::vector<fs::path> dicom_images_in(const fs::path& folder, std::vector<fs::path> files,
                                      const std::string& series) {
  std::erase_if(files, [](const fs::path& path) { return !seems_dicom(path); });
  DicomSurvey survey = survey_dicom(files, series);
  return survey.has_volume ? std::vector{folder} : std::move(survey.images);
}

}  // namespace

std::vector<fs::path> files_if_folder(const fs::path& path) {
  if (std::error_code missing; !fs::is_directory(path, missing)) return {};
  try {
    return visible_files(path);
  } catch (const FileError&) {
    return {};
  }
}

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

std::vector<fs::path> dicom_images_below(const fs::path& folder, const std::string& series) {
  std::vector<fs::path> images;
  for (const fs::path& below : visible_folders_below(folder)) {
    std::ranges::copy(dicom_images_in(below, files_if_folder(below), series),
                      std::back_inserter(images));
  }
  return images;
}

fs::path only_image_at(const fs::path& path, const std::string& series) {
  const auto is_slice = [](const fs::path& file) {
    return file.filename() != "DICOMDIR" && seems_dicom(file);
  };
  std::error_code missing;
  if (!fs::is_directory(path, missing) || std::ranges::any_of(files_if_folder(path), is_slice))
    return path;
  const std::vector<fs::path> images = dicom_images_below(path, series);
  if (images.size() > 1) {
    throw FileError(path, fmt::format("its folders hold {} DICOM images; read one of {}",
                                      images.size(), first_few(images)));
  }
  return images.empty() ? path : images[0];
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
