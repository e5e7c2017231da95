#include "workflow/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "io/dicom/series.hpp"
#include "io/formats.hpp"
#include "io/mark.hpp"
#include "io/text.hpp"
#include "io/visible_files.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// A folder with a DICOM volume is one image; with `series`, nothing else counts.
std::vector<fs::path> images_in(const fs::path& folder, const std::string& series) {
  const std::vector<fs::path> files = visible_files(folder);
  std::vector<fs::path> images = dicom_images_in(folder, files, series);
  if (!series.empty()) return images;
  for (const fs::path& path : files) {
    if (has_image_extension(path) && !seems_dicom(path)) images.push_back(path);
  }
  std::ranges::sort(images);
  return images;
}

// The names of a folder's files that hold an image, but do not say so.
std::vector<fs::path> misnamed_images_in(const fs::path& folder) {
  // Sidecars that are TIFF files, and any packed file, which starts as a .nii.gz does.
  constexpr std::string_view no_images[] = {".msk", ".ovr", ".gz", ".tgz"};
  std::vector<fs::path> names;
  for (const fs::path& path : files_if_folder(folder)) {
    if (has_image_extension(path) || has_unread_image_extension(path) ||
        std::ranges::count(no_images, lower_case(path.extension().string())) > 0)
      continue;
    try {
      if (holds_image(path) && !seems_dicom(path)) names.push_back(path.filename());
    } catch (const FileError&) {
      // Nothing says that it is an image.
    }
  }
  return names;
}

std::string no_images_problem(const fs::path& folder) {
  std::vector<fs::path> holders = visible_folders_below(folder);
  std::erase_if(holders, [](const fs::path& below) {
    return std::ranges::none_of(files_if_folder(below), has_image_extension);
  });
  const std::string problem = "there are no images directly in this folder";
  return holders.empty() ? problem : problem + "; name those that hold some: " + first_few(holders);
}

// What stands before the extension in the names of our outputs; a class's number may follow.
constexpr std::array<std::string_view, 7> output_roles{
    ".outlines", ".labels", ".overlay", ".quantized", ".memberships", ".field", ".class-"};

// NAME for NAME.labels.EXT, NAME.overlay.EXT and the like.
std::optional<std::string> source_name(const fs::path& path) {
  fs::path name = base_name(path);
  if (name.string().ends_with(".labels.seg")) name = name.stem();
  std::string role = name.extension().string();
  if (role.find('-') != std::string::npos) role.erase(role.find_last_not_of("0123456789") + 1);
  if (std::ranges::count(output_roles, role) == 0) return std::nullopt;
  return name.stem().string();
}

// Moves the labels, and what was made with them, out of a folder's images.
std::vector<fs::path> take_outputs(std::vector<fs::path>& images) {
  std::map<std::string, fs::path> labels;
  for (const fs::path& path : images) {
    if (base_name(path).ends_with(".labels")) labels.emplace(source_name(path).value_or(""), path);
  }
  const auto is_input = [&](const fs::path& path) {
    const std::optional<std::string> source = source_name(path);
    if (!source) return true;
    if (base_name(path).ends_with(".labels") || has_mark(path)) return false;
    // Labels without a mark may have come with this file, unless it has labels of its own.
    const auto beside = labels.find(*source);
    return beside == labels.end() || has_mark(beside->second) || labels.contains(base_name(path));
  };
  const auto rest = std::ranges::stable_partition(images, is_input);
  std::vector<fs::path> outputs(rest.begin(), rest.end());
  images.erase(rest.begin(), rest.end());
  return outputs;
}

