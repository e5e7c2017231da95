#include "io/atomic_file.hpp"

#include <fmt/core.h>

#include <mutex>
#include <random>
#include <set>
#include <shared_mutex>
#include <utility>

#include "io/input_file.hpp"
#include "io/mark.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// The temporary names of marked files, for `abandon_staged_files`. Those of the library are left
// out, as a lock would not survive its users' forks.
struct TemporaryNames {
  /// Shared by whoever names or commits a file.
  std::shared_mutex gate;
  std::mutex mutex;
  std::set<std::filesystem::path> paths;
};

TemporaryNames& temporary_names() {
  // Never destroyed: a signal may come while the process exits.
  static auto* const names = new TemporaryNames;
  return *names;
}

std::shared_lock<std::shared_mutex> hold_off_abandoning(bool marked) {
  return marked ? std::shared_lock(temporary_names().gate) : std::shared_lock<std::shared_mutex>();
}

bool holds_other_bytes(const std::filesystem::path& path, const StagedFile& staged) {
  constexpr std::uint64_t part_size = 1 << 16;
  if (std::error_code missing; !exists(path, missing)) return false;
  try {
    const InputFile earlier(path);
    bool same = earlier.size() == staged.size();
    for (std::uint64_t at = 0; same && at < earlier.size(); at += part_size)
      same = earlier.part(at, part_size) == staged.part(at, part_size);
    return !same;
  } catch (const FileError&) {
    return true;
  }
}

void remove_if_there(const std::filesystem::path& path) {
  std::error_code missing;
  remove_all(path, missing);
}

}  // namespace

StagedFile::StagedFile(std::filesystem::path path, Marked marked, Kind kind)
    : path_(std::move(path)), target_(path_), marked_(marked), kind_(kind) {
  std::error_code code;
  const std::filesystem::file_status earlier = status(path_, code);
  if (code && code != std::errc::no_such_file_or_directory)
    throw FileError(path_, "cannot be written: " + code.message(), code);
  const bool replaces = exists(earlier);
  if (replaces && !is_regular_file(earlier) && (kind == Kind::file || !is_directory(earlier))) {
    throw FileError(path_, "is a folder, pipe or device; name a file to write");
  }
  if (replaces) target_ = std::filesystem::canonical(path_);
  if (is_folder()) {
    const auto lock = hold_off_abandoning(this->marked());
    take_temporary_name();
    // A store that was made private stays private.
    is_directory(earlier) ? create_directory(temporary_, target_, code)
                          : create_directory(temporary_, code);
    if (code) throw FileError(path_, "cannot be written: " + code.message(), code);
    return;
  }

  file_ = OpenFile::create_unnamed(target_.parent_path());
  if (!file_) {
    const auto lock = hold_off_abandoning(this->marked());
    take_temporary_name();
    file_ = OpenFile::create(temporary_);
    if (!file_) fail();
  }
  // A file that was made private stays private.
  if (replaces) file_.take_permissions_of(target_);
}

StagedFile::StagedFile(StagedFile&& other) noexcept
    : path_(std::move(other.path_)),
      target_(std::move(other.target_)),
      temporary_(std::exchange(other.temporary_, {})),
      file_(std::move(other.file_)),
      position_(other.position_),
      marked_(other.marked_),
      kind_(other.kind_),
      changes_a_file_(other.changes_a_file_) {}

StagedFile::~StagedFile() {
  file_.close();
  if (temporary_.empty()) return;
  remove_if_there(temporary_);
  if (!marked()) return;
  const std::lock_guard lock(temporary_names().mutex);
  temporary_names().paths.erase(temporary_);
}

void StagedFile::take_temporary_name() {
  // Of fixed length, because the target's name may be as long as names can be.
  std::random_device random;
  temporary_ =
      target_.parent_path() / fmt::format(".isopleth-{:08x}{:08x}.tmp", random(), random());
  if (!marked()) return;
  const std::lock_guard lock(temporary_names().mutex);
  temporary_names().paths.insert(temporary_);
}

void StagedFile::fail() const {
  const std::error_code code = last_system_error();
  throw FileError(path_, "cannot be written: " + code.message(), code);
}

void StagedFile::append(std::string_view bytes) {
  write_at(position_, bytes);
}

void StagedFile::write_at(std::uint64_t offset, std::string_view bytes) {
  if (!file_.write_at(offset, bytes)) fail();
  position_ = offset + bytes.size();
}

std::string StagedFile::part(std::uint64_t offset, std::uint64_t count) const {
  std::string bytes(count, '\0');
  const std::int64_t got = file_.read_at(offset, bytes.data(), count);
  if (got < 0) fail();
  bytes.resize(got);
  return bytes;
}

std::uint64_t StagedFile::size() const {
  const std::optional<FileStamp> stamp = file_.stamp();
  if (!stamp) fail();
  return stamp->size;
}

void StagedFile::finish() {
  if (is_folder()) {
    changes_a_file_ =
        marked() && stamp_of(target_) && store_checksums(target_) != store_checksums(temporary_);
    return;
  }
  changes_a_file_ = marked() && holds_other_bytes(target_, *this);
  // A file without a name must stay open.
  if (!file_.is_one_of_many()) return;
  const auto lock = hold_off_abandoning(marked());
  close_under_temporary_name();
}

void StagedFile::close_under_temporary_name() {
  if (!file_) return;
  if (temporary_.empty()) {
    take_temporary_name();
    if (!file_.give_name(temporary_)) fail();
  }
  if (!file_.close()) fail();
}

void StagedFile::take_place() const {
  // No system renames a folder onto another, so the earlier one steps aside first.
  const bool steps_aside = is_folder() && stamp_of(target_);
  const auto aside = std::filesystem::path(temporary_).replace_extension(".old.tmp");
  if (steps_aside && !replace_file(target_, aside)) fail();
  if (!replace_file(temporary_, target_)) {
    if (steps_aside) replace_file(aside, target_);
    fail();
  }
  if (steps_aside) remove_if_there(aside);
}

void StagedFile::commit() {
  commit_all({this, 1});
}

void commit_all(std::span<StagedFile> files, std::span<const std::filesystem::path> obsolete) {
  const auto lock = hold_off_abandoning(!files.empty() && files[0].marked());
  for (StagedFile& file : files) file.close_under_temporary_name();
  for (const StagedFile& file : files) file.take_place();
  for (const std::filesystem::path& path : obsolete) remove_if_there(path);
}

void abandon_staged_files() {
  TemporaryNames& names = temporary_names();
  names.gate.lock();
  const std::lock_guard lock(names.mutex);
  for (const std::filesystem::path& path : names.paths) remove_if_there(path);
}

StagedFile stage_file(const std::filesystem::path& path, std::string_view content) {
  StagedFile file(path);
  file.append(content);
  file.finish();
  return file;
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  stage_file(path, content).commit();
}

}  // namespace isopleth
