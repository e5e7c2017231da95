#include "workflow/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "io/codecs.hpp"
#include "io/dicom/series.hpp"
#include "io/formats.hpp"
#include "io/mark.hpp"
#include "io/text.hpp"
#include "io/visible_files.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// As GIS programs and converters of DICOM name them: x.tif.aux.xml, x.tfw, x.json.
bool is_named_as_sidecar(const fs::path& path, const fs::path& image) {
  const std::string name = lower_case(path.filename().string());
  const std::string stem = lower_case(base_name(image));
  if (!name.starts_with(stem)) return false;
  const std::string own = lower_case(whole_extension(image));
  const std::string world = own.size() < 2 ? "" : std::string{'.', own[1], own.back(), 'w'};
  const std::string endings[] = {own + ".aux.xml", own + ".msk", own + ".ovr", own + 'w', world,
                                 ".wld",           ".prj"};
  const std::string ending = name.substr(stem.size());
  if (own.starts_with(".nii")) return ending == ".json" || ending == ".bval" || ending == ".bvec";
  return std::ranges::count(endings, ending) > 0;
}

bool starts_as_kind(const auto& file, const TextKind& kind) {
  // Room for the header of a table of the most channels.
  constexpr std::uint64_t longest_first_line = 1 << 21;
  constexpr std::uint64_t usual_first_line = 1 << 12;
  std::string text = file.part(0, usual_first_line);
  if (text.find('\n') == std::string::npos) text = file.part(0, longest_first_line);
  return text.starts_with(kind.start) &&
         text.substr(0, text.find_first_of("\r\n")).ends_with(kind.first_line_end);
}

bool is_own_output(const fs::path& path, const TextKind* kind) {
  if (kind == nullptr || kind->start.empty()) return has_intact_mark(path);
  try {
    return starts_as_kind(InputFile(path), *kind);
  } catch (const FileError&) {
    return false;
  }
}

// By its permissions too, since root may write any file.
bool is_writable(const fs::path& path) {
  std::error_code missing;
  return may_write(path) &&
         (fs::status(path, missing).permissions() & fs::perms::owner_write) != fs::perms::none;
}

[[noreturn]] void throw_unwritable(const fs::path& path, std::error_code code) {
  throw FileError(path, "cannot be written: " + code.message(), code);
}

fs::path folder_of(const fs::path& path) {
  return path.parent_path() / ".";
}