// As after `isopleth segment *.png`, run for the second time.
void skip_outputs_of_others(std::vector<Input>& inputs, std::vector<std::string>& notices) {
  std::set<std::string> sources;
  for (const Input& input : inputs) {
    if (input.path().empty()) continue;
    for (const std::string& name : output_names(input.path())) sources.insert(name);
  }
  std::vector<fs::path> skipped;
  std::erase_if(inputs, [&](const Input& input) {
    const std::optional<std::string> source = source_name(input.path());
    if (!source || !sources.contains(*source) || !has_intact_mark(input.path())) return false;
    skipped.push_back(input.path());
    return true;
  });
  if (skipped.empty()) return;
  notices.push_back("skipped as isopleth's outputs for other inputs: " + first_few(skipped));
}

// A folder may hold the mask beside its images, and beside slices or bands what was made of them.
// A file that is numbered like others is one of them.
void skip_mask_and_results(std::vector<Input>& inputs, const InputOptions& options,
                           std::vector<std::string>& notices) {
  if (options.mask.empty() && !options.volume && !options.stack) return;
  std::vector<fs::path> paths(inputs.size());
  std::ranges::transform(inputs, paths.begin(), &Input::path);
  const std::set<fs::path> single = outside_any_series(paths);
  const auto skip = [&](std::string_view reason, const auto& is_skipped) {
    std::vector<Input> kept;
    std::vector<fs::path> rest;
    for (const Input& input : inputs)
      single.contains(input.path()) && is_skipped(input) ? rest.push_back(input.path())
                                                         : kept.push_back(input);
    // Where they are the most, they are what is asked for.
    if (rest.empty() || 2 * rest.size() > inputs.size()) return;
    notices.push_back(fmt::format("skipped as {}: {}", reason, first_few(rest)));
    inputs = std::move(kept);
  };
  skip("the mask", [&](const Input& input) {
    std::error_code missing;
    return !options.mask.empty() && (options.volume || !input.named) &&
           fs::equivalent(input.path(), options.mask, missing);
  });
  skip("isopleth's outputs", [&](const Input& input) {
    return (options.volume || (options.stack && !input.named)) && has_mark(input.path());
  });
}

void add_folder(const fs::path& folder, const std::string& series, std::vector<Input>& inputs,
                std::vector<std::string>& notices) {
  std::vector<fs::path> images = images_in(folder, series);
  std::vector<fs::path> outputs = take_outputs(images);
  for (fs::path& output : outputs) output = output.filename();
  if (!outputs.empty()) {
    notices.push_back(fmt::format("{}: skipped as labels, or as made with them: {}",
                                  folder.string(), first_few(outputs)));
  }
  if (const std::vector<fs::path> names = take_companions(images); !names.empty()) {
    notices.push_back(fmt::format("{}: skipped beside its other images: {}; name them to read them",
                                  folder.string(), first_few(names)));
  }
  if (images.empty()) {
    images = dicom_images_below(folder, series);
    if (!images.empty())
      notices.push_back(fmt::format("{}: found DICOM in {}", folder.string(), first_few(images)));
  }
  // Reading the folder lists the series that it does hold.
  if (images.empty() && !series.empty()) images = {folder};
  if (const std::vector<fs::path> names = misnamed_images_in(folder); !names.empty()) {
    notices.push_back(fmt::format("{}: skipped for their extension: {}; name them to read them",
                                  folder.string(), first_few(names)));
  }
  if (std::string notice = unread_images_notice(folder); !notice.empty())
    notices.push_back(std::move(notice));
  if (images.empty()) inputs.push_back({{folder}, no_images_problem(folder)});
  for (const fs::path& image : images) inputs.push_back({{image}});
}

Input joined(const std::vector<Input>& inputs) {
  Input all;
  for (const Input& input : inputs) {
    if (!input.problem.empty()) return input;
    all.files.push_back(input.path());
  }
  return all;
}

}  // namespace

std::string unread_images_notice(const fs::path& folder) {
  std::map<std::string, std::vector<fs::path>> by_advice;
  for (const fs::path& path : files_if_folder(folder)) {
    if (has_unread_image_extension(path))
      by_advice[conversion_advice(path)].push_back(path.filename());
  }
  std::string notice;
  for (const auto& [advice, names] : by_advice) {
    notice += notice.empty() ? folder.string() + ": skipped for their format: " : ". Also ";
    notice += fmt::format("{}; {}", first_few(names), advice);
  }
  return notice;
}

