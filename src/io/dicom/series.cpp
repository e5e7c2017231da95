#include "io/dicom/series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "image/driver.hpp"
#include "io/codecs.hpp"
#include "io/dicom/stack.hpp"
#include "io/formats.hpp"
#include "io/grid.hpp"
#include "io/visible_files.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

using DicomFiles = std::vector<const DicomFile*>;

// Files without an image, such as reports and directories, belong to none.
std::map<std::string_view, DicomFiles> group_dicom_series(const std::vector<DicomFile>& files) {
  std::map<std::string_view, DicomFiles> series;
  for (const DicomFile& file : files) {
    if (!file.pixels.empty()) series[file.data.text(DicomTag::series_uid)].push_back(&file);
  }
  return series;
}

// As `export` writes it. It is no image that can be read, and may lie beside its series.
bool is_binary_segmentation(const DicomFile& file) {
  return file.data.text(DicomTag::modality) == "SEG" &&
         file.data.word(DicomTag::bits_allocated) == 1;
}

// More than half of a series, if so many files are parallel slices; a scout view is not among them.
DicomFiles main_dicom_stack(const DicomFiles& files) {
  std::vector<DicomFrame> frames(files.size());
  std::ranges::transform(files, frames.begin(),
                         [](const DicomFile* file) { return describe_dicom_frame(*file, 0); });
  // Boyer and Moore's majority vote.
  const DicomFrame* leader = nullptr;
  int lead = 0;
  for (const DicomFrame& frame : frames) {
    if (lead == 0) leader = &frame;
    lead += leader == &frame || are_parallel_twins(*leader, frame) ? 1 : -1;
  }
  DicomFiles stack;
  for (const DicomFrame& frame : frames) {
    if (are_parallel_twins(*leader, frame)) stack.push_back(frame.file);
  }
  return 2 * stack.size() > files.size() ? stack : DicomFiles{};
}

// Without descriptions, which are free text and may name a patient.
std::string dicom_series_list(const std::map<std::string_view, DicomFiles>& series) {
  constexpr int most_listed = 40;
  std::string list;
  for (int listed = 0; const auto& [uid, files] : series) {
    if (++listed > most_listed) return list + ", and more";
    const DicomDataSet& data = files[0]->data;
    list +=
        fmt::format("{}{} (", list.empty() ? "" : ", ", uid.empty() ? "one without a UID" : uid);
    if (const auto number = data.number(DicomTag::series_number))
      list += fmt::format("number {}, ", *number);
    if (const auto thickness = data.number(DicomTag::slice_thickness))
      list += fmt::format("{:.3g} mm thick, ", *thickness);
    list += fmt::format("{} {} file{} of {} x {})", files.size(), data.text(DicomTag::modality),
                        files.size() == 1 ? "" : "s", data.word(DicomTag::columns),
                        data.word(DicomTag::rows));
  }
  return list;
}

DicomFiles choose_dicom_series(const std::vector<DicomFile>& files, const std::string& uid) {
  const std::map<std::string_view, DicomFiles> series = group_dicom_series(files);
  if (series.empty()) throw Error("it holds no DICOM image");
  if (uid.empty() && series.size() == 1) return series.begin()->second;
  if (uid.empty()) {
    throw Error(fmt::format("it holds {} DICOM series; choose one as --series UID: {}",
                            series.size(), dicom_series_list(series)));
  }
  if (const auto found = series.find(uid); found != series.end()) return found->second;
  throw Error(fmt::format("it holds no series {}, only {}", uid, dicom_series_list(series)));
}

// An image that was saved twice would pass for a second time point.
void drop_dicom_copies(DicomFiles& files) {
  std::set<std::array<std::string_view, 3>> seen;
  std::erase_if(files, [&](const DicomFile* file) {
    const DicomDataSet& data = file->data;
    const std::string_view uid = data.text(DicomTag::instance_uid);
    return !uid.empty() &&
           !seen.insert({uid, data.text(DicomTag::position), data.text(DicomTag::instance_number)})
                .second;
  });
}

// The pages of a series count through its slices. Those of one file are its frames as stored, which
// need not make a volume.
DicomFrame dicom_page(const std::vector<DicomFrame>& frames, std::int64_t page, bool is_series) {
  if (!is_series) {
    check_page(page, std::ssize(frames));
    return frames[page];
  }
  const std::vector<const DicomFrame*> planes = stack_dicom_frames(frames).planes;
  check_page(page, std::ssize(planes));
  if (planes[page] == nullptr) throw Error(fmt::format("page {} is a missing slice", page));
  return *planes[page];
}

