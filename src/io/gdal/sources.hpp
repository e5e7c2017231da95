#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/gdal/session.hpp"

namespace isopleth {

/// GDAL's name for a local file, or for a variable of a netCDF file.
std::string dataset_name(const std::filesystem::path& path, std::string_view variable = {});

/// Every file that GDAL may read for this dataset: its own, its sidecars, and those of the sources,
/// masks and overviews that it names, at any depth. Throws Error unless all are local files of the
/// allowed formats. No dataset is opened before all that it names has passed.
std::vector<std::filesystem::path> local_sources(const GdalSession& gdal,
                                                 const std::filesystem::path& path,
                                                 std::string_view variable = {});

}  // namespace isopleth
