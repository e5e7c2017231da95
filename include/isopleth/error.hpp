#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace isopleth {

/// The base of every error of the library; thrown as it is for data that cannot be used.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option is out of range or contradicts another one, whatever the image.
class OptionError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written. `what()` is "PATH: CAUSE".
class FileError : public Error {
 public:
  FileError(std::filesystem::path path, const std::string& cause, std::error_code code = {})
      : Error(path.string() + ": " + cause), path_(std::move(path)), code_(code) {}

  const std::filesystem::path& path() const { return path_; }
  /// The operating system's error; empty when the fault is in the file's content.
  std::error_code code() const { return code_; }

 private:
  std::filesystem::path path_;
  std::error_code code_;
};

}  // namespace isopleth
