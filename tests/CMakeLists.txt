find_package(GTest REQUIRED)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(nock_tests ${tests} support/consumer.cpp support/fixture.cpp support/host_array.cpp
               support/random_array.cpp support/sim_runtime.cpp)
target_include_directories(nock_tests PRIVATE .)
target_link_libraries(nock_tests PRIVATE nock_objects GTest::gmock GTest::gtest_main)
# The tests spend their time compiling, not running.
target_compile_options(nock_tests PRIVATE $<$<CONFIG:Release>:-O1>)
nock_warnings(nock_tests)

if(NOCK_CUDA)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  set(CMAKE_CUDA_ARCHITECTURES 75)
  enable_language(CUDA)
  add_library(nock_test_kernels STATIC support/kernels.cu)
  set_target_properties(nock_test_kernels PROPERTIES CUDA_ARCHITECTURES "75;90-real")
  target_sources(nock_tests PRIVATE support/cuda_runtime.cpp)
  target_link_libraries(nock_tests PRIVATE nock_test_kernels CUDA::cudart_static)
  target_compile_definitions(nock_tests PRIVATE NOCK_TEST_CUDA)
endif()

# One process for each folder: starting CUDA costs more than most tests do.
foreach(area Base Layout Device Memory Transfer Exchange Tensor Api)
  add_test(NAME ${area} COMMAND nock_tests --gtest_brief=1 --gtest_filter=${area}*:*/${area}*)
  set_tests_properties(${area} PROPERTIES FAIL_REGULAR_EXPRESSION "\\] 0 tests from")
endforeach()
