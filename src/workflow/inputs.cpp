#include "workflow/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/dicom/series.hpp"
#include "io/formats.hpp"
#include "isopleth/error.hpp"
#include "workflow/file_names.hpp"
#include "workflow/folders.hpp"
#include "workflow/own_outputs.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// As after `isopleth segment *.png`, run for the second time.
void skip_outputs_of_others(std::vector<Input>& inputs) {
  std::set<std::string> sources;
  for (const Input& input : inputs) {
    if (input.path().empty()) continue;
    for (const std::string& name : output_names(input.path())) sources.insert(name);
  }
  OwnOutputs own;
  std::vector<fs::path> skipped;
  std::erase_if(inputs, [&](const Input& input) {
    const std::optional<std::string> source = own.source_name(input.path());
    if (!source || !sources.contains(*source) || !has_image_extension(input.path())) return false;
    skipped.push_back(input.path());
    return true;
  });
  if (skipped.empty()) return;
  inputs.at(0).notices.push_back("skipped as isopleth's outputs for other inputs: " +
                                 first_few(skipped));
}

void add_folder(const fs::path& folder, const std::string& series, std::vector<Input>& inputs) {
  std::vector<std::string> notices;
  std::vector<fs::path> images = images_in(folder, series);
  if (images.empty()) {
    images = dicom_images_below(folder, series);
    if (!images.empty())
      notices.push_back(fmt::format("{}: found DICOM in {}", folder.string(), first_few(images)));
  }
  // Reading the folder lists the series that it does hold.
  if (images.empty() && !series.empty()) images = {folder};
  if (std::string notice = unread_images_notice(folder); !notice.empty())
    notices.push_back(std::move(notice));
  const std::size_t first = inputs.size();
  if (images.empty()) inputs.push_back({{folder}, no_images_problem(folder)});
  for (const fs::path& image : images) inputs.push_back({{image}});
  inputs[first].notices = std::move(notices);
}

}  // namespace

OptionFields input_fields(InputOptions& options) {
  return {
      {"mask", "FILE", "Leave out the pixels where this image is 0", &options.mask},
      {"nodata", "V", "Leave out the pixels that have this value in any channel", &options.nodata},
      {"page", "N", "Read one page of a multi-page file, from 0", &options.page},
      {"series", "UID", "Read this series of a DICOM folder that holds several", &options.series},
      {"stack", "", "Take the inputs as the channels of one image", &options.stack},
  };
}

std::vector<Input> list_inputs(const std::vector<std::string>& arguments,
                               const InputOptions& options, bool keep_outputs) {
  std::vector<Input> inputs;
  for (const std::string& argument : arguments) {
    std::error_code reported_on_reading;
    if (fs::is_directory(argument, reported_on_reading)) {
      try {
        add_folder(argument, options.series, inputs);
      } catch (const FileError& error) {
        inputs.push_back({{argument}, error.code().message()});
      }
    } else {
      inputs.push_back({.files = {argument}, .named = true});
    }
  }
  if (!keep_outputs) skip_outputs_of_others(inputs);
  if (!options.stack) return inputs;
  Input stacked;
  for (const Input& input : inputs) {
    if (!input.problem.empty()) return {input};
    stacked.files.push_back(input.path());
    stacked.notices.insert(stacked.notices.end(), input.notices.begin(), input.notices.end());
  }
  return {stacked};
}

}  // namespace isopleth
