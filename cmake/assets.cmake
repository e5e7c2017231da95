# The pages, styles and scripts of reports. src/report/assets/page.css becomes the constant
# isopleth::assets::page_css in the header "assets/page_css.hpp".

file(GLOB asset_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/report/assets/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset_files})
foreach(asset_file ${asset_files})
  cmake_path(GET asset_file FILENAME asset_name)
  string(MAKE_C_IDENTIFIER ${asset_name} asset_name)
  file(READ ${asset_file} asset_text)
  file(CONFIGURE OUTPUT generated/assets/${asset_name}.hpp @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace isopleth::assets {
using namespace std::string_view_literals;
inline constexpr auto @asset_name@ = R"asset(@asset_text@)asset"sv;
}
]])
endforeach()
target_include_directories(isopleth_io PRIVATE ${PROJECT_BINARY_DIR}/generated)
