# A static library of FILES in FOLDER, for those in libraries.toml that have no CMake project.
cmake_minimum_required(VERSION 3.25)
project(${NAME} C CXX)

foreach(list FILES HEADERS)
  separate_arguments(${list})
  list(TRANSFORM ${list} PREPEND ${FOLDER}/)
  file(GLOB ${list} ${${list}})
endforeach()
separate_arguments(FLAGS)

add_library(${NAME} STATIC ${FILES})
target_include_directories(${NAME} PRIVATE ${FOLDER})
target_compile_options(${NAME} PRIVATE ${FLAGS})
file(CONFIGURE OUTPUT lib${NAME}.pc CONTENT [[
Name: lib@NAME@
Description:
Version: 0
Libs: -L@CMAKE_INSTALL_PREFIX@/lib -l@NAME@
]])
install(TARGETS ${NAME})
install(FILES ${HEADERS} TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/lib${NAME}.pc DESTINATION lib/pkgconfig)
