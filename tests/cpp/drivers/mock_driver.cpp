/// A CUDA driver without a GPU. Host memory lies behind it, and all work finishes at once. It
/// reads these variables at every call. A list has a digit for each GPU that it names.
///
///     MOCK_CUDA_VERSION      The driver's version, such as 12020
///     MOCK_CUDA_INIT         The result of `cuInit`
///     MOCK_CUDA_GPUS         The number of GPUs, which are all peers
///     MOCK_CUDA_OLD          A list of GPUs with compute capability 6.1
///     MOCK_CUDA_PROHIBITED   A list of GPUs in that compute mode
///     MOCK_CUDA_EXCLUSIVE    A list of GPUs in that compute mode
///     MOCK_CUDA_BUSY         A list of GPUs that another process has
///     MOCK_CUDA_BAD_IMAGE    A list of GPUs that refuse every module
///     MOCK_CUDA_SERIAL       A list of GPUs without concurrent managed access
///     MOCK_CUDA_NO_POOLS     A list of GPUs without memory pools
///     MOCK_CUDA_CAPTURING    A list of GPUs on which a graph is being captured
///     MOCK_CUDA_DUMP_CRASH   If set, a faulting kernel seems to succeed, and the next launch
///     crashes
///
/// `cuStreamWaitValue32` leaves work pending in the context, though on none of nock's streams.
#include "mock_driver.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

struct CUctx_st {
  std::atomic<int> references = 0;
  std::atomic<int> starts = 0;
  /// Work is pending until this flag is set.
  std::atomic<const volatile cuuint32_t*> flag = nullptr;
};
struct CUevent_st {
  std::atomic<const volatile cuuint32_t*> flag = nullptr;
};
struct CUstream_st {};
struct CUmemPoolHandle_st {
  int gpu;
  std::set<int> readers;
};

using namespace mock;

namespace {

int number(const char* variable, int otherwise) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return value ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

bool lists(const char* variable, int gpu) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return value && std::strchr(value, '0' + gpu);
}

bool is_pending(const volatile cuuint32_t* flag) { return flag && *flag == 0; }

std::array<CUctx_st, 8> contexts;
/// It is never destroyed, since a thread's objects end before the handlers of `exit` run.
thread_local auto& context_stack = *new std::vector<CUcontext>;

int gpu_of(CUcontext context) { return static_cast<int>(context - contexts.data()); }
int current_gpu() { return gpu_of(context_stack.at(context_stack.size() - 1)); }

enum class Kind { pinned, device, managed };

struct Block {
  Kind kind;
  int gpu;
  std::size_t size;
  CUmemoryPool pool;
  /// The contents. They are at another address than the block's if the host may not touch it.
  std::byte* bytes;
};

struct Memory {
  std::mutex mutex;
  std::map<CUdeviceptr, Block> blocks;

  [[nodiscard]] const std::pair<const CUdeviceptr, Block>* find(CUdeviceptr address) const {
    auto after = blocks.upper_bound(address);
    if (after == blocks.begin()) return nullptr;
    --after;
    return address < after->first + after->second.size ? &*after : nullptr;
  }
};
/// It is never destroyed, since nock may call during exit.
Memory& memory = *new Memory;

