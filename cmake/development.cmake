# This file sets up what the tests, the examples and the benchmarks need beyond the library.

# A test program exits with this status when all of its cases skip.
set(skipped_status 77)
set(vulkan_validation VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
set(vulkan_complaint "Validation (Error|Warning)")

if(NOT NOCK_CUDA)
  return()
endif()

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_ARCHITECTURES 75 90-real)
enable_language(CUDA)
add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
set(CMAKE_CUDA_STANDARD 20)

# Arrow C++ is a peer where its CUDA build is on CMAKE_PREFIX_PATH.
find_library(NOCK_ARROW_CUDA arrow_cuda)
if(NOCK_ARROW_CUDA)
  cmake_path(GET NOCK_ARROW_CUDA PARENT_PATH folder)
  add_library(nock_arrow_cuda INTERFACE IMPORTED)
  target_include_directories(nock_arrow_cuda INTERFACE ${folder}/../include)
  target_link_libraries(nock_arrow_cuda INTERFACE ${NOCK_ARROW_CUDA} ${folder}/libarrow.so)
  # Its own dependencies, the driver among them, are found when it runs.
  target_link_options(nock_arrow_cuda INTERFACE LINKER:--allow-shlib-undefined)
endif()
