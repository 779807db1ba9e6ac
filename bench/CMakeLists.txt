if(NOT NOCK_CUDA)
  return()
endif()
find_package(benchmark REQUIRED)

function(nock_benchmark name)
  add_executable(${name} ${ARGN} tables.cpp)
  target_link_libraries(${name} PRIVATE benchmark::benchmark CUDA::cudart_static nock::nock)
  nock_warnings(${name})
endfunction()

nock_benchmark(bench_transfer transfer.cpp)

# Arrow C++ is measured too where its CUDA build is on CMAKE_PREFIX_PATH.
find_library(NOCK_ARROW_CUDA arrow_cuda)
if(NOCK_ARROW_CUDA)
  cmake_path(GET NOCK_ARROW_CUDA PARENT_PATH arrow_libraries)
  nock_benchmark(bench_arrow arrow.cpp)
  target_include_directories(bench_arrow SYSTEM PRIVATE ${arrow_libraries}/../include)
  target_link_libraries(bench_arrow PRIVATE ${NOCK_ARROW_CUDA} ${arrow_libraries}/libarrow.so)
  # Its own dependencies, the driver among them, are found when it runs.
  target_link_options(bench_arrow PRIVATE LINKER:--allow-shlib-undefined)
endif()
