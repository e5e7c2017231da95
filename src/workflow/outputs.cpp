#include "workflow/outputs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <optional>

#include "io/formats.hpp"
#include "io/text.hpp"
#include "isopleth/error.hpp"
#include "workflow/file_names.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

std::optional<std::pair<std::uint64_t, std::uint64_t>> identity_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

// Inputs of one name get their folder's name before it, or their extension after it, or both, or
// at last a number: the first that tells them all apart. Many file systems ignore case.
std::vector<std::string> distinct_names(const std::vector<Input>& inputs) {
  std::map<std::string, std::vector<std::size_t>> groups;
  std::vector<std::string> names;
  for (const Input& input : inputs) {
    names.push_back(base_name(input.path()));
    groups[lower_case(names.back())].push_back(names.size() - 1);
  }
  std::set<std::string> taken;
  for (const auto& group : groups) taken.insert(group.first);

  for (const auto& [shared_name, members] : groups) {
    for (int attempt = 1; members.size() > 1; ++attempt) {
      std::set<std::string> proposed;
      for (std::size_t place = 0; place < members.size(); ++place) {
        std::string name = output_names(inputs[members[place]].path())[attempt > 3 ? 0 : attempt];
        if (attempt > 3) name += fmt::format("{}{}", std::string(attempt - 3, '-'), place + 1);
        if (!taken.contains(lower_case(name))) proposed.insert(lower_case(name));
        names[members[place]] = name;
      }
      if (proposed.size() < members.size()) continue;
      taken.merge(proposed);
      break;
    }
  }
  return names;
}

}  // namespace

std::string extension_for(const Image& image, const std::string& preferred) {
  try {
    check_writable("image" + preferred, image.shape(), image.type(), image.channels());
    return preferred;
  } catch (const FileError&) {
    return ".tif";
  }
}

ProtectedFiles::ProtectedFiles(const std::vector<Input>& inputs,
                               const std::vector<std::string>& others) {
  const auto protect = [&](const fs::path& path) {
    if (const auto identity = identity_of(path)) identities_.insert(*identity);
  };
  for (const Input& input : inputs) std::ranges::for_each(input.files, protect);
  std::ranges::for_each(others, protect);
}

bool ProtectedFiles::holds(const fs::path& path) const {
  const auto identity = identity_of(path);
  return identity && identities_.contains(*identity);
}

const fs::path& ProtectedFiles::prepare(const fs::path& output) const {
  // First, as a path through a folder that is still missing leads nowhere.
  std::error_code failure;
  if (output.has_parent_path()) fs::create_directories(output.parent_path(), failure);
  if (failure)
    throw FileError(output.parent_path(), "cannot make this folder: " + failure.message(), failure);

  if (holds(output)) {
    throw FileError(output, "this output would overwrite an input; choose another with -o");
  }
  return output;
}

void ProtectedFiles::prepare(const fs::path& output, TextOutput kind) const {
  if (output.empty()) return;
  constexpr std::array<std::string_view, 3> nouns{"table", "report", "model"};
  constexpr std::array<std::string_view, 3> endings{".csv", ".html", ".json"};
  const auto own = static_cast<std::size_t>(kind);
  const auto refuse = [&](std::string_view cause) {
    throw OptionError(fmt::format("{} {}; give the {} a name that ends in {}", output.string(),
                                  cause, nouns[own], endings[own]));
  };
  // With a forgotten name, as in `--csv *.png`, the first image would be lost.
  if (has_image_extension(output) || has_unread_image_extension(output)) refuse("names an image");
  for (std::size_t other = 0; other < endings.size(); ++other) {
    if (other != own && lower_case(output.extension().string()) == endings[other])
      refuse(fmt::format("names a {}", nouns[other]));
  }
  if (std::error_code missing; !output.has_filename() || fs::is_directory(output, missing))
    refuse("names a folder");
  if (holds_image(prepare(output))) refuse("holds an image");
}

OptionField output_field(std::string& output) {
  return {"output", "OUT",
          "A label file for one input, or a folder; by default NAME.labels.EXT here", &output};
}

OutputPlan::OutputPlan(const std::vector<Input>& inputs, const std::string& output)
    : folder_(output), names_(distinct_names(inputs)) {
  std::error_code missing;
  if (!folder_.has_extension() || fs::is_directory(folder_, missing)) return;
  if (inputs.size() > 1) {
    if (!has_image_extension(folder_)) return;
    throw OptionError(fmt::format("-o {} names one file, but there are {} inputs; name a folder",
                                  output, inputs.size()));
  }
  if (!has_image_extension(folder_)) {
    throw OptionError(
        fmt::format("-o {0}: the extension names no format that can be written; use "
                    ".png, .tif, .nii.gz or .nrrd, or {0}/ for a folder",
                    output));
  }
  file_ = output;
  folder_ = file_.parent_path();
  names_[0] = base_name(file_);
  if (names_[0].ends_with(".labels")) names_[0] = fs::path(names_[0]).stem().string();
}

fs::path OutputPlan::labels(std::size_t input, std::string_view extension) const {
  return file_.empty() ? beside(input, "labels", extension) : file_;
}

fs::path OutputPlan::beside(std::size_t input, std::string_view role,
                            std::string_view extension) const {
  return folder_ / fmt::format("{}.{}{}", names_[input], role, extension);
}

}  // namespace isopleth
