#include "io/gdal/session.hpp"

#include <fmt/core.h>

#include <mutex>

#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// Of these, only VRT names other datasets.
constexpr const char* gdal_drivers[] = {"VRT",  "GTiff",   "HFA",    "PNG",         "JPEG",
                                        "BMP",  "AAIGrid", "netCDF", "JP2OpenJPEG", "SRTMHGT",
                                        "ENVI", "EHdr",    nullptr};

constexpr std::pair<const char*, const char*> gdal_settings[] = {
    // A thread of GDAL's would not have these settings.
    {"GDAL_NUM_THREADS", "1"},
    {"GDAL_VRT_ENABLE_PYTHON", "NO"},
    // The network file systems open no other file, and curl fails on a proxy of an unknown kind.
    {"CPL_VSIL_CURL_ALLOWED_FILENAME", "none"},
    {"GDAL_HTTP_PROXY", "refused://none"},
    {"GDAL_HTTPS_PROXY", "refused://none"},
    // Else it finds sidecars by their names in any case, which we would not have checked.
    {"GDAL_DISABLE_READDIR_ON_OPEN", "TRUE"},
    {"CPL_VSIL_GZIP_WRITE_PROPERTIES", "NO"},
    {"GDAL_ERROR_ON_LIBJPEG_WARNING", "YES"}};

// rasterio's wheel has the data of GDAL and PROJ in its package. Empty for another GDAL.
std::string data_in_wheel(const Library& gdal, const char* name) {
  const std::filesystem::path above = gdal.path().parent_path().parent_path();
  for (const std::filesystem::path& folder : {above / "rasterio" / name, above / name}) {
    if (std::error_code absent; gdal.path().is_absolute() && is_directory(folder, absent))
      return folder.string();
  }
  return {};
}

void register_gdal_drivers(const Library& gdal) {
  // Whoever registered drivers before us has also told PROJ where its data is.
  const std::string proj_data = data_in_wheel(gdal, "proj_data");
  if (!proj_data.empty() && gdal.function<int()>("GDALGetDriverCount")() == 0) {
    const char* const folders[] = {proj_data.c_str(), nullptr};
    gdal.function<void(const char* const*)>("OSRSetPROJSearchPaths")(folders);
  }
  for (const char* const* driver = gdal_drivers; *driver != nullptr; ++driver) {
    if (const std::string name = fmt::format("GDALRegister_{}", *driver); gdal.has(name.c_str())) {
      gdal.function<void()>(name.c_str())();
    } else if (gdal.has("GDALRegisterPlugin")) {
      gdal.function<int(const char*)>("GDALRegisterPlugin")(*driver);
    }
  }
}

// Stands in for GDAL's requests to the web. The result is zeros after its status.
void* refuse_request(const char*, void*, void*, void*, void*, void*, void*) {
  constexpr std::size_t room_for_result = 256;
  void* result = gdal_library().find()->function<void*(std::size_t, std::size_t)>("CPLCalloc")(
      1, room_for_result);
  *static_cast<int*>(result) = 1;
  return result;
}

// PROJ fetches grids if its user has allowed that. The switch is one for all threads, so it is off
// from the first of our sessions to the last.
void count_gdal_sessions(const Library& gdal, int change) {
  static std::mutex mutex;
  static int sessions = 0;
  static bool was_online = false;
  const std::lock_guard lock(mutex);
  if (sessions == 0) was_online = gdal.function<int()>("OSRGetPROJEnableNetwork")() != 0;
  const bool first_or_last = sessions == 0 || sessions + change == 0;
  sessions += change;
  if (was_online && first_or_last)
    gdal.function<void(int)>("OSRSetPROJEnableNetwork")(sessions == 0 ? 1 : 0);
}

}  // namespace

const OptionalLibrary& gdal_library() {
  // Number 30 is GDAL 3.4. Each minor version adds one.
  static const OptionalLibrary library({"GDAL",
                                        "gdal",
                                        "ISOPLETH_GDAL",
                                        {"rasterio.libs", "rasterio/.dylibs"},
                                        30,
                                        50,
                                        "maps",
                                        "gdal-bin"});
  return library;
}

const char* const* allowed_gdal_drivers() {
  return gdal_drivers;
}

GdalSession::GdalSession(std::string_view purpose)
    : library_(gdal_library().require(purpose)),
      outer_options_(function<char**()>("CPLGetThreadLocalConfigOptions")()) {
  function<void(void (*)())>("CPLPushErrorHandler")(function<void()>("CPLQuietErrorHandler"));
  static std::once_flag registered;
  std::call_once(registered, register_gdal_drivers, library_);
  const auto set = function<void(const char*, const char*)>("CPLSetThreadLocalConfigOption");
  for (const auto& [name, value] : gdal_settings) set(name, value);
  static const std::string data = data_in_wheel(library_, "gdal_data");
  if (!data.empty()) set("GDAL_DATA", data.c_str());
  function<int(decltype(&refuse_request), void*)>("CPLHTTPPushFetchCallback")(refuse_request,
                                                                              nullptr);
  count_gdal_sessions(library_, 1);
  function<void()>("CPLErrorReset")();
}

GdalSession::~GdalSession() {
  count_gdal_sessions(library_, -1);
  function<int()>("CPLHTTPPopFetchCallback")();
  function<void(char**)>("CPLSetThreadLocalConfigOptions")(outer_options_);
  function<void(char**)>("CSLDestroy")(outer_options_);
  function<void()>("CPLErrorReset")();
  function<void()>("CPLPopErrorHandler")();
}

GdalHandle GdalSession::own(void* object, const char* destructor) const {
  if (object == nullptr) fail();
  return {object, function<void(void*)>(destructor)};
}

void GdalSession::fail() const {
  std::string_view message = function<const char*()>("CPLGetLastErrorMsg")();
  message = message.substr(0, message.find_last_not_of(" .\n") + 1);
  throw Error(message.empty() ? "GDAL failed on it" : fmt::format("GDAL reports: {}", message));
}

GdalHandle GdalSession::open(const std::string& name) const {
  constexpr unsigned raster_with_errors = 0x42;
  using Names = const char* const*;
  return own(function<void*(const char*, unsigned, Names, Names, Names)>("GDALOpenEx")(
                 name.c_str(), raster_with_errors, gdal_drivers, nullptr, nullptr),
             "GDALClose");
}

std::string GdalSession::text_of_system(void* system) const {
  if (system == nullptr) return {};
  for (const char* format : {"FORMAT=WKT1", "FORMAT=WKT2"}) {
    const char* const options[] = {format, nullptr};
    char* text = nullptr;
    const int failure = function<int(void*, char**, const char* const*)>("OSRExportToWktEx")(
        system, &text, options);
    const GdalHandle owner(text, function<void(void*)>("VSIFree"));
    if (failure == 0) return text;
  }
  fail();
}

}  // namespace isopleth
