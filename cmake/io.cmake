# isopleth::io: file formats, pictures and jobs on files.

include(cmake/package/io-libraries.cmake)
# Libraries of headers only, which users of the installed package do not need.
find_package(nlohmann_json REQUIRED)
# Only the layout of the header: the library's loader turns NaN into 0 and may open another file.
find_path(ISOPLETH_NIFTI_HEADERS nifti2.h PATH_SUFFIXES nifti REQUIRED)

add_library(isopleth_io STATIC)
add_library(isopleth::io ALIAS isopleth_io)
isopleth_sources(isopleth_io src/io src/report src/export src/workflow)
target_include_directories(isopleth_io SYSTEM PRIVATE ${ISOPLETH_NIFTI_HEADERS} ${HIGHWAY_INCLUDE_DIR})
set_source_files_properties(src/io/png/unfilter_simd.cpp PROPERTIES COMPILE_DEFINITIONS
  "$<TARGET_PROPERTY:isopleth_core,COMPILE_DEFINITIONS>")
target_link_libraries(isopleth_io
  PUBLIC isopleth::core
  PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> BZip2::BZip2 pugixml::pugixml
          GIF::GIF JPEG::JPEG PNG::PNG SQLite::SQLite3 TIFF::TIFF ZLIB::ZLIB
          PkgConfig::ISOPLETH_CODECS)

# The program that decodes compressed DICOM frames. GDCM's own CMake package names files of VTK.
find_path(ISOPLETH_GDCM_HEADERS gdcmImage.h PATH_SUFFIXES gdcm-3.0 gdcm-3.2 REQUIRED)
add_executable(isopleth_dicom)
set_target_properties(isopleth_dicom PROPERTIES OUTPUT_NAME isopleth-dicom)
isopleth_sources(isopleth_dicom src/dicom_helper)
target_include_directories(isopleth_dicom SYSTEM PRIVATE ${ISOPLETH_GDCM_HEADERS})
target_link_libraries(isopleth_dicom PRIVATE isopleth::core)
foreach(part MSFF DSED Common)
  find_library(ISOPLETH_GDCM_${part} gdcm${part} REQUIRED)
  target_link_libraries(isopleth_dicom PRIVATE ${ISOPLETH_GDCM_${part}})
endforeach()
add_dependencies(isopleth_io isopleth_dicom)
# Our own programs have it beside them, and keep no path of the build.
target_compile_definitions(isopleth_io INTERFACE
  $<INSTALL_INTERFACE:ISOPLETH_PROGRAM_FOLDER="$<INSTALL_PREFIX>/${CMAKE_INSTALL_BINDIR}">)
if(NOT PROJECT_IS_TOP_LEVEL)
  target_compile_definitions(isopleth_io INTERFACE
    $<BUILD_INTERFACE:ISOPLETH_PROGRAM_FOLDER="$<TARGET_FILE_DIR:isopleth_dicom>">)
endif()
