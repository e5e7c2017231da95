#include <windows.h>

#include <algorithm>
#include <bit>
#include <codecvt>
#include <vector>

#include "system/file.hpp"

// Other code makes paths from UTF-8, and prints them. Only this library prints them as UTF-8.
#ifndef __GLIBCXX__
#error "On Windows, build with MinGW-w64's GCC"
#endif

// GCC 12's reads them as Latin-1, through codecvt<wchar_t, char>::do_in. The linker sends those
// calls here.
extern "C" std::codecvt_base::result __wrap__ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_(
    const void* /*facet*/, std::mbstate_t& state, const char* from, const char* from_end,
    const char*& from_next, wchar_t* to, wchar_t* to_end, wchar_t*& to_next) {
  return std::codecvt_utf8_utf16<wchar_t>().in(state, from, from_end, from_next, to, to_end,
                                               to_next);
}

namespace isopleth {
namespace {

// As elsewhere, an open file can be changed, renamed and removed.
constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr std::size_t most_at_once = 1 << 30;

HANDLE native(std::intptr_t handle) {
  return std::bit_cast<HANDLE>(handle);
}

std::intptr_t open_handle(const std::filesystem::path& path, DWORD access, DWORD disposition,
                          DWORD flags = FILE_ATTRIBUTE_NORMAL) {
  return std::bit_cast<std::intptr_t>(
      CreateFileW(path.c_str(), access, share_all, nullptr, disposition, flags, nullptr));
}

OVERLAPPED position(std::uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

std::optional<FileStamp> stamp_from(HANDLE file) {
  BY_HANDLE_FILE_INFORMATION facts;
  if (!GetFileInformationByHandle(file, &facts)) return std::nullopt;
  const auto joined = [](std::uint64_t high, std::uint64_t low) { return high << 32 | low; };
  const FILETIME time = facts.ftLastWriteTime;
  return FileStamp{{facts.dwVolumeSerialNumber, joined(facts.nFileIndexHigh, facts.nFileIndexLow)},
                   joined(facts.nFileSizeHigh, facts.nFileSizeLow),
                   static_cast<std::int64_t>(joined(time.dwHighDateTime, time.dwLowDateTime))};
}

}  // namespace

std::error_code last_system_error() {
  const DWORD number = GetLastError();
  if (number == ERROR_NO_DATA) return make_error_code(std::errc::broken_pipe);
  const std::error_condition usual = std::system_category().default_error_condition(number);
  return {usual.category() == std::generic_category() ? usual.value() : EIO,
          std::generic_category()};
}

std::optional<FileStamp> stamp_of(const std::filesystem::path& path) {
  // The flag lets a folder be opened.
  const HANDLE file = native(open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
  if (file == INVALID_HANDLE_VALUE) return std::nullopt;
  const std::optional<FileStamp> stamp = stamp_from(file);
  CloseHandle(file);
  return stamp;
}

bool may_write(const std::filesystem::path& path) {
  // For a folder, this right is that of adding a file.
  const HANDLE file =
      native(open_handle(path, FILE_WRITE_DATA, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
  if (file != INVALID_HANDLE_VALUE) return CloseHandle(file);
  return GetLastError() == ERROR_SHARING_VIOLATION;
}

bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  // Windows replaces no file that is read-only.
  const DWORD earlier = GetFileAttributesW(to.c_str());
  const bool read_only = earlier != INVALID_FILE_ATTRIBUTES && (earlier & FILE_ATTRIBUTE_READONLY);
  if (read_only) SetFileAttributesW(to.c_str(), earlier & ~FILE_ATTRIBUTE_READONLY);
  const bool replaced = MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING);
  const DWORD failure = GetLastError();
  if (read_only) SetFileAttributesW(to.c_str(), earlier);
  SetLastError(failure);
  return replaced;
}

OpenFile OpenFile::to_read(const std::filesystem::path& path) {
  return OpenFile(open_handle(path, GENERIC_READ, OPEN_EXISTING));
}

OpenFile OpenFile::create(const std::filesystem::path& path) {
  return OpenFile(open_handle(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW));
}

OpenFile OpenFile::create_unnamed(const std::filesystem::path&) {
  return {};
}

std::int64_t OpenFile::read_at(std::uint64_t offset, void* to, std::size_t count) const noexcept {
  std::size_t done = 0;
  for (DWORD got = 1; done < count && got > 0; done += got) {
    OVERLAPPED place = position(offset + done);
    if (!ReadFile(native(handle_), static_cast<char*>(to) + done,
                  std::min(count - done, most_at_once), &got, &place)) {
      return GetLastError() == ERROR_HANDLE_EOF ? static_cast<std::int64_t>(done) : -1;
    }
  }
  return done;
}

bool OpenFile::write_at(std::uint64_t offset, std::string_view bytes) const noexcept {
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written), offset += written) {
    OVERLAPPED place = position(offset);
    if (!WriteFile(native(handle_), bytes.data(), std::min(bytes.size(), most_at_once), &written,
                   &place)) {
      return false;
    }
  }
  return true;
}

std::optional<FileStamp> OpenFile::stamp() const {
  return stamp_from(native(handle_));
}

void OpenFile::take_permissions_of(const std::filesystem::path& other) const {
  DWORD size = 0;
  GetFileSecurityW(other.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> rights(size);
  if (!GetFileSecurityW(other.c_str(), DACL_SECURITY_INFORMATION, rights.data(), size, &size))
    return;
  // A network share may let a file be written, but not its rights.
  const HANDLE owned = ReOpenFile(native(handle_), WRITE_DAC, share_all, 0);
  if (owned == INVALID_HANDLE_VALUE) return;
  SetKernelObjectSecurity(owned, DACL_SECURITY_INFORMATION, rights.data());
  CloseHandle(owned);
}

bool OpenFile::give_name(const std::filesystem::path&) const {
  SetLastError(ERROR_NOT_SUPPORTED);
  return false;
}

bool OpenFile::is_one_of_many() const {
  // A process may have millions.
  return false;
}

bool OpenFile::close() noexcept {
  return handle_ == closed || CloseHandle(native(std::exchange(handle_, closed)));
}

void* OpenFile::map(std::uint64_t size) const {
  const HANDLE section = CreateFileMappingW(native(handle_), nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (section == nullptr) return nullptr;
  void* start = MapViewOfFile(section, FILE_MAP_READ, 0, 0, size);
  CloseHandle(section);
  return start;
}

void unmap(void* start, std::uint64_t) {
  UnmapViewOfFile(start);
}

void release_mapped(void* start, std::uint64_t size) {
  // Pages that are not locked leave the working set.
  VirtualUnlock(start, size);
}

bool lost_mapped_page() {
  // Windows lets nobody shorten a file that is mapped.
  return false;
}

}  // namespace isopleth
