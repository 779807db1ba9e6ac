/// As much of the HIP runtime as nock calls, forwarded to the CUDA driver, so that the ROCm
/// backend's host code can run on an NVIDIA GPU. Streams, events and pointers are CUDA's own, the
/// two share their error numbers, and the kernels are those that nvcc made from the same source.
#include <cuda.h>

#include <utility>

#include "gpu/modules.hpp"
#include "rocm/hip.hpp"

NOCK_EMBED_MODULES(fatbin);
// hipcc compiles the block's reduction and scan without CUB, so these two families are built so
// too.
NOCK_EMBED(check_without_cub, NOCK_KERNEL_DIR "/check_without_cub.fatbin");
NOCK_EMBED(scan_without_cub, NOCK_KERNEL_DIR "/scan_without_cub.fatbin");

#define NOCK_FORWARDED(X)              \
  X(cuInit)                            \
  X(cuGetErrorName)                    \
  X(cuDeviceGetName)                   \
  X(cuDeviceTotalMem)                  \
  X(cuDevicePrimaryCtxRetain)          \
  X(cuCtxSetCurrent)                   \
  X(cuCtxSynchronize)                  \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuMemAlloc)                        \
  X(cuMemFree)                         \
  X(cuMemHostAlloc)                    \
  X(cuMemFreeHost)                     \
  X(cuPointerGetAttributes)            \
  X(cuMemcpyAsync)                     \
  X(cuStreamCreate)                    \
  X(cuStreamDestroy)                   \
  X(cuStreamIsCapturing)               \
  X(cuStreamWaitEvent)                 \
  X(cuEventCreate)                     \
  X(cuEventDestroy)                    \
  X(cuEventRecord)                     \
  X(cuEventQuery)                      \
  X(cuModuleLoadData)                  \
  X(cuModuleGetFunction)               \
  X(cuLaunchKernel)

namespace {

struct Cuda {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): without a context, none is called
  Cuda() {
    nock::detail::SharedLibrary library{"libcuda.so.1"};
    if (!library) return;
    Cuda& functions = *this;
    NOCK_FORWARDED(NOCK_BIND_FUNCTION)
    if (library.missing() || cuInit(0) != CUDA_SUCCESS ||
        cuDevicePrimaryCtxRetain(&context, 0) != CUDA_SUCCESS)
      context = nullptr;
  }

  NOCK_FORWARDED(NOCK_DECLARE_FUNCTION)
  CUcontext context = nullptr;
};

/// With the first GPU current, which is the only one that this library shows.
const Cuda& cuda() {
  static const Cuda driver;
  if (driver.context) driver.cuCtxSetCurrent(driver.context);
  return driver;
}

thread_local hipError_t last_error = hipSuccess;

hipError_t hip(CUresult result) {
  if (result != CUDA_SUCCESS) last_error = static_cast<hipError_t>(result);
  return static_cast<hipError_t>(result);
}

template <class To, class From>
To as(From from) {
  return reinterpret_cast<To>(from);
}

struct Pointer {
  explicit Pointer(const void* address) {
    std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                          CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, 4> outs{&type, &is_managed, static_cast<void*>(&begin), &size};
    result =
        cuda().cuPointerGetAttributes(4, attributes.data(), outs.data(), as<CUdeviceptr>(address));
    if (result == CUDA_SUCCESS && type == 0) result = CUDA_ERROR_INVALID_VALUE;
  }

