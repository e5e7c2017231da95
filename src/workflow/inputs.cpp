#include "workflow/inputs.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <set>

#include "io/dicom/series.hpp"
#include "io/formats.hpp"
#include "isopleth/error.hpp"
#include "workflow/own_outputs.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t most_shown = 5;
  const std::size_t shown = std::min(names.size(), most_shown);
  return fmt::format("{}{}", fmt::join(names.begin(), names.begin() + shown, ", "),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

// As after `isopleth segment *.png`, run for the second time.
void skip_outputs_of_others(std::vector<Input>& inputs) {
  std::set<std::string> sources;
  for (const Input& input : inputs) {
    if (input.path().empty()) continue;
    for (const std::string& name : output_names(input.path())) sources.insert(name);
  }
  OwnOutputs own;
  std::vector<std::string> skipped;
  std::erase_if(inputs, [&](const Input& input) {
    const std::optional<std::string> source = own.source_name(input.path());
    if (!source || !sources.contains(*source) || !has_image_extension(input.path())) return false;
    skipped.push_back(input.path().string());
    return true;
  });
  if (skipped.empty()) return;
  inputs.at(0).notices.push_back("skipped as isopleth's outputs for other inputs: " +
                                 first_few(skipped));
}

void add_folder(const fs::path& folder, const std::string& series, std::vector<Input>& inputs) {
  std::vector<fs::path> files;
  std::vector<fs::path> dicom;
  OwnOutputs own;
  for (const fs::path& path : visible_files(folder)) {
    if (seems_dicom(path)) {
      dicom.push_back(path);
    } else if (has_image_extension(path) && !own.source_name(path) && series.empty()) {
      files.push_back(path);
    }
  }
  const DicomSurvey survey = survey_dicom(dicom, series);
  if (survey.has_volume || (survey.images.empty() && !series.empty())) {
    files.push_back(folder);
  } else {
    files.insert(files.end(), survey.images.begin(), survey.images.end());
  }
  const std::size_t first = inputs.size();
  if (files.empty()) inputs.push_back({{folder}, "there are no images directly in this folder"});
  std::ranges::sort(files);
  for (const fs::path& file : files) inputs.push_back({{file}});
  if (std::string notice = unread_images_notice(folder); !notice.empty())
    inputs[first].notices.push_back(std::move(notice));
}

}  // namespace

std::vector<Input> list_inputs(const std::vector<std::string>& arguments, bool stack,
                               const std::string& series, bool keep_outputs) {
  std::vector<Input> inputs;
  for (const std::string& argument : arguments) {
    std::error_code reported_on_reading;
    if (fs::is_directory(argument, reported_on_reading)) {
      try {
        add_folder(argument, series, inputs);
      } catch (const FileError& error) {
        inputs.push_back({{argument}, error.code().message()});
      }
    } else {
      inputs.push_back({.files = {argument}, .named = true});
    }
  }
  if (!keep_outputs) skip_outputs_of_others(inputs);
  if (!stack) return inputs;
  Input stacked;
  for (const Input& input : inputs) {
    if (!input.problem.empty()) return {input};
    stacked.files.push_back(input.path());
    stacked.notices.insert(stacked.notices.end(), input.notices.begin(), input.notices.end());
  }
  return {stacked};
}

std::string unread_images_notice(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure)) {
    const std::string name = entry->path().filename().string();
    if (!name.starts_with('.') && has_unread_image_extension(name)) names.push_back(name);
  }
  if (names.empty()) return {};
  std::ranges::sort(names);
  return fmt::format("{}: skipped for their format: {}; convert them to PNG, TIFF or NIfTI",
                     folder.string(), first_few(names));
}

std::array<std::string, 4> output_names(const fs::path& input) {
  const fs::path path = fs::absolute(input).lexically_normal();
  const std::string name = base_name(path);
  const std::string placed = fmt::format("{}-{}", path.parent_path().filename().string(), name);
  const std::string kind = path.has_extension() ? '-' + path.extension().string().substr(1) : "";
  return {name, placed, name + kind, placed + kind};
}

std::string base_name(const fs::path& path) {
  if (std::error_code missing; fs::is_directory(path, missing)) {
    return fs::canonical(path, missing).filename().string();
  }
  const fs::path name = path.filename();
  const fs::path stem = name.stem();
  const auto is = [](const fs::path& part, const char* text) {
    return strcasecmp(part.c_str(), text) == 0;
  };
  return (is(name.extension(), ".gz") || is(stem.extension(), ".ome") ? stem.stem() : stem)
      .string();
}

}  // namespace isopleth
