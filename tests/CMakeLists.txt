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