bool in_one_folder(const fs::path& first, const fs::path& second) {
  std::error_code missing;
  return fs::equivalent(folder_of(first), folder_of(second), missing);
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

OptionField output_field(std::string& output) {
  return {"output", "OUT",
          "A label file for one input, or a folder; by default NAME.labels.EXT here", &output};
}

OutputNames::OutputNames(const std::vector<Input>& inputs, const std::string& output)
    : folder_(output), names_(distinct_names(inputs)) {
  std::error_code missing;
  if (is_zarr_extension(without_last_slash(output))) {
    folder_ = without_last_slash(output);
  } else if (!folder_.has_extension() || fs::is_directory(folder_, missing)) {
    return;
  }
  if (inputs.size() > 1) {
    if (!has_image_extension(folder_)) return;
    throw OptionError(fmt::format("-o {} names one file, but there are {} inputs; name a folder",
                                  output, inputs.size()));
  }
  if (!has_image_extension(folder_)) {
    throw OptionError(
        fmt::format("-o {0}: the extension names no format that can be written; use "
                    ".png, .tif, .nii.gz, .nrrd, .mha or .ome.zarr, or {0}/ for a folder",
                    output));
  }
  file_ = folder_;
  folder_ = file_.parent_path();
  names_[0] = base_name(file_);
  if (names_[0].ends_with(".labels")) names_[0] = fs::path(names_[0]).stem().string();
}

fs::path OutputNames::labels(std::size_t input, std::string_view extension) const {
  return file_.empty() ? beside(input, "labels", extension) : file_;
}

fs::path OutputNames::beside(std::size_t input, std::string_view role,
                             std::string_view extension) const {
  return folder_ / fmt::format("{}.{}{}", names_[input], role, extension);
}

void OutputGuard::protect(const fs::path& path) {
  const std::optional<FileStamp> stamp = stamp_of(path);
  if (!stamp || !identities_.insert(stamp->identity).second) return;
  inputs_.push_back(path);
  for (const fs::path& file : data_files_of(path)) protect(file);
}

bool OutputGuard::is_read(const fs::path& path) const {
  const std::optional<FileStamp> stamp = stamp_of(path);
  return stamp && identities_.contains(stamp->identity);
}

bool OutputGuard::is_in_a_read_store(const fs::path& path) const {
  std::error_code missing;
  fs::path above = fs::weakly_canonical(fs::absolute(path, missing), missing);
  while (above.has_relative_path()) {
    above = above.parent_path();
    if (is_read(above) && is_zarr_store(above)) return true;
  }
  return false;
}

bool OutputGuard::is_or_holds_input(const fs::path& path) const {
  std::error_code no_folder;
  for (fs::recursive_directory_iterator entry(path, no_folder), end; entry != end;
       entry.increment(no_folder)) {
    if (is_read(entry->path())) return true;
  }
  return is_read(path);
}

bool OutputGuard::belongs_to_an_input(const fs::path& path) const {
  std::error_code missing;
  const fs::path file = fs::weakly_canonical(path, missing);
  if (is_read(folder_of(file)) && seems_dicom(file)) return true;
  return std::ranges::any_of(inputs_, [&](const fs::path& input) {
    return is_named_as_sidecar(file, input) && in_one_folder(file, input);
  });
}

void OutputGuard::reserve(const fs::path& path, const TextKind& kind) {
  const auto refuse = [&](std::string_view cause) {
    throw OptionError(fmt::format("{} {}; give the {} a name that ends in {}", path.string(), cause,
                                  kind.noun, kind.extension));
  };
  // With a forgotten name, as in `--csv *.png`, the first image would be lost.
  if (has_image_extension(path) || has_unread_image_extension(path)) refuse("names an image");
  for (const TextKind& other : {table_kind(""), report_kind, model_kind}) {
    if (other.noun != kind.noun && has_extension(path, other.extension))
      refuse(fmt::format("names a {}", other.noun));
  }
  if (std::error_code missing; !path.has_filename() || fs::is_directory(path, missing))
    refuse("names a folder");
  try {
    if (holds_image(path)) refuse("holds an image");
    check(path, &kind);
  } catch (const FileError& refusal) {
    throw OptionError(refusal.what());
  }
  reserved_.emplace(path, &kind);
}

void OutputGuard::check(const fs::path& path, const TextKind* kind) const {
  if (is_in_a_read_store(path))
    throw FileError(path, "this output would lie inside an input; choose another place");
  // First, as a path through a folder that is still missing leads nowhere.
  std::error_code failure;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), failure);
  if (failure)
    throw FileError(path.parent_path(), "cannot make this folder: " + failure.message(), failure);

  if (is_reserved(path, kind))
    throw FileError(path, "two outputs have this name; they need different names");
  const fs::file_status status = fs::symlink_status(path, failure);
  const bool taken = exists(status);
  if (!taken && failure != std::errc::no_such_file_or_directory) throw_unwritable(path, failure);
  const fs::path target = is_symlink(status) ? fs::weakly_canonical(path, failure) : path;
  if (!may_write(folder_of(target))) throw_unwritable(path, last_system_error());
  if (!taken) return;
  if (is_zarr_extension(path) && fs::is_directory(path, failure)) {
    if (fs::is_empty(path, failure)) return;
    if (!is_zarr_store(path))
      throw FileError(path, "this folder is no Zarr store, so it stays; choose another name");
  } else if (fs::exists(path, failure) && !fs::is_regular_file(path, failure)) {
    throw FileError(path, "is a folder, pipe or device; name a file to write");
  }

  const bool input = is_or_holds_input(path);
  const bool own = !input && is_own_output(path, kind);
  if (input || (!own && belongs_to_an_input(path)))
    throw FileError(path, "this output would overwrite an input; choose another name");
  if (overwrite_ || (own && is_writable(path))) return;
  const char* cause = own              ? "is read-only"
                      : has_mark(path) ? "was edited after isopleth wrote it"
                                       : "exists, and is not an unedited output of isopleth";
  throw FileError(path, fmt::format("this file {}; choose another name, or replace it with "
                                    "--overwrite",
                                    cause));
}