CUresult allocate(CUdeviceptr* address, Kind kind, std::size_t size, CUmemoryPool pool = nullptr) {
  const auto map = [&](int protection) {
    return mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  };
  const int gpu = pool ? pool->gpu : current_gpu();
  void* bytes = map(PROT_READ | PROT_WRITE);
  if (bytes == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  const bool is_barred =
      kind == Kind::device || (kind == Kind::managed && lists("MOCK_CUDA_SERIAL", gpu));
  *address = reinterpret_cast<CUdeviceptr>(is_barred ? map(PROT_NONE) : bytes);
  const std::lock_guard lock{memory.mutex};
  memory.blocks.emplace(*address, Block{kind, gpu, size, pool, static_cast<std::byte*>(bytes)});
  return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr address, bool is_pooled) {
  const std::lock_guard lock{memory.mutex};
  const auto found = memory.blocks.find(address);
  if (found == memory.blocks.end() || (found->second.pool != nullptr) != is_pooled)
    return CUDA_ERROR_INVALID_VALUE;
  const Block& block = found->second;
  if (block.bytes != as_pointer(address)) munmap(block.bytes, block.size);
  munmap(as_pointer(address), block.size);
  memory.blocks.erase(found);
  return CUDA_SUCCESS;
}

void describe(CUpointer_attribute attribute, void* out, CUdeviceptr begin, const Block& block) {
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      give(static_cast<unsigned*>(out),
           block.kind == Kind::pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
      break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      give(static_cast<unsigned*>(out), block.kind == Kind::managed);
      break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: give(static_cast<int*>(out), block.gpu); break;
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      give(static_cast<CUcontext*>(out), block.pool ? nullptr : &contexts.at(block.gpu));
      break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: give(static_cast<std::size_t*>(out), block.size); break;
    // The start of the range also serves as the buffer's id.
    default: give(static_cast<CUdeviceptr*>(out), begin);
  }
}

}  // namespace

std::byte* mock::contents(CUdeviceptr address, std::size_t size) {
  const std::lock_guard lock{memory.mutex};
  const auto* found = memory.find(address);
  if (!found) return nullptr;
  const auto& [begin, block] = *found;
  if (address + size > begin + block.size) return nullptr;
  if (block.pool && !block.pool->readers.contains(current_gpu())) return nullptr;
  return block.bytes + (address - begin);
}

void mock::add_mapping(CUdeviceptr address, std::size_t size, std::byte* bytes) {
  const std::lock_guard lock{memory.mutex};
  memory.blocks.emplace(address, Block{Kind::device, current_gpu(), size, nullptr, bytes});
}

void mock::remove_mapping(CUdeviceptr address) {
  const std::lock_guard lock{memory.mutex};
  memory.blocks.erase(address);
}

