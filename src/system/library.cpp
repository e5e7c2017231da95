#include "system/library.hpp"

#include <fmt/core.h>

#include "isopleth/error.hpp"
#include "system/process.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace isopleth {

#ifdef _WIN32

std::optional<Library> Library::open(const std::filesystem::path& path, std::string& failure) {
  if (HMODULE handle =
          LoadLibraryExW(found_in_path(path).c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH))
    return Library(handle, path);
  failure = std::system_category().message(static_cast<int>(GetLastError()));
  return std::nullopt;
}

void* Library::find(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

#else

std::optional<Library> Library::open(const std::filesystem::path& path, std::string& failure) {
  int mode = RTLD_LAZY | RTLD_LOCAL;
#ifdef RTLD_DEEPBIND
  // The address sanitizer, which replaces the C library's functions, forbids it.
  if (path.has_parent_path() && dlsym(RTLD_DEFAULT, "__asan_init") == nullptr)
    mode |= RTLD_DEEPBIND;
#endif
  if (void* handle = dlopen(path.c_str(), mode)) return Library(handle, path);
  failure = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own
  return std::nullopt;
}

void* Library::find(const char* name) const {
  return dlsym(handle_, name);
}

#endif

void* Library::require(const char* name) const {
  if (void* address = find(name)) return address;
  throw Error(fmt::format("{} has no function {}; install a newer version", path_.string(), name));
}

}  // namespace isopleth