bool OutputGuard::is_reserved(const fs::path& path, const TextKind* unless_for) const {
  return std::ranges::any_of(reserved_, [&](const auto& entry) {
    const auto& [other, kind] = entry;
    return kind != unless_for && other.filename() == path.filename() && in_one_folder(other, path);
  });
}

bool OutputGuard::may_remove(const fs::path& path) const {
  return !is_or_holds_input(path) && has_intact_mark(path) && is_writable(path);
}

fs::path OutputSet::claim(fs::path path, const TextKind* kind) {
  // A file is read for its mark only once, unless it changes during the work.
  const std::optional<FileStamp> earlier = stamp_of(path);
  if (const auto known = claims_.find(path); known == claims_.end()) {
    guard_.check(path, kind);
    claims_[path] = {earlier, kind};
  } else if (known->second.earlier != earlier) {
    guard_.check(path, known->second.kind);
    known->second.earlier = earlier;
  }
  return path;
}

void OutputSet::add_labels(const fs::path& path, const Image& labels, const Geometry& geometry) {
  add(stage(claim(path), labels.view(), geometry, {.labels = true, .threads = threads_},
            Marked::yes));
  if (std::string notice = lost_geometry_notice(path, geometry); !notice.empty())
    notices_.push_back(std::move(notice));
}

void OutputSet::add_image(const fs::path& path, const Image& image, const Geometry& geometry) {
  add(stage(claim(path), image.view(), geometry, {.threads = threads_}, Marked::yes));
}

void OutputSet::add_text(const fs::path& path, const TextKind& kind, std::string_view text) {
  add_text(path, kind, [text](StagedFile& file) { file.append(text); });
}

void OutputSet::add_text(const fs::path& path, const TextKind& kind, const WriteText& write) {
  StagedFile file(claim(path, &kind), Marked::yes);
  write(file);
  if (!starts_as_kind(file, kind))
    throw std::logic_error(fmt::format("{} does not start as its TextKind says", path.string()));
  if (kind.noun == report_kind.noun) file.append(fmt::format("<!-- {} -->\n", blank_mark));
  if (kind.start.empty()) seal_mark(file);
  file.finish();
  add(std::move(file));
}

void OutputSet::add(StagedFile file) {
  files_.push_back(std::move(file));
}

void OutputSet::remove(const fs::path& path) {
  obsolete_.push_back(path);
}

void OutputSet::commit() {
  std::vector<fs::path> changed;
  for (const StagedFile& file : files_) {
    claim(file.path());
    if (file.changes_a_file()) changed.push_back(file.path());
  }
  const auto others = std::ranges::stable_partition(
      obsolete_, [&](const fs::path& path) { return guard_.may_remove(path); });
  std::vector<fs::path> kept(others.begin(), others.end());
  obsolete_.erase(others.begin(), others.end());
  commit_all(files_, obsolete_);
  for (const fs::path& path : companions_) {
    if (!changed.empty() && !claims_.contains(path) && !guard_.is_reserved(path) && stamp_of(path))
      kept.push_back(path);
  }

  const auto tell = [&](std::string_view what, const std::vector<fs::path>& paths) {
    if (!paths.empty()) notices_.push_back(fmt::format("{}: {}", what, first_few(paths)));
  };
  tell("replaced with different content", changed);
  tell("removed, as left over from an earlier run", obsolete_);
  tell("not from this run, and left in place", kept);
}

}  // namespace isopleth
