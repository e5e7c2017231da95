# find_package(isopleth) gives isopleth::core and isopleth::io.
# With COMPONENTS core it gives the first alone, and needs no library of a file format.

include(${CMAKE_CURRENT_LIST_DIR}/core-libraries.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/core-targets.cmake)

if(NOT isopleth_FIND_COMPONENTS STREQUAL "core")
  include(${CMAKE_CURRENT_LIST_DIR}/io-libraries.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/io-targets.cmake)
endif()
