# The CUDA backend needs the toolkit only to build: its kernels are embedded as fatbins, and the
# driver is loaded at run time.
set(NOCK_CUDA_ARCHITECTURES 75 80 90 100 120 CACHE STRING
    "Architectures that get machine code. The first also gets PTX, for all others")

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

list(GET NOCK_CUDA_ARCHITECTURES 0 oldest)
set(nock_gencodes -gencode=arch=compute_${oldest},code=compute_${oldest})
foreach(architecture IN LISTS NOCK_CUDA_ARCHITECTURES)
  list(APPEND nock_gencodes -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()

# Compiles one family of kernels. Further arguments go to nvcc.
function(nock_compile_fatbin source fatbin)
  cmake_path(GET fatbin FILENAME name)
  add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++20 -O3 -lineinfo --threads 0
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
list(FILTER backend EXCLUDE REGEX "/not_built.cpp$")
target_sources(nock_objects PRIVATE ${nock_fatbins} ${backend})
target_include_directories(nock_objects SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
# A suffix, as in 90a, is dropped.
string(REGEX MATCHALL "[0-9]+" numbers "${NOCK_CUDA_ARCHITECTURES}")
list(JOIN numbers , numbers)
set_source_files_properties(backends/cuda/kernel_modules.cpp PROPERTIES OBJECT_DEPENDS "${nock_fatbins}"
  COMPILE_DEFINITIONS "NOCK_KERNEL_DIR=\"${PROJECT_BINARY_DIR}\";NOCK_CUDA_ARCHITECTURES=${numbers}")
