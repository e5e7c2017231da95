cmake_minimum_required(VERSION 3.25)
project(isopleth VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Automatic, repeatable segmentation of images and volumes by clustering")

option(ISOPLETH_BUILD_TESTS "Build the C++ tests" OFF)
option(ISOPLETH_SANITIZED "With the tests, build the fuzzer and a sanitized Python; see the preset" OFF)
# Most of a build goes into parsing the same library headers. Turn it off for quicker rebuilds.
option(CMAKE_UNITY_BUILD "Compile several source files at a time" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12 CACHE STRING "Source files in each unity file; 0 for all")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/targets.cmake)
include(cmake/core.cmake)
include(cmake/io.cmake)
include(cmake/assets.cmake)
include(cmake/cli.cmake)
# pip names its interpreter; so does -DPython_EXECUTABLE=PATH.
if(Python_EXECUTABLE)
  include(cmake/python.cmake)
endif()
include(cmake/install.cmake)

if(ISOPLETH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
