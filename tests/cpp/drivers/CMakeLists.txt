# Stand-ins for the CUDA driver, which the Python tests give to new processes.
add_library(mock_driver MODULE mock_driver.cpp mock_kernels.cpp mock_mappings.cpp
            ${PROJECT_SOURCE_DIR}/src/kernels/host_block.cpp)
target_include_directories(mock_driver PRIVATE ../../../include ../../../src)
string(REGEX MATCH "[0-9]+" architecture "${NOCK_CUDA_ARCHITECTURES}")
target_compile_definitions(mock_driver PRIVATE MOCK_ARCHITECTURE=${architecture})
target_link_options(mock_driver PRIVATE LINKER:-soname,libcuda.so.1 LINKER:-Bsymbolic)

add_library(forwarding_driver MODULE forwarding_driver.cpp)
target_include_directories(forwarding_driver PRIVATE ../../../include ../../../backends)
target_link_libraries(forwarding_driver PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(forwarding_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)

add_executable(driver_probe driver_probe.cpp)
target_link_libraries(driver_probe PRIVATE nock_objects)

add_executable(linked_program linked_program.cpp)
target_compile_options(linked_program PRIVATE -g)
target_link_libraries(linked_program PRIVATE $<TARGET_FILE:mock_driver>)
add_dependencies(linked_program mock_driver)

foreach(target mock_driver forwarding_driver driver_probe linked_program)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -O0)
  nock_warnings(${target})
endforeach()
