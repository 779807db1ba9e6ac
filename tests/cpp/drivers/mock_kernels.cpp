/// The mock driver's kernels, which run on the host. They are those of nock that checked memory
/// needs, and `store` and `load` of tests/python/support/driver_api.py.
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

#include "kernels/check.hpp"
#include "kernels/copy.hpp"
#include "kernels/host_block.hpp"
#include "mock_driver.hpp"

struct CUfunc_st {
  std::string name;
};

using namespace mock;
using namespace nock::detail;

namespace {

constexpr unsigned most_threads = 1024;
bool is_starting_dump = false;

struct DeviceMemory final : AddressMap {
  std::byte* translate(const void* address, int64_t bytes, bool /*writes*/) override {
    std::byte* found = contents(reinterpret_cast<CUdeviceptr>(address), bytes);
    if (!found && bytes > 0) throw std::out_of_range{"an illegal address"};
    return found;
  }
};

template <class Args>
void run_nocks(const void* args) {
  DeviceMemory memory;
  const KernelLaunch launch{*static_cast<const Args*>(args)};
  for (int64_t block = 0; block < launch.grid.blocks; ++block)
    run_block_on_host(launch, block, {&memory});
}

/// Returns the host's address for the element that a kernel of the tests was given.
std::byte* element_of(void* const* parameters) {
  const int* values = *static_cast<int* const*>(parameters[0]);
  return DeviceMemory{}.translate(values + *static_cast<const int64_t*>(parameters[1]), 4, true);
}

void (*log_callback)(void*, int, char*, std::size_t) = nullptr;

CUresult refuse(std::string why) {
  if (log_callback) log_callback(nullptr, 0, why.data(), why.size());
  return CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage, readability-*): the names and types are CUDA's
extern "C" {

CUresult cuModuleGetFunction(CUfunction* out, CUmodule, const char* name) {
  static std::mutex mutex;
  static auto& functions = *new std::map<std::string, CUfunc_st>;
  const std::lock_guard lock{mutex};
  return give(out, &functions.try_emplace(name, name).first->second);
}
CUresult cuFuncGetName(const char** out, CUfunction function) {
  return give(out, function->name.c_str());
}
CUresult cuFuncGetParamInfo(CUfunction, std::size_t index, std::size_t* offset, std::size_t* size) {
  *size = 8;
  return index < 2 ? give(offset, 8 * index) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned threads,
                        unsigned, unsigned, unsigned, CUstream, void** parameters, void**) try {
  if (fault != CUDA_SUCCESS) return fault;
  if (is_starting_dump) {
    // A real crash comes again when its handler returns.
    for (;;) static_cast<void>(std::raise(SIGSEGV));
  }
  if (threads > most_threads) return refuse("The block has too many threads");
  constexpr int stored = 7;
  if (function->name == "store") {
    std::memcpy(element_of(parameters), &stored, sizeof(stored));
  } else if (function->name == "load") {
    element_of(parameters);
  } else if (function->name == kernel_info<CheckArgs>.name) {
    run_nocks<CheckArgs>(parameters[0]);
  } else if (function->name == kernel_info<CopyArgs>.name) {
    run_nocks<CopyArgs>(parameters[0]);
  } else {
    return CUDA_ERROR_NOT_SUPPORTED;
  }
  return CUDA_SUCCESS;
} catch (const std::out_of_range&) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  is_starting_dump = std::getenv("MOCK_CUDA_DUMP_CRASH") != nullptr;
  if (!is_starting_dump) fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  return CUDA_SUCCESS;
}

// cuda.h has declared this only since CUDA 12.9.
CUresult register_log(decltype(log_callback) callback, void*,
                      void**) __asm__("cuLogsRegisterCallback");
CUresult register_log(decltype(log_callback) callback, void*, void**) {
  return give(&log_callback, callback);
}

}  // extern "C"
// NOLINTEND(misc-use-internal-linkage, readability-*)