  CUresult result;
  unsigned type = 0;
  int is_managed = 0;
  void* begin = nullptr;
  std::size_t size = 0;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
hipError_t hipRuntimeGetVersion(int* version) { return *version = HIP_VERSION, hipSuccess; }
hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
const char* hipGetErrorName(hipError_t error) {
  const char* name = "hipErrorNoDevice";
  if (cuda().context) cuda().cuGetErrorName(static_cast<CUresult>(error), &name);
  return name ? name : "hipErrorUnknown";
}

hipError_t hipGetDeviceCount(int* count) {
  return *count = 1, cuda().context ? hipSuccess : hipErrorNoDevice;
}
hipError_t hipGetDevice(int* device) { return *device = 0, hipSuccess; }
hipError_t hipSetDevice(int device) { return device == 0 ? hipSuccess : hipErrorInvalidDevice; }
hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device) {
  return hip(cuda().cuDeviceGetName(name, size, device));
}
hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  return hip(cuda().cuDeviceTotalMem(bytes, device));
}
hipError_t hipDeviceSynchronize() { return hip(cuda().cuCtxSynchronize()); }
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  return hip(cuda().cuThreadExchangeStreamCaptureMode(as<CUstreamCaptureMode*>(mode)));
}

hipError_t hipMalloc(void** memory, size_t bytes) {
  return hip(cuda().cuMemAlloc(as<CUdeviceptr*>(memory), bytes));
}
hipError_t hipFree(void* memory) { return hip(cuda().cuMemFree(as<CUdeviceptr>(memory))); }
hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned flags) {
  return hip(cuda().cuMemHostAlloc(memory, bytes, flags));
}
hipError_t hipHostFree(void* memory) { return hip(cuda().cuMemFreeHost(memory)); }
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
  const Pointer found{address};
  *attributes = {found.type == CU_MEMORYTYPE_HOST ? hipMemoryTypeHost : hipMemoryTypeDevice,
                 0,
                 nullptr,
                 nullptr,
                 found.is_managed,
                 0};
  return hip(found.result);
}
hipError_t hipMemGetAddressRange(hipDeviceptr_t* begin, size_t* size, hipDeviceptr_t address) {
  const Pointer found{address};
  *begin = found.begin;
  *size = found.size;
  return hip(found.result);
}
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind /*kind*/,
                          hipStream_t stream) {
  return hip(cuda().cuMemcpyAsync(as<CUdeviceptr>(to), as<CUdeviceptr>(from), bytes,
                                  as<CUstream>(stream)));
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return hip(cuda().cuStreamCreate(as<CUstream*>(stream), flags));
}
hipError_t hipStreamDestroy(hipStream_t stream) {
  return hip(cuda().cuStreamDestroy(as<CUstream>(stream)));
}
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return hip(cuda().cuStreamIsCapturing(as<CUstream>(stream), as<CUstreamCaptureStatus*>(status)));
}
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return hip(cuda().cuStreamWaitEvent(as<CUstream>(stream), as<CUevent>(event), flags));
}
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return hip(cuda().cuEventCreate(as<CUevent*>(event), flags));
}
hipError_t hipEventDestroy(hipEvent_t event) {
  return hip(cuda().cuEventDestroy(as<CUevent>(event)));
}
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return hip(cuda().cuEventRecord(as<CUevent>(event), as<CUstream>(stream)));
}
hipError_t hipEventQuery(hipEvent_t event) { return hip(cuda().cuEventQuery(as<CUevent>(event))); }

/// The backend loads the families in the order of the list.
hipError_t hipModuleLoadData(hipModule_t* module, const void* /*image*/) {
  static thread_local std::size_t loaded = 0;
  const void* image = fatbin_modules[loaded++ % fatbin_modules.size()].image;
  if (image == &nock_check_fatbin) image = &check_without_cub;
  if (image == &nock_scan_fatbin) image = &scan_without_cub;
  return hip(cuda().cuModuleLoadData(as<CUmodule*>(module), image));
}
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return hip(cuda().cuModuleGetFunction(as<CUfunction*>(function), as<CUmodule>(module), name));
}
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void** arguments, void** extra) {
  return hip(cuda().cuLaunchKernel(as<CUfunction>(function), grid_x, grid_y, grid_z, block_x,
                                   block_y, block_z, shared_bytes, as<CUstream>(stream), arguments,
                                   extra));
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
