# What every target of the project shares.

include(GNUInstallDirs)

# isopleth_sources(TARGET FOLDER...): every .cpp file below the folders, so a new file needs no entry.
function(isopleth_sources target)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "/src/system/[a-z]+_posix\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "/src/system/[a-z]+_windows\\.cpp$")
  endif()
  target_sources(${target} PRIVATE ${sources})

  # Highway includes a kernel file once per instruction set, which a unity build would repeat.
  # The macros of windows.h would reach the next file.
  list(FILTER sources INCLUDE REGEX "(_simd|/src/system/[a-z_]+)\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Fused multiply-adds round differently, and only some processors have them.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    # As on all the other systems.
    target_compile_options(${target} PRIVATE -fsigned-char)
  endif()
  target_compile_definitions(${target} PRIVATE ISOPLETH_VERSION="${PROJECT_VERSION}")
endfunction()
