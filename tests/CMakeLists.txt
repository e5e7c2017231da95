find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# One program per folder of src/, so that work on one part builds only its own tests.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)

foreach(folder ${folders})
  add_executable(${folder}_tests)
  isopleth_sources(${folder}_tests ${folder})
  target_include_directories(${folder}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  # Tests take longer to optimize than to run.
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_link_libraries(${folder}_tests PRIVATE isopleth::core GTest::gtest_main rapidcheck fmt::fmt)
  if(folder MATCHES "^(io|report|workflow)$")
    target_link_libraries(${folder}_tests PRIVATE isopleth::io)
  endif()
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()

# The fuzzer's entry point. Every build compiles it, so that it keeps up with the library.
add_library(fuzz_harness OBJECT)
isopleth_sources(fuzz_harness fuzz)
target_link_libraries(fuzz_harness PUBLIC isopleth::io)
if(ISOPLETH_SANITIZED)
  add_executable(isopleth_fuzz EXCLUDE_FROM_ALL)
  target_link_libraries(isopleth_fuzz PRIVATE fuzz_harness)
  target_link_options(isopleth_fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=getrlimit)
  target_compile_options(isopleth_io PRIVATE -fsanitize=fuzzer-no-link)
  # Tracing each comparison of the pixel loops would slow every test, and guide nothing.
  target_compile_options(isopleth_core PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
endif()

# An interpreter that has the sanitizers' runtime. Preloading that would pass it on to every child.
if(ISOPLETH_SANITIZED AND Python_EXECUTABLE)
  find_package(Python REQUIRED COMPONENTS Development.Embed)
  file(CONFIGURE OUTPUT python.cpp CONTENT [[
#include <Python.h>
// Python frees little when it ends.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }
int main(int count, char** words) { return Py_BytesMain(count, words); }
]])
  add_executable(sanitized_python ${CMAKE_CURRENT_BINARY_DIR}/python.cpp)
  target_link_libraries(sanitized_python PRIVATE Python::Python)
endif()
