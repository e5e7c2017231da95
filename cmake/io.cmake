# isopleth::io: file formats, pictures and jobs on files.

find_package(nlohmann_json REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ISOPLETH_CODECS REQUIRED IMPORTED_TARGET libdeflate libwebpdemux libwebp)
# Only the layout of the header: the library's loader turns NaN into 0 and may open another file.
find_path(ISOPLETH_NIFTI_HEADERS nifti2.h PATH_SUFFIXES nifti REQUIRED)

add_library(isopleth_io STATIC)
add_library(isopleth::io ALIAS isopleth_io)
isopleth_sources(isopleth_io src/io src/report src/workflow)
target_include_directories(isopleth_io SYSTEM PRIVATE ${ISOPLETH_NIFTI_HEADERS})
target_link_libraries(isopleth_io
  PUBLIC isopleth::core
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json
          JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB PkgConfig::ISOPLETH_CODECS)
