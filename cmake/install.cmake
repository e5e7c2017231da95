# The components are runtime (the command), development (the C++ package) and python (a wheel's content).

include(CMakePackageConfigHelpers)

install(TARGETS isopleth_cli isopleth_dicom RUNTIME COMPONENT runtime)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/isopleth)
foreach(library core io)
  set_target_properties(isopleth_${library} PROPERTIES EXPORT_NAME ${library})
  install(TARGETS isopleth_${library} EXPORT ${library}-targets ARCHIVE COMPONENT development)
  install(EXPORT ${library}-targets NAMESPACE isopleth:: DESTINATION ${config_folder} COMPONENT development)
endforeach()
install(DIRECTORY include/isopleth TYPE INCLUDE COMPONENT development)
write_basic_package_version_file(isopleth-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY cmake/package/ DESTINATION ${config_folder} COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/isopleth-config-version.cmake DESTINATION ${config_folder}
  COMPONENT development)

if(TARGET isopleth_python)
  set(for_wheel COMPONENT python EXCLUDE_FROM_ALL)
  install(TARGETS isopleth_python isopleth_cli isopleth_dicom
    LIBRARY DESTINATION isopleth ${for_wheel}
    RUNTIME DESTINATION isopleth/bin ${for_wheel})
  install(DIRECTORY python/isopleth DESTINATION . ${for_wheel} PATTERN __pycache__ EXCLUDE)

  if(NOT SKBUILD_SCRIPTS_DIR)
    set(SKBUILD_SCRIPTS_DIR bin)
  endif()
  # The programs themselves: an entry point would put Python's start-up in front of every run.
  install(TARGETS isopleth_cli isopleth_dicom RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} ${for_wheel})
endif()
