# The isopleth command.

find_package(CLI11 REQUIRED)

add_executable(isopleth_cli)
set_target_properties(isopleth_cli PROPERTIES OUTPUT_NAME isopleth)
isopleth_sources(isopleth_cli src/cli)
# This code only parses and prints, and its two libraries take long to optimize.
target_compile_options(isopleth_cli PRIVATE -O1)
target_link_libraries(isopleth_cli PRIVATE isopleth::io CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# Few runs need these, and each shared library slows every start. Their archives suit programs only.
foreach(name bz2 gif pugixml sqlite3)
  find_library(ISOPLETH_STATIC_${name} lib${name}.a)
  if(ISOPLETH_STATIC_${name})
    target_link_libraries(isopleth_cli PRIVATE ${ISOPLETH_STATIC_${name}})
  endif()
endforeach()

# Draws the sample that ./dev demo segments.
add_executable(isopleth_sample EXCLUDE_FROM_ALL examples/make_sample.cpp)
target_link_libraries(isopleth_sample PRIVATE isopleth::io)

# These fit the weights of two commands.
foreach(job objects extract)
  add_executable(isopleth_fit_${job} EXCLUDE_FROM_ALL bench/fit_${job}.cpp)
  target_include_directories(isopleth_fit_${job} PRIVATE src)
  target_link_libraries(isopleth_fit_${job} PRIVATE isopleth::io fmt::fmt)
endforeach()

# Times one C++ call for ./dev bench.
add_executable(isopleth_time_call EXCLUDE_FROM_ALL bench/time_call.cpp)
target_link_libraries(isopleth_time_call PRIVATE isopleth::io)