// NOLINTBEGIN(misc-use-internal-linkage, readability-*): the names and types are CUDA's
extern "C" {

int mock_context_starts(int gpu) { return contexts.at(gpu).starts; }
int mock_context_references(int gpu) { return contexts.at(gpu).references; }
std::size_t mock_pooled_bytes() {
  const std::lock_guard lock{memory.mutex};
  std::size_t bytes = 0;
  for (const auto& [address, block] : memory.blocks) bytes += block.pool ? block.size : 0;
  return bytes;
}

CUresult cuInit(unsigned) { return static_cast<CUresult>(number("MOCK_CUDA_INIT", 0)); }
CUresult cuDriverGetVersion(int* out) {
  return give(out, number("MOCK_CUDA_VERSION", CUDA_VERSION));
}
CUresult cuGetErrorName(CUresult, const char** out) { return give(out, "CUDA_ERROR"); }
CUresult cuGetErrorString(CUresult, const char** out) { return give(out, "from the mock"); }

CUresult cuDeviceGetCount(int* out) { return give(out, number("MOCK_CUDA_GPUS", 1)); }
CUresult cuDeviceGet(CUdevice* out, int ordinal) { return give(out, ordinal); }
CUresult cuDeviceGetName(char* out, int, CUdevice) {
  constexpr std::string_view name = "Mock";
  return give(std::ranges::copy(name, out).out, '\0');
}
CUresult cuDeviceGetUuid(CUuuid* out, CUdevice gpu) {
  return give(out, CUuuid{{static_cast<char>(gpu)}});
}
CUresult cuDeviceTotalMem(std::size_t* out, CUdevice) { return give(out, device_bytes); }
CUresult cuDeviceCanAccessPeer(int* out, CUdevice gpu, CUdevice peer) {
  return give(out, gpu != peer);
}
CUresult cuDeviceGetAttribute(int* out, CUdevice_attribute attribute, CUdevice gpu) {
  const int architecture = lists("MOCK_CUDA_OLD", gpu) ? 61 : MOCK_ARCHITECTURE;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(out, architecture / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(out, architecture % 10);
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY: return give(out, 1);
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
      return give(out, !lists("MOCK_CUDA_SERIAL", gpu));
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
      return give(out, !lists("MOCK_CUDA_NO_POOLS", gpu));
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
      return give(out, lists("MOCK_CUDA_PROHIBITED", gpu)  ? CU_COMPUTEMODE_PROHIBITED
                       : lists("MOCK_CUDA_EXCLUSIVE", gpu) ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS
                                                           : CU_COMPUTEMODE_DEFAULT);
    default: return give(out, 0);
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* out, CUdevice gpu) {
  if (lists("MOCK_CUDA_BUSY", gpu)) return CUDA_ERROR_DEVICE_UNAVAILABLE;
  CUctx_st& context = contexts.at(gpu);
  if (context.references++ == 0) ++context.starts;
  return give(out, &context);
}
CUresult cuDevicePrimaryCtxRelease(CUdevice gpu) {
  return contexts.at(gpu).references-- > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxGetCurrent(CUcontext* out) {
  return give(out, context_stack.empty() ? nullptr : context_stack.back());
}
CUresult cuCtxGetDevice(CUdevice* out) {
  return context_stack.empty() ? CUDA_ERROR_INVALID_CONTEXT : give(out, current_gpu());
}
CUresult cuCtxPushCurrent(CUcontext context) {
  return give(&context_stack.emplace_back(), context);
}
CUresult cuCtxSetCurrent(CUcontext context) {
  return context_stack.empty() ? cuCtxPushCurrent(context) : give(&context_stack.back(), context);
}
CUresult cuCtxPopCurrent(CUcontext* out) {
  if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *out = context_stack.back();
  context_stack.pop_back();
  return CUDA_SUCCESS;
}
CUresult cuCtxEnablePeerAccess(CUcontext, unsigned) { return CUDA_SUCCESS; }
CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  if (lists("MOCK_CUDA_CAPTURING", gpu_of(context))) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  event->flag = context->flag.load();
  return CUDA_SUCCESS;
}
CUresult cuCtxSynchronize() {
  if (lists("MOCK_CUDA_CAPTURING", current_gpu())) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  const volatile cuuint32_t* flag = contexts.at(current_gpu()).flag;
  while (is_pending(flag)) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  return fault;
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr* out, std::size_t size) {
  if (size > device_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  return allocate(out, Kind::device, size);
}
CUresult cuMemAllocManaged(CUdeviceptr* out, std::size_t size, unsigned) {
  return allocate(out, Kind::managed, size);
}
CUresult cuMemHostAlloc(void** out, std::size_t size, unsigned) {
  CUdeviceptr address = 0;
  const CUresult result = allocate(&address, Kind::pinned, size);
  *out = as_pointer(address);
  return result;
}
CUresult cuMemFree(CUdeviceptr address) { return release(address, false); }
CUresult cuMemFreeHost(void* address) {
  return release(reinterpret_cast<CUdeviceptr>(address), false);
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream) {
  std::byte* target = contents(to, size);
  const std::byte* source = contents(from, size);
  if (!target || !source) return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(target, source, size);
  return CUDA_SUCCESS;
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t size) {
  const std::byte* source = contents(from, size);
  if (!source) return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(to, source, size);
  return fault;
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** outs,
                                CUdeviceptr address) {
  const std::lock_guard lock{memory.mutex};
  const auto* found = memory.find(address);
  for (unsigned i = 0; found && i < count; ++i)
    describe(attributes[i], outs[i], found->first, found->second);
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool* out, const CUmemPoolProps* properties) {
  const int gpu = properties->location.id;
  if (lists("MOCK_CUDA_NO_POOLS", gpu)) return CUDA_ERROR_NOT_SUPPORTED;
  return give(out, new CUmemPoolHandle_st{gpu, {gpu}});
}
CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  delete pool;
  return CUDA_SUCCESS;
}
CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* peers, std::size_t count) {
  for (const CUmemAccessDesc& peer : std::span{peers, count})
    pool->readers.insert(peer.location.id);
  return CUDA_SUCCESS;
}
CUresult cuMemPoolTrimTo(CUmemoryPool, std::size_t) { return CUDA_SUCCESS; }
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* out, std::size_t size, CUmemoryPool pool, CUstream) {
  return allocate(out, Kind::device, size, pool);
}
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream) { return release(address, true); }

