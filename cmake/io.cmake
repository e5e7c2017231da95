# isopleth::io: file formats, pictures and jobs on files.

find_package(nlohmann_json REQUIRED)

add_library(isopleth_io STATIC)
add_library(isopleth::io ALIAS isopleth_io)
isopleth_sources(isopleth_io src/io src/report src/workflow)
target_link_libraries(isopleth_io
  PUBLIC isopleth::core
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
