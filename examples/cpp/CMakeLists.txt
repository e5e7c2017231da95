cmake_minimum_required(VERSION 3.25)
project(isopleth_examples LANGUAGES CXX)

find_package(isopleth REQUIRED)

add_executable(segment_pixels segment_pixels.cpp)
target_link_libraries(segment_pixels PRIVATE isopleth::core)

add_executable(segment_file segment_file.cpp)
target_link_libraries(segment_file PRIVATE isopleth::io)
