#include "workflow/inputs.hpp"

#include <strings.h>

#include <algorithm>
#include <array>

#include "io/dicom/series.hpp"
#include "io/formats.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// What stands before the extension in the names of our outputs; a class's number may follow.
constexpr std::array<std::string_view, 7> output_roles{
    ".outlines", ".labels", ".overlay", ".quantized", ".memberships", ".field", ".class-"};

bool is_own_output(const fs::path& path) {
  std::string role = fs::path(base_name(path)).extension().string();
  if (role.find('-') != std::string::npos) role.erase(role.find_last_not_of("0123456789") + 1);
  return std::ranges::find(output_roles, role) != output_roles.end();
}

void add_folder(const fs::path& folder, const std::string& series, std::vector<Input>& inputs) {
  std::vector<fs::path> files;
  std::vector<fs::path> dicom;
  for (const fs::path& path : visible_files(folder)) {
    if (seems_dicom(path)) {
      dicom.push_back(path);
    } else if (has_image_extension(path) && !is_own_output(path) && series.empty()) {
      files.push_back(path);
    }
  }
  const DicomSurvey survey = survey_dicom(dicom, series);
  if (survey.has_volume || (survey.images.empty() && !series.empty())) {
    files.push_back(folder);
  } else {
    files.insert(files.end(), survey.images.begin(), survey.images.end());
  }
  if (files.empty()) inputs.push_back({{folder}, "there are no images directly in this folder"});
  std::ranges::sort(files);
  for (const fs::path& file : files) inputs.push_back({{file}});
}

}  // namespace

std::vector<Input> list_inputs(const std::vector<std::string>& arguments, bool stack,
                               const std::string& series) {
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
      inputs.push_back({{argument}});
    }
  }
  if (!stack) return inputs;
  Input stacked;
  for (const Input& input : inputs) {
    if (!input.problem.empty()) return {input};
    stacked.files.push_back(input.path());
  }
  return {stacked};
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
