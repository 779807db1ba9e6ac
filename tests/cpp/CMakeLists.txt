find_package(GTest REQUIRED)

add_library(nock_test_support STATIC support/consumer.cpp support/fixture.cpp
            support/host_array.cpp support/main.cpp support/random_array.cpp support/sim_runtime.cpp)
target_include_directories(nock_test_support PUBLIC . ../../include)
# The simulator's graph captures have no public controls.
set_source_files_properties(support/sim_runtime.cpp PROPERTIES
  INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/src;${PROJECT_SOURCE_DIR}/backends")
target_compile_features(nock_test_support PUBLIC cxx_std_20)
target_link_libraries(nock_test_support PUBLIC GTest::gmock)
target_compile_definitions(nock_test_support PRIVATE NOCK_TEST_SKIPPED=${skipped_status})
if(NOCK_SANITIZE)
  target_compile_definitions(nock_test_support PRIVATE NOCK_TEST_SANITIZED)
endif()
# The tests spend most of their time compiling.
target_compile_options(nock_test_support PUBLIC -O0)
nock_warnings(nock_test_support)

if(NOCK_CUDA)
  add_library(nock_test_kernels STATIC support/kernels.cu kernels/atomics_probe.cu)
  target_include_directories(nock_test_kernels PRIVATE ../../src ../../backends)
  target_sources(nock_test_support PRIVATE support/cuda_runtime.cpp)
  target_link_libraries(nock_test_support PUBLIC nock_test_kernels CUDA::cudart_static)
  target_compile_definitions(nock_test_support PUBLIC NOCK_TEST_CUDA)
  add_subdirectory(drivers)
endif()

if(NOCK_VULKAN)
  target_sources(nock_test_support PRIVATE support/vulkan_runtime.cpp)
  target_include_directories(nock_test_support SYSTEM PUBLIC ${NOCK_VULKAN_HEADERS})
  target_compile_definitions(nock_test_support PUBLIC NOCK_TEST_VULKAN)
endif()

# This library is linked under the HIP runtime's own name, so that nock finds it already loaded.
if(NOCK_ROCM AND NOCK_CUDA)
  file(STRINGS ${NOCK_HIP_HEADERS}/hip/hip_version.h major REGEX "define HIP_VERSION_MAJOR")
  string(REGEX MATCH "[0-9]+" major "${major}")
  add_library(hip_on_cuda SHARED support/hip_on_cuda.cpp)
  target_include_directories(hip_on_cuda PRIVATE ../../include ../../src ../../backends)
  target_include_directories(hip_on_cuda SYSTEM PRIVATE ${NOCK_HIP_HEADERS} ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_features(hip_on_cuda PRIVATE cxx_std_20)
  target_compile_definitions(hip_on_cuda PRIVATE NOCK_KERNEL_DIR="${PROJECT_BINARY_DIR}")
  set(fatbins ${nock_fatbins})
  foreach(family check scan)
    set(fatbin ${PROJECT_BINARY_DIR}/${family}_without_cub.fatbin)
    nock_compile_fatbin(${PROJECT_SOURCE_DIR}/backends/gpu/${family}.cu ${fatbin} -DNOCK_WITHOUT_CUB)
    list(APPEND fatbins ${fatbin})
  endforeach()
  set_source_files_properties(support/hip_on_cuda.cpp PROPERTIES OBJECT_DEPENDS "${fatbins}")
  set_target_properties(hip_on_cuda PROPERTIES OUTPUT_NAME amdhip64 SOVERSION ${major}
                        LIBRARY_OUTPUT_DIRECTORY hip_on_cuda)
  add_dependencies(hip_on_cuda nock_kernel_images)
  nock_warnings(hip_on_cuda)
  target_link_libraries(nock_test_support PUBLIC -Wl,--push-state,--no-as-needed hip_on_cuda -Wl,--pop-state)
endif()
nock_compile_by_folder(nock_test_support)

function(nock_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE nock_objects nock_test_support)
  nock_warnings(${name})
endfunction()

function(nock_test name program)
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1 ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE ${skipped_status}
                       FAIL_REGULAR_EXPRESSION "${vulkan_complaint}" ENVIRONMENT "${vulkan_validation}")
endfunction()

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
if(NOT NOCK_VULKAN)
  list(FILTER tests EXCLUDE REGEX "/vulkan_test.cpp$")
endif()
find_package(OpenCL QUIET)
if(NOT OpenCL_FOUND)
  list(FILTER tests EXCLUDE REGEX "/opencl_test.cpp$")
endif()
nock_test_program(nock_tests ${tests})
target_link_libraries(nock_tests PRIVATE $<TARGET_NAME_IF_EXISTS:OpenCL::OpenCL>)
nock_compile_by_folder(nock_tests)

# Each folder runs as one process, because starting CUDA costs more than most tests do.
list(TRANSFORM tests REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  nock_test(${folder} nock_tests --gtest_filter=-*/rocm* ${folder})
endforeach()

# ROCm runs apart, since the forwarded backend would claim CUDA's pointers as its own.
nock_test(RocmOnCuda nock_tests --gtest_filter=*/rocm*)

if(NOCK_ROCM)
  add_test(NAME AtomicsCompileForHip
           COMMAND ${NOCK_HIPCC} --genco -std=c++20 --offload-arch=gfx90a -I${PROJECT_SOURCE_DIR}/src
                   -I${PROJECT_SOURCE_DIR}/backends -o atomics_probe.hsaco
                   ${CMAKE_CURRENT_SOURCE_DIR}/kernels/atomics_probe.cu)
  set_tests_properties(AtomicsCompileForHip PROPERTIES ENVIRONMENT HIP_PLATFORM=amd)
endif()

nock_test_program(nock_failure_sweep api/failure_sweep.cpp)
nock_test(FailureSweep nock_failure_sweep)

if(TARGET nock_arrow_cuda)
  nock_test_program(nock_arrow_peer cdata/arrow_peer.cpp)
  target_link_libraries(nock_arrow_peer PRIVATE nock_arrow_cuda)
  nock_test(ArrowPeer nock_arrow_peer)
  set_tests_properties(ArrowPeer PROPERTIES SKIP_REGULAR_EXPRESSION "libcuda.so.1: cannot open")
endif()
