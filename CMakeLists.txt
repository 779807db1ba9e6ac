cmake_minimum_required(VERSION 3.25)

# The version is written once, in the Python package.
file(STRINGS python/nock/__init__.py version REGEX "^__version__ = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(nock VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "Arrow record batches on the GPU, shared between runtimes")

option(NOCK_CUDA "Build the CUDA backend, if a toolkit is found" ON)
option(NOCK_ROCM "Build the ROCm backend, which needs hipcc" OFF)
option(NOCK_VULKAN "Build the Vulkan backend, if its headers are found" ON)
option(NOCK_PYTHON "Build the Python package" OFF)
option(NOCK_TESTS "Build the tests and the examples" OFF)
option(NOCK_BENCHMARKS "Build the benchmarks" OFF)
option(NOCK_FUZZ "Build the fuzzer, with Clang" OFF)
option(NOCK_UNITY "Compile each folder as one file" ON)
option(NOCK_EMPTY_KERNELS "Embed empty files as the kernels, in a build that is never run" OFF)
option(NOCK_WERROR "Treat warnings as errors" OFF)
set(NOCK_SANITIZE "" CACHE STRING "Sanitizers for everything built here, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(SKBUILD)
  # A wheel keeps the library, its headers and its CMake package in the Python package's folder.
  set(CMAKE_INSTALL_LIBDIR nock)
  set(CMAKE_INSTALL_INCLUDEDIR nock/include)
endif()
include(GNUInstallDirs)
find_package(Threads REQUIRED)

if(NOCK_SANITIZE)
  set(flags -fsanitize=${NOCK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
  add_link_options(-fsanitize=${NOCK_SANITIZE})
endif()

function(nock_warnings target)
  set(flags -Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion)
  if(NOCK_WERROR)
    list(APPEND flags -Werror)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${NOCK_WERROR}>>:-Werror=all-warnings>")
endfunction()

# Most of a build's time would go on headers, so the files of each folder are compiled as one. Clang's
# analyzer looks into such a file only if its name contains "UnifiedSource".
function(nock_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(REPLACE / - folder ${folder})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP UnifiedSource_${folder})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${NOCK_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# The tests link these objects directly, in order to reach the library's internals.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp backends/cpu/*.cpp backends/gpu/*.cpp
     backends/sim/*.cpp backends/registry.cpp)
add_library(nock_objects OBJECT ${sources})
target_include_directories(nock_objects PUBLIC include src backends)
target_compile_features(nock_objects PUBLIC cxx_std_20)
target_link_libraries(nock_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(nock_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
nock_warnings(nock_objects)
include(cmake/cuda.cmake)
include(cmake/rocm.cmake)
include(cmake/vulkan.cmake)
nock_compile_by_folder(nock_objects)

# The library is shared, so that a process has one set of pools and one quarantine.
# It is never unloaded, since its threads and its release callbacks may outlive any user.
add_library(nock SHARED)
add_library(nock::nock ALIAS nock)
target_link_libraries(nock PRIVATE nock_objects)
target_include_directories(nock PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(nock PUBLIC cxx_std_20)
target_link_options(nock PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/symbols.map)
set_target_properties(nock PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/symbols.map)
# A wheel cannot hold symbolic links, so its library has the one name that the linker looks for.
if(NOT SKBUILD)
  set_target_properties(nock PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
include(cmake/install.cmake)

if(NOCK_PYTHON)
  add_subdirectory(python)
  if(NOCK_CUDA)
    add_subdirectory(interposer)
  endif()
endif()
if(NOCK_TESTS OR NOCK_BENCHMARKS)
  include(cmake/development.cmake)
endif()
if(NOCK_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(examples)
  # The sanitizers would find nothing here that tests/cpp does not reach.
  if(NOT NOCK_SANITIZE)
    add_subdirectory(tests/surface)
  endif()
endif()
if(NOCK_FUZZ)
  enable_testing()
  add_subdirectory(tests/fuzz)
endif()
if(NOCK_BENCHMARKS)
  add_subdirectory(bench)
endif()
