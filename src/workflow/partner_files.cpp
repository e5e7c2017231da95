#include "workflow/partner_files.hpp"

#include <map>
#include <set>

#include "io/formats.hpp"
#include "io/visible_files.hpp"
#include "workflow/file_names.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// The files that `list_inputs` skips because we wrote them as labels.
std::vector<Input> own_label_files(const fs::path& folder) {
  std::vector<Input> inputs;
  for (const fs::path& path : files_if_folder(folder)) {
    if (base_name(path).ends_with(".labels") && has_image_extension(path))
      inputs.push_back({{path}});
  }
  return inputs;
}

}  // namespace

std::vector<Input> list_label_inputs(const std::vector<std::string>& arguments) {
  std::vector<Input> inputs;
  for (const std::string& argument : arguments) {
    std::vector<Input> found = own_label_files(argument);
    if (found.empty()) found = list_inputs({argument});
    inputs.insert(inputs.end(), found.begin(), found.end());
  }
  return inputs;
}

std::vector<PartnerFile> list_partner_files(const std::vector<std::string>& arguments,
                                            Partner partner) {
  std::vector<PartnerFile> files;
  std::map<fs::path, std::size_t> sources;
  for (const std::string& argument : arguments) {
    std::vector<Input> found =
        partner == Partner::truth ? own_label_files(argument) : std::vector<Input>();
    for (const Input& input : list_inputs({argument})) {
      if (input.problem.empty()) found.push_back(input);
    }
    for (const Input& input : found) {
      const fs::path& path = input.path();
      const std::size_t source = sources.emplace(path.parent_path(), sources.size()).first->second;
      files.push_back({path, split_name(path), source, path == argument});
    }
  }
  return files;
}

std::vector<Input> without_truths(const std::vector<Input>& inputs,
                                  const std::vector<std::string>& truth_arguments) {
  const auto resolved = [](const fs::path& path) {
    std::error_code reported_on_reading;
    return fs::weakly_canonical(path, reported_on_reading);
  };
  std::set<fs::path> truths;
  for (const PartnerFile& file : list_partner_files(truth_arguments, Partner::truth)) {
    using enum NameParts::Role;
    const bool by_name =
        file.name.role == truth || (file.name.role == none && file.name.first_role == truth);
    if (file.named || by_name) truths.insert(resolved(file.path));
  }
  std::vector<Input> rest = inputs;
  std::erase_if(rest, [&](const Input& input) { return truths.contains(resolved(input.path())); });
  return rest.empty() ? inputs : rest;
}

}  // namespace isopleth
