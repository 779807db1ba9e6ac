# The ROCm backend embeds the same kernels as CUDA's, compiled by hipcc, and loads HIP at run time.
set(NOCK_ROCM_ARCHITECTURES gfx90a gfx1030 CACHE STRING "AMD architectures that get machine code")

set_source_files_properties(backends/registry.cpp PROPERTIES
                            COMPILE_DEFINITIONS NOCK_HAS_ROCM=$<BOOL:${NOCK_ROCM}>)
if(NOT NOCK_ROCM)
  target_sources(nock_objects PRIVATE backends/rocm/not_built.cpp)
  return()
endif()

find_program(NOCK_HIPCC hipcc HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin REQUIRED)
find_path(NOCK_HIP_HEADERS hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include
          REQUIRED)

list(TRANSFORM NOCK_ROCM_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE targets)
file(GLOB families CONFIGURE_DEPENDS backends/gpu/*.cu)
file(GLOB headers CONFIGURE_DEPENDS src/kernels/*.hpp src/types/*.hpp backends/gpu/*.cuh)
set(code_objects "")
foreach(source IN LISTS families)
  cmake_path(GET source STEM family)
  set(code_object ${PROJECT_BINARY_DIR}/${family}.hsaco)
  list(APPEND code_objects ${code_object})
  if(NOCK_EMPTY_KERNELS)
    file(CONFIGURE OUTPUT ${code_object} CONTENT "")
    continue()
  endif()
  add_custom_command(
    OUTPUT ${code_object}
    COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${NOCK_HIPCC} --genco -std=c++20 -O3 ${targets}
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/backends -o ${code_object} ${source}
    DEPENDS ${source} ${headers}
    COMMAND_EXPAND_LISTS
    COMMENT "Compiling the ROCm kernels of ${family}.hsaco")
endforeach()

file(GLOB backend CONFIGURE_DEPENDS backends/rocm/*.cpp)
list(FILTER backend EXCLUDE REGEX "/not_built.cpp$")
target_sources(nock_objects PRIVATE ${code_objects} ${backend})
target_include_directories(nock_objects SYSTEM PUBLIC ${NOCK_HIP_HEADERS})
set_source_files_properties(backends/rocm/rocm_backend.cpp PROPERTIES OBJECT_DEPENDS "${code_objects}"
                            COMPILE_DEFINITIONS NOCK_KERNEL_DIR="${PROJECT_BINARY_DIR}")
