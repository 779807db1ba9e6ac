include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nock)
install(TARGETS nock EXPORT nock-config)
install(DIRECTORY include/nock TYPE INCLUDE)
install(EXPORT nock-config NAMESPACE nock:: DESTINATION ${package_dir})
write_basic_package_version_file(nock-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/nock-config-version.cmake DESTINATION ${package_dir})

# In a wheel, `nock config` takes the place of pkg-config.
if(SKBUILD)
  return()
endif()
file(RELATIVE_PATH includes_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/nock.pc.in nock.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/nock.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