std::string first_few(const std::vector<fs::path>& paths) {
  constexpr std::size_t most_shown = 5;
  const std::size_t shown = std::min(paths.size(), most_shown);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) text += (i > 0 ? ", " : "") + paths[i].string();
  return shown == paths.size() ? text : fmt::format("{} and {} more", text, paths.size() - shown);
}

OptionFields input_fields(InputOptions& options) {
  return {
      {"mask", "PATH",
       "Leave out the pixels where this image is 0; or a folder of masks, paired by name",
       &options.mask},
      {"nodata", "V", "Leave out the pixels that have this value in any channel", &options.nodata},
      {"page", "N", "Read one page of a multi-page file, from 0", &options.page},
      {"series", "UID", "Read this series of a DICOM folder that holds several", &options.series},
      {"variable", "NAME", "Read this variable of a netCDF file that holds several",
       &options.variable},
      {"axes", "LETTERS", "What the file's axes are, from t z y x c, where it is silent or wrong",
       &options.axes},
      {"spacing", "SIZES", "Pixel size in place of the file's, such as 0.65um, or Y,X, or Z,Y,X",
       &options.spacing},
      {"volume", "", "Take the inputs, in natural order, as the slices of one volume",
       &options.volume},
      {"stack", "", "Take the inputs as the channels of one image", &options.stack},
  };
}

std::vector<Input> list_inputs(const std::vector<std::string>& arguments,
                               const InputOptions& options, std::vector<std::string>& notices,
                               bool keep_outputs) {
  std::vector<Input> inputs;
  for (const std::string& argument : arguments) {
    std::error_code reported_on_reading;
    if (is_zarr_store(argument)) {
      inputs.push_back({.files = {without_last_slash(argument)}, .named = true});
    } else if (fs::is_directory(argument, reported_on_reading)) {
      try {
        add_folder(argument, options.series, inputs, notices);
      } catch (const FileError& error) {
        inputs.push_back({{argument}, error.code().message()});
      }
    } else {
      inputs.push_back({.files = {argument}, .named = true});
    }
  }
  if (!options.series.empty() && std::ranges::all_of(inputs, &Input::named))
    throw OptionError("--series picks among the files of a DICOM folder; name the folder");
  if (!keep_outputs) skip_outputs_of_others(inputs, notices);
  skip_mask_and_results(inputs, options, notices);
  if (options.volume) return {as_slices(inputs, arguments)};
  return options.stack ? std::vector{joined(inputs)} : inputs;
}

Input as_slices(const std::vector<Input>& inputs, const std::vector<std::string>& arguments) {
  Input volume = joined(inputs);
  volume.slices = volume.files.size() > 1;
  if (volume.slices && arguments.size() == 1) volume.folder = arguments[0];
  return volume;
}

std::array<std::string, 4> output_names(const fs::path& input) {
  const fs::path path = fs::absolute(input).lexically_normal();
  const std::string name = base_name(path);
  const std::string placed = fmt::format("{}-{}", path.parent_path().filename().string(), name);
  const std::string kind = path.has_extension() ? '-' + path.extension().string().substr(1) : "";
  return {name, placed, name + kind, placed + kind};
}

fs::path without_last_slash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

std::string base_name(const fs::path& path) {
  if (std::error_code missing; fs::is_directory(path, missing) && !is_zarr_extension(path))
    return fs::canonical(path, missing).filename().string();
  const std::string name = path.filename().string();
  return name.substr(0, name.size() - whole_extension(path).size());
}

std::string whole_extension(const fs::path& file) {
  const std::string last = file.extension().string();
  const std::string before = file.stem().extension().string();
  return lower_case(last) == ".gz" || lower_case(before) == ".ome" ? before + last : last;
}

}  // namespace isopleth
