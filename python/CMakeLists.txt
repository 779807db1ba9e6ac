find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
# STABLE_ABI takes effect only in a wheel for Python 3.12 or later.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN nock ${bindings})
target_link_libraries(_core PRIVATE nock::nock)
nock_warnings(_core)
nock_compile_by_folder(_core)

if(SKBUILD)
  set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS _core LIBRARY DESTINATION nock)
  return()
endif()

# With this build folder on PYTHONPATH, `import nock` works without an install.
set(package ${CMAKE_CURRENT_BINARY_DIR}/nock)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/nock
     nock/*.py nock/*.pyi)
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${package}/include SYMBOLIC)
# `nock config` finds the library and the CMake package here, as it does in a wheel.
foreach(name libnock.so libnock.so.${PROJECT_VERSION_MAJOR})
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/${name} ${package}/${name} SYMBOLIC)
endforeach()
export(TARGETS nock NAMESPACE nock:: FILE ${package}/cmake/nock/nock-config.cmake)
file(COPY ${PROJECT_BINARY_DIR}/nock-config-version.cmake DESTINATION ${package}/cmake/nock)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH subpackage)
  file(MAKE_DIRECTORY ${package}/${subpackage})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/nock/${module} ${package}/${module} SYMBOLIC)
endforeach()
