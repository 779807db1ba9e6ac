# This is the library that `nock run` preloads. It has a copy of nock of its own, and of the C++
# runtime, so that it disturbs no program that uses other versions of those.

# A program that links the driver needs each of its functions exported, under all of its names.
find_file(cuda_header cuda.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
file(READ ${cuda_header} header)
string(REGEX MATCHALL "CUDAAPI cu[A-Z][A-Za-z0-9_]+|cu[A-Z][A-Za-z0-9]+_v[0-9]" names "${header}")
string(REGEX MATCHALL "__CUDA_API_PT(DS|SZ)\\(cu[A-Za-z0-9_]+" per_thread "${header}")
list(TRANSFORM names REPLACE "CUDAAPI " "")
list(TRANSFORM per_thread REPLACE ".*PTDS\\((.*)" "\\1_ptds")
list(TRANSFORM per_thread REPLACE ".*PTSZ\\((.*)" "\\1_ptsz")
list(APPEND names ${per_thread})
# A wheel is built with the header of CUDA 12, which lacks these ways to queue work or wait for it.
foreach(name cuMemcpyBatchAsync_v2 cuMemcpy3DBatchAsync_v2 cuMemPrefetchBatchAsync
             cuMemDiscardBatchAsync cuMemDiscardAndPrefetchBatchAsync)
  list(APPEND names ${name} ${name}_ptsz)
endforeach()
list(APPEND names cuCtxSynchronize_v2)
list(REMOVE_DUPLICATES names)
# Some of these take floats, which a call does not forward.
list(FILTER names EXCLUDE REGEX "^cu(TexRef|ParamSet)")
list(TRANSFORM names REPLACE ".+" "NOCK_EXPORT(\\0)")
list(JOIN names "\n" names)
file(CONFIGURE OUTPUT driver_names.inc CONTENT "${names}\n")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(nock_run MODULE ${sources})
target_include_directories(nock_run PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(nock_run PRIVATE nock_objects)
target_link_options(nock_run PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/symbols.map)
set_target_properties(nock_run PROPERTIES CXX_VISIBILITY_PRESET hidden
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/symbols.map)
nock_warnings(nock_run)
nock_compile_by_folder(nock_run)
# This file redeclares the functions of cuda.h. Its `dlsym` needs a tail call, and its thousands of
# like functions would take minutes at -O2.
set_source_files_properties(entry_points.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "-O1;-foptimize-sibling-calls")
set_source_files_properties(kernel_images.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            OBJECT_DEPENDS "${nock_fatbins}"
                            COMPILE_DEFINITIONS NOCK_KERNEL_DIR="${PROJECT_BINARY_DIR}")

if(SKBUILD)
  install(TARGETS nock_run LIBRARY DESTINATION nock)
else()
  set_target_properties(nock_run PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/nock)
endif()
