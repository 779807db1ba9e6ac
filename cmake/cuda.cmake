# The CUDA backend needs the toolkit only to build: its kernels are embedded as fatbins, and the
# driver is loaded at run time.
set(wanted "")
if(SKBUILD)
  string(TOUPPER "$ENV{NOCK_CUDA}" wanted)
endif()
if(wanted STREQUAL "OFF")
  set(NOCK_CUDA OFF)
endif()
if(NOCK_CUDA AND NOT wanted STREQUAL "PYPI")
  find_package(CUDAToolkit 12.8 QUIET)
endif()
# NVIDIA's packages on PyPI have all that the library needs, but not what FindCUDAToolkit looks for.
if(NOCK_CUDA AND SKBUILD AND NOT CUDAToolkit_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import nvidia.cu13 as it; print(*it.__path__, sep=';')"
                  OUTPUT_VARIABLE packaged OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_program(packaged_nvcc nvcc PATHS ${packaged} PATH_SUFFIXES bin NO_DEFAULT_PATH NO_CACHE)
  if(packaged_nvcc)
    cmake_path(GET packaged_nvcc PARENT_PATH folder)
    set(CUDAToolkit_FOUND ON)
    set(CUDAToolkit_VERSION_MAJOR 13)
    set(CUDAToolkit_NVCC_EXECUTABLE ${packaged_nvcc})
    set(CUDAToolkit_INCLUDE_DIRS ${folder}/../include)
  endif()
endif()
if(NOT NOCK_CUDA OR NOT CUDAToolkit_FOUND)
  if(NOCK_CUDA)
    # pip hides a warning, and nobody should get a CPU-only package without asking for one.
    if(SKBUILD)
      message(FATAL_ERROR "No CUDA toolkit 12.8 or later was found. Set NOCK_CUDA=PYPI to take "
                          "NVIDIA's compiler from PyPI, or NOCK_CUDA=OFF for a CPU-ONLY build.")
    endif()
    message(WARNING "No CUDA toolkit 12.8 or later was found, so this build of nock is CPU-ONLY. "
                    "Put nvcc on PATH, or set CUDAToolkit_ROOT, to use a GPU.")
  endif()
  set(NOCK_CUDA OFF)
  target_sources(nock_objects PRIVATE backends/cuda/not_built.cpp)
  return()
endif()

set(architectures 75 80 90 100 120)
# CUDA 13 no longer compiles for the V100.
if(CUDAToolkit_VERSION_MAJOR LESS 13)
  list(PREPEND architectures 70)
endif()
set(NOCK_CUDA_ARCHITECTURES ${architectures} CACHE STRING
    "Architectures that get machine code. The first also gets PTX, for all others")

list(GET NOCK_CUDA_ARCHITECTURES 0 oldest)
set(nock_gencodes -gencode=arch=compute_${oldest},code=compute_${oldest})
foreach(architecture IN LISTS NOCK_CUDA_ARCHITECTURES)
  list(APPEND nock_gencodes -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()

# Compiles one family of kernels. Further arguments go to nvcc.
function(nock_compile_fatbin source fatbin)
  if(NOCK_EMPTY_KERNELS)
    file(CONFIGURE OUTPUT ${fatbin} CONTENT "")
    return()
  endif()
  cmake_path(GET fatbin FILENAME name)
  add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++20 -O3 -lineinfo --threads 0
            -Wno-deprecated-gpu-targets
            ${nock_gencodes} $<$<BOOL:${NOCK_WERROR}>:-Werror=all-warnings> ${ARGN}
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/backends
            -MD -MF ${fatbin}.d -o ${fatbin} ${source}
    DEPENDS ${source}
    DEPFILE ${fatbin}.d
    COMMAND_EXPAND_LISTS
    COMMENT "Compiling the CUDA kernels of ${name}")
endfunction()

file(GLOB families CONFIGURE_DEPENDS backends/gpu/*.cu)
set(nock_fatbins "")
foreach(source IN LISTS families)
  cmake_path(GET source STEM family)
  nock_compile_fatbin(${source} ${PROJECT_BINARY_DIR}/${family}.fatbin)
  list(APPEND nock_fatbins ${PROJECT_BINARY_DIR}/${family}.fatbin)
endforeach()

file(GLOB backend CONFIGURE_DEPENDS backends/cuda/*.cpp)
list(FILTER backend EXCLUDE REGEX "/(not_built|kernel_images).cpp$")
target_sources(nock_objects PRIVATE ${backend})
target_include_directories(nock_objects SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
# A suffix, as in 90a, is dropped.
string(REGEX MATCHALL "[0-9]+" numbers "${NOCK_CUDA_ARCHITECTURES}")
list(JOIN numbers , numbers)
set_source_files_properties(backends/cuda/kernel_modules.cpp PROPERTIES
                            COMPILE_DEFINITIONS NOCK_CUDA_ARCHITECTURES=${numbers})

# The kernels are in an archive, so that the linker leaves them out of a library that embeds its own.
add_library(nock_kernel_images STATIC backends/cuda/kernel_images.cpp ${nock_fatbins})
set_source_files_properties(backends/cuda/kernel_images.cpp PROPERTIES OBJECT_DEPENDS "${nock_fatbins}")
target_compile_definitions(nock_kernel_images PRIVATE NOCK_KERNEL_DIR="${PROJECT_BINARY_DIR}")
target_include_directories(nock_kernel_images PRIVATE src backends)
target_compile_features(nock_kernel_images PRIVATE cxx_std_20)
set_target_properties(nock_kernel_images PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden)
nock_warnings(nock_kernel_images)
target_link_libraries(nock_objects INTERFACE nock_kernel_images)