DicomSeries arrange_dicom_series(std::vector<DicomFile> parsed, const ReadOptions& options) {
  DicomSeries series{std::make_unique<std::vector<DicomFile>>(std::move(parsed))};
  auto& [all, frames, stack] = series;
  DicomFiles files = choose_dicom_series(*all, options.series);
  drop_dicom_copies(files);
  const std::size_t count = files.size();
  if (count > 1) files = main_dicom_stack(files);
  if (files.empty()) {
    throw Error(
        fmt::format("its {} DICOM files are not slices of one volume; read each by itself", count));
  }
  for (const DicomFile* file : files) {
    std::ranges::move(naming_file(file->path, [&] { return list_dicom_frames(*file); }),
                      std::back_inserter(frames));
  }
  if (options.page) frames = {dicom_page(frames, *options.page, count > 1)};
  stack = stack_dicom_frames(frames);
  if (files.size() < count) {
    stack.notices.push_back(fmt::format(
        "{} of the {} files of the series differ in direction or size, and were skipped",
        count - files.size(), count));
  }
  return series;
}

// A scanner's disk has its images some levels down, beside an index.
DicomSeries open_dicom_below(const fs::path& folder, const ReadOptions& options) {
  const std::vector<fs::path> images = dicom_images_below(folder, options.series);
  if (images.empty()) {
    throw FileError(folder, "is a folder without DICOM files",
                    make_error_code(std::errc::is_a_directory));
  }
  if (images.size() > 1) {
    throw Error(fmt::format("its folders hold {} DICOM images; read one of them, such as {} or {}",
                            images.size(), images[0].string(), images[1].string()));
  }
  return open_dicom_series(images[0], options);
}

}  // namespace

bool seems_dicom(const fs::path& path) {
  if (has_image_extension(path)) return has_dicom_extension(path);
  try {
    return is_dicom(InputFile(path));
  } catch (const FileError&) {
    return false;
  }
}

std::vector<fs::path> dicom_images_in(const fs::path& folder, const std::vector<fs::path>& files,
                                      const std::string& series) {
  std::vector<fs::path> images;
  std::vector<DicomFile> parsed;
  for (const fs::path& path : files) {
    if (!seems_dicom(path)) continue;
    try {
      DicomFile file = parse_dicom(path);
      if (file.pixels.empty() || is_binary_segmentation(file) ||
          (!series.empty() && file.data.text(DicomTag::series_uid) != series))
        continue;
      std::string().swap(file.inflated);
      parsed.push_back(std::move(file));
    } catch (const FileError&) {
      // Reading it gives the reason.
    }
    images.push_back(path);
  }
  const bool has_volume = std::ranges::any_of(group_dicom_series(parsed), [](const auto& one) {
    return main_dicom_stack(one.second).size() > 1;
  });
  return has_volume ? std::vector{folder} : images;
}

std::vector<fs::path> dicom_images_below(const fs::path& folder, const std::string& series) {
  std::vector<fs::path> images;
  for (const fs::path& below : visible_folders_below(folder)) {
    std::ranges::copy(dicom_images_in(below, files_if_folder(below), series),
                      std::back_inserter(images));
  }
  return images;
}

DicomSeries open_dicom_series(const fs::path& input, const ReadOptions& options) {
  if (std::error_code reported_on_parsing; !is_directory(input, reported_on_parsing))
    return arrange_dicom_series({parse_dicom(input)}, options);
  const std::vector<fs::path> all = visible_files(input);
  std::vector<fs::path> paths = all;
  std::erase_if(paths, std::not_fn(seems_dicom));
  const auto is_index = [](const fs::path& path) { return path.filename() == "DICOMDIR"; };
  std::erase_if(paths, is_index);
  if (paths.empty()) return open_dicom_below(input, options);
  constexpr std::size_t files_per_worker = 16;
  std::vector<DicomFile> files(paths.size());
  run_tasks(paths.size(), worker_count(options.threads, paths.size() / files_per_worker + 1),
            [&](std::int64_t i, int) { files[i] = parse_dicom(paths[i]); });
  std::erase_if(files, is_binary_segmentation);
  DicomSeries series = arrange_dicom_series(std::move(files), options);
  std::vector<std::string>& notices = series.stack.notices;
  for (const DicomFile& file : *series.files) {
    // A slice that is cut off early looks like a file that never had an image.
    if (!file.pixels.empty()) continue;
    notices.push_back(
        fmt::format("{} holds no image, and was skipped", file.path.filename().string()));
  }
  // A copy that failed leaves these, and at either end of a series no gap shows it.
  for (const fs::path& path : all) {
    if (std::error_code unreadable; fs::file_size(path, unreadable) != 0) continue;
    notices.push_back(fmt::format("{} is empty, and was skipped", path.filename().string()));
  }
  return series;
}

StoredImage decode_dicom_series(const fs::path& input, const ReadOptions& options) {
  const DicomSeries series = open_dicom_series(input, options);
  return interpret_dicom_values(read_dicom_planes(series.stack, options.threads), series.stack,
                                options.labels);
}

StoredImage decode_dicom(const InputFile& file, const ReadOptions& options) {
  return decode_dicom_series(file.path(), options);
}

}  // namespace isopleth
