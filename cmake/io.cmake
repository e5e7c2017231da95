# isopleth::io: file formats, pictures and jobs on files.

include(cmake/package/io-libraries.cmake)
# Libraries of headers only, which users of the installed package do not need.
find_package(nlohmann_json REQUIRED)
# Only the layout of the header: the library's loader turns NaN into 0 and may open another file.
find_path(ISOPLETH_NIFTI_HEADERS nifti2.h PATH_SUFFIXES nifti REQUIRED)

add_library(isopleth_io STATIC)
add_library(isopleth::io ALIAS isopleth_io)
isopleth_sources(isopleth_io src/io src/report src/workflow)
target_include_directories(isopleth_io SYSTEM PRIVATE ${ISOPLETH_NIFTI_HEADERS})
target_link_libraries(isopleth_io
  PUBLIC isopleth::core
  PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> BZip2::BZip2 pugixml::pugixml
          JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB PkgConfig::ISOPLETH_CODECS)
