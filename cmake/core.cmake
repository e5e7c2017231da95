# isopleth::core: pixels in memory to labels in memory. No file formats.

include(cmake/package/core-libraries.cmake)
find_package(Eigen3 REQUIRED)
# Highway's headers only: loading its library calibrates a timer for about 3 ms in every process.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

add_library(isopleth_core STATIC)
add_library(isopleth::core ALIAS isopleth_core)
isopleth_sources(isopleth_core
  src/system src/image src/filter src/summary src/cluster src/grid src/estimate src/segment src/measure
  src/objects src/regions src/extract src/malaria)
target_include_directories(isopleth_core SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR} ${EIGEN3_INCLUDE_DIRS})
target_compile_definitions(isopleth_core PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3 HWY_IS_DEBUG_BUILD=0)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # NEON alone: the kernels keep vectors in arrays, which those of SVE do not allow.
  target_compile_definitions(isopleth_core PRIVATE HWY_COMPILE_ONLY_STATIC)
endif()
target_link_libraries(isopleth_core PRIVATE Threads::Threads TBB::tbb fmt::fmt ${CMAKE_DL_LIBS})
if(WIN32)
  # For paths in UTF-8: see src/system/file_windows.cpp.
  set(narrow_to_wide _ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_)
  target_link_options(isopleth_core INTERFACE
    LINKER:--wrap=${narrow_to_wide},--undefined=__wrap_${narrow_to_wide})
endif()
