#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/optional_library.hpp"

namespace isopleth {

/// The first call loads it.
const OptionalLibrary& gdal_library();

/// The names of the raster drivers that may open a file, and then null.
const char* const* allowed_gdal_drivers();

/// A dataset, a transformer or the like, with the function that frees it.
using GdalHandle = std::unique_ptr<void, void (*)(void*)>;

/// Lets this thread call GDAL. For as long as it lives, GDAL prints nothing, starts no threads and
/// stays off the network. Then all is as before, since rasterio may be using the same library.
class GdalSession {
 public:
  /// Throws Error if GDAL, which `purpose` needs, is missing.
  explicit GdalSession(std::string_view purpose = "reading it");
  GdalSession(const GdalSession&) = delete;
  GdalSession& operator=(const GdalSession&) = delete;
  ~GdalSession();

  bool has(const char* name) const { return library_.has(name); }
  template <class Signature>
  Signature* function(const char* name) const {
    return library_.function<Signature>(name);
  }
  /// Fails if the object is null.
  GdalHandle own(void* object, const char* destructor) const;
  /// Throws Error with GDAL's last message.
  [[noreturn]] void fail() const;

  /// A raster, by one of the allowed drivers.
  GdalHandle open(const std::string& name) const;
  /// The well-known text of a coordinate system, in version 1 if that can hold it. Empty for null.
  std::string text_of_system(void* system) const;

 private:
  const Library& library_;
  char** outer_options_;
};

}  // namespace isopleth
