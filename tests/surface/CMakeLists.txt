# Each file is compiled apart, so that it sees only the headers that it names.
add_executable(nock_surface compute.cpp data.cpp devices.cpp errors.cpp main.cpp memory.cpp
               options.cpp readers.cpp telemetry.cpp tensors.cpp)
target_link_libraries(nock_surface PRIVATE nock::nock)
target_compile_definitions(nock_surface PRIVATE NOCK_TEST_SKIPPED=${skipped_status})
target_compile_options(nock_surface PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
nock_warnings(nock_surface)
add_test(NAME Surface COMMAND nock_surface)

if(NOCK_CUDA)
  target_sources(nock_surface PRIVATE cuda.cu)
  target_compile_definitions(nock_surface PRIVATE NOCK_TEST_CUDA)
  add_test(NAME SurfaceCuda COMMAND nock_surface cuda)
  set_tests_properties(SurfaceCuda PROPERTIES SKIP_RETURN_CODE ${skipped_status})
endif()

if(NOCK_VULKAN)
  target_sources(nock_surface PRIVATE vulkan.cpp)
  target_include_directories(nock_surface SYSTEM PRIVATE ${NOCK_VULKAN_HEADERS})
  target_compile_definitions(nock_surface PRIVATE NOCK_TEST_VULKAN)
  add_test(NAME SurfaceVulkan COMMAND nock_surface vulkan)
  set_tests_properties(SurfaceVulkan PROPERTIES SKIP_RETURN_CODE ${skipped_status})
endif()
