# The wheel's library has the usual SONAME, so a process that also links another installation of
# nock loads only one of them. A wheel cannot hold symbolic links. So the library is the file
# libnock.so, and the file that is named after its SONAME is an empty library that loads it.
set_target_properties(nock PROPERTIES NO_SONAME ON)
target_link_options(nock PRIVATE LINKER:-soname,libnock.so.${PROJECT_VERSION_MAJOR})

# The linker records a library by its SONAME, so the alias links a stand-in that has the file's name.
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_library(nock_stand_in SHARED ${PROJECT_BINARY_DIR}/empty.c)
set_target_properties(nock_stand_in PROPERTIES OUTPUT_NAME nock LIBRARY_OUTPUT_DIRECTORY stand_in)
add_library(nock_alias MODULE ${PROJECT_BINARY_DIR}/empty.c)
target_link_libraries(nock_alias PRIVATE -Wl,--no-as-needed nock_stand_in)
set_target_properties(nock_alias PROPERTIES OUTPUT_NAME nock SUFFIX .so.${PROJECT_VERSION_MAJOR}
                      INSTALL_RPATH $ORIGIN)
install(TARGETS nock_alias LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
