#include "io/optional_library.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/visible_files.hpp"
#include "isopleth/error.hpp"
#include "system/process.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path>& package_folders() {
  static std::vector<fs::path> folders;
  return folders;
}

// The module lies in our package. The command lies there too, and among the environment's programs.
std::vector<fs::path> folders_of_packages() {
  std::vector<fs::path> folders = package_folders();
  const fs::path here = own_module().parent_path();
  const fs::path above = here.parent_path();
  if (here.filename() == "isopleth") folders.push_back(above);
  if (above.filename() == "isopleth") folders.push_back(above.parent_path());
  folders.push_back(above / "Lib" / "site-packages");
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(above / "lib", absent)) {
    if (!entry.path().filename().string().starts_with("python3")) continue;
    folders.insert(folders.end(), {entry.path() / "site-packages", entry.path() / "dist-packages"});
  }
  return folders;
}

std::vector<fs::path> libraries_in_wheels(const LibraryPlaces& places) {
  std::vector<fs::path> found;
  for (const fs::path& packages : folders_of_packages()) {
    for (const std::string_view folder : places.wheel_folders) {
      for (const fs::path& file : files_if_folder(packages / folder)) {
        const std::string name = file.filename().string();
        if (name.substr(name.starts_with("lib") ? 3 : 0).starts_with(places.name))
          found.push_back(file);
      }
    }
  }
  return found;
}

// A wheel's libraries need each other, but only its Python modules say where they are. So each one
// that the loader misses is loaded first.
std::optional<Library> open_with_neighbors(const fs::path& file, std::vector<fs::path>& neighbors,
                                           std::string& failure) {
  std::erase(neighbors, file);
  while (true) {
    if (std::optional<Library> library = Library::open(file, failure)) return library;
    const auto missed = std::ranges::find_if(neighbors, [&](const fs::path& neighbor) {
      return failure.starts_with(neighbor.filename().string() + ':');
    });
    if (missed == neighbors.end() || !open_with_neighbors(fs::path(*missed), neighbors, failure))
      return std::nullopt;
  }
}

std::vector<fs::path> libraries_of_the_system(const LibraryPlaces& places) {
#if defined(_WIN32)
  constexpr std::string_view numbered = "lib{}-{}.dll";
  constexpr std::string_view plain = "{}.dll";
#elif defined(__APPLE__)
  constexpr std::string_view numbered = "lib{}.{}.dylib";
  constexpr std::string_view plain = "lib{}.dylib";
#else
  constexpr std::string_view numbered = "lib{}.so.{}";
  constexpr std::string_view plain = "lib{}.so";
#endif
  std::vector<fs::path> names;
  for (int version = places.newest; version >= places.oldest; --version)
    names.emplace_back(fmt::format(numbered, places.name, version));
  names.emplace_back(fmt::format(plain, places.name));
  return names;
}

}  // namespace

OptionalLibrary::OptionalLibrary(const LibraryPlaces& places) {
  std::string reasons;
  const auto load_first = [&](const std::vector<fs::path>& files) {
    for (const fs::path& file : files) {
      std::string failure;
      if (library_) return;
      std::vector<fs::path> neighbors = files_if_folder(file.parent_path());
      library_ = open_with_neighbors(file, neighbors, failure);
      if (!library_ && file.has_parent_path()) reasons += fmt::format(" ({})", failure);
    }
  };
  if (const std::string chosen = environment_variable(places.variable); !chosen.empty()) {
    reasons = fmt::format(", which is not where {} says", places.variable);
    load_first({chosen});
  } else {
    load_first(libraries_in_wheels(places));
    load_first(libraries_of_the_system(places));
  }
  remedy_ = fmt::format(R"({}{}; install it with: pip install "isopleth[{}]", or: apt install {})",
                        places.title, reasons, places.extra, places.debian_package);
}

std::string OptionalLibrary::missing(std::string_view purpose) const {
  return fmt::format("{} needs {}", purpose, remedy_);
}

const Library& OptionalLibrary::require(std::string_view purpose) const {
  if (!library_) throw Error(missing(purpose));
  return *library_;
}

void set_package_folders(std::vector<fs::path> folders) {
  std::erase_if(folders, [](const fs::path& folder) { return !folder.is_absolute(); });
  package_folders() = std::move(folders);
}

}  // namespace isopleth
