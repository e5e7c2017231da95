#pragma once

#include <filesystem>
#include <new>

#include "isopleth/error.hpp"

namespace isopleth {

/// Gives the errors of a codec their path.
template <class Function>
auto naming_file(const std::filesystem::path& path, Function function) {
  try {
    return function();
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    throw FileError(path, error.what());
  } catch (const std::bad_alloc&) {
    throw FileError(path, "there is not enough memory for this image",
                    make_error_code(std::errc::not_enough_memory));
  }
}

}  // namespace isopleth
