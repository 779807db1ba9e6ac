include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nock)
install(TARGETS nock EXPORT nock-config)
install(DIRECTORY include/nock TYPE INCLUDE)
install(EXPORT nock-config NAMESPACE nock:: DESTINATION ${package_dir})
write_basic_package_version_file(nock-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/nock-config-version.cmake DESTINATION ${package_dir})