CUresult cuStreamCreate(CUstream* out, unsigned) { return give(out, new CUstream_st); }
CUresult cuStreamDestroy(CUstream stream) {
  delete stream;
  return CUDA_SUCCESS;
}
CUresult cuStreamGetCtx(CUstream, CUcontext* out) { return cuCtxGetCurrent(out); }
CUresult cuStreamGetFlags(CUstream, unsigned* out) {
  *out = CU_STREAM_NON_BLOCKING;
  return fault;
}
CUresult cuStreamGetId(CUstream stream, unsigned long long* out) {
  return give(out, reinterpret_cast<CUdeviceptr>(stream));
}
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* out) {
  return give(out, CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) { return CUDA_SUCCESS; }
CUresult cuStreamEndCapture(CUstream, CUgraph* out) { return give(out, nullptr); }
CUresult cuStreamQuery(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return fault; }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return CUDA_SUCCESS; }
CUresult cuStreamWaitValue32(CUstream, CUdeviceptr flag, cuuint32_t, unsigned) {
  contexts.at(current_gpu()).flag = static_cast<const cuuint32_t*>(as_pointer(flag));
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* out, unsigned) { return give(out, new CUevent_st); }
CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}
CUresult cuEventRecord(CUevent event, CUstream) {
  event->flag = nullptr;
  return CUDA_SUCCESS;
}
CUresult cuEventQuery(CUevent event) {
  return is_pending(event->flag) ? CUDA_ERROR_NOT_READY : fault.load();
}

CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule* out, const void*) {
  return lists("MOCK_CUDA_BAD_IMAGE", current_gpu()) ? CUDA_ERROR_INVALID_IMAGE
                                                     : give(out, nullptr);
}
CUresult cuModuleGetGlobal(CUdeviceptr* out, std::size_t*, CUmodule, const char*) {
  return allocate(out, Kind::device, 1);
}

CUresult cuGetProcAddress(const char* name, void** out, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  const std::map<std::string_view, void*> known{
      {"cuMemAlloc", reinterpret_cast<void*>(cuMemAlloc)},
      {"cuMemFree", reinterpret_cast<void*>(cuMemFree)},
      {"cuGetProcAddress", reinterpret_cast<void*>(cuGetProcAddress)}};
  return known.contains(name) ? give(out, known.at(name)) : CUDA_ERROR_NOT_FOUND;
}

#define NOCK_UNSUPPORTED(function, ...) \
  CUresult function(__VA_ARGS__) { return CUDA_ERROR_NOT_SUPPORTED; }
NOCK_UNSUPPORTED(cuMemAllocPitch, CUdeviceptr*, std::size_t*, std::size_t, std::size_t, unsigned)
NOCK_UNSUPPORTED(cuMemAllocAsync, CUdeviceptr*, std::size_t, CUstream)
NOCK_UNSUPPORTED(cuMemcpy2D, const CUDA_MEMCPY2D*)
NOCK_UNSUPPORTED(cuMemsetD32, CUdeviceptr, unsigned, std::size_t)
NOCK_UNSUPPORTED(cuIpcGetMemHandle, CUipcMemHandle*, CUdeviceptr)
NOCK_UNSUPPORTED(cuIpcOpenMemHandle, CUdeviceptr*, CUipcMemHandle, unsigned)
NOCK_UNSUPPORTED(cuIpcCloseMemHandle, CUdeviceptr)
NOCK_UNSUPPORTED(cuIpcGetEventHandle, CUipcEventHandle*, CUevent)
NOCK_UNSUPPORTED(cuIpcOpenEventHandle, CUevent*, CUipcEventHandle)

}  // extern "C"
// NOLINTEND(misc-use-internal-linkage, readability-*)
