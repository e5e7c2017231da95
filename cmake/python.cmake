# The Python package. In a build tree it is importable from the folder python/.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT nanobind_DIR)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
find_package(nanobind CONFIG REQUIRED)

set(package_folder ${PROJECT_BINARY_DIR}/python/isopleth)
# The stable ABI is used only if the component above asks for it.
nanobind_add_module(isopleth_python STABLE_ABI NB_SUPPRESS_WARNINGS)
isopleth_sources(isopleth_python python/bindings)
target_link_libraries(isopleth_python PRIVATE isopleth::io fmt::fmt)
set_target_properties(isopleth_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package_folder})

file(MAKE_DIRECTORY ${package_folder})
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package_folder}/bin SYMBOLIC)
# Links, so that an edit of the Python code needs no build.
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/isopleth python/isopleth/*.py)
list(APPEND package_files _napari)
file(GLOB old_links ${package_folder}/*.py)
file(REMOVE ${package_folder}/__init__.py ${old_links})
foreach(name ${package_files})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/isopleth/${name} ${package_folder}/${name} SYMBOLIC)
endforeach()
