#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace isopleth {

/// A shared library that is loaded at run time, and stays until the process ends.
class Library {
 public:
  /// The system looks for a bare name. A library that is given by its path brings its own copies
  /// of others, and uses those rather than the program's. Nothing, with the reason in `failure`, if
  /// it cannot be loaded.
  static std::optional<Library> open(const std::filesystem::path& path, std::string& failure);

  const std::filesystem::path& path() const { return path_; }
  bool has(const char* name) const { return find(name) != nullptr; }
  /// A C function, as in `function<int(void*)>("name")`. Throws Error if there is none.
  template <class Signature>
  Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(require(name));
  }

 private:
  Library(void* handle, std::filesystem::path path) : handle_(handle), path_(std::move(path)) {}
  void* find(const char* name) const;
  void* require(const char* name) const;

  void* handle_;
  std::filesystem::path path_;
};

}  // namespace isopleth
