#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "system/library.hpp"

namespace isopleth {

/// A large library that few files need, and the places where it may be installed.
struct LibraryPlaces {
  std::string_view title;
  /// Its file's name, without "lib" and what follows.
  std::string_view name;
  /// The environment variable that gives the file.
  const char* variable;
  /// The folders, among Python's packages, in which a wheel has it.
  std::vector<std::string_view> wheel_folders;
  /// The numbers that end the name of the system's own.
  int oldest;
  int newest;
  /// What installs it: our extra, and Debian's package.
  std::string_view extra;
  std::string_view debian_package;
};

class OptionalLibrary {
 public:
  /// Loads the file that the variable names, or else a wheel's, or else the system's.
  explicit OptionalLibrary(const LibraryPlaces& places);

  /// Null if it is missing.
  const Library* find() const { return library_ ? &*library_ : nullptr; }
  /// That `purpose`, such as "reading it", needs the library, and how to install it.
  std::string missing(std::string_view purpose) const;
  /// Throws Error with that text if it is missing.
  const Library& require(std::string_view purpose) const;

 private:
  std::optional<Library> library_;
  std::string remedy_;
};

/// Where Python's packages are, besides the folder that holds ours. For use before any thread
/// reads.
void set_package_folders(std::vector<std::filesystem::path> folders);

}  // namespace isopleth
