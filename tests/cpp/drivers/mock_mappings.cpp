/// The mock driver's virtual memory. An allocation is a file in memory, so processes can share it.
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "mock_driver.hpp"

using namespace mock;

namespace {

struct Mapping {
  int file;
  void* bytes;
};

struct Mappings {
  std::mutex mutex;
  std::map<CUdeviceptr, Mapping> by_address;
};
Mappings& mappings = *new Mappings;

int file_of(CUmemGenericAllocationHandle handle) { return static_cast<int>(handle); }

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage, readability-*): the names and types are CUDA's
extern "C" {

CUresult cuMemGetAllocationGranularity(std::size_t* out, const CUmemAllocationProp*,
                                       CUmemAllocationGranularity_flags) {
  return give(out, 1U << 21U);
}
CUresult cuMemAddressReserve(CUdeviceptr* out, std::size_t size, std::size_t, CUdeviceptr,
                             unsigned long long) {
  void* reserved = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  return give(out, reinterpret_cast<CUdeviceptr>(reserved));
}
CUresult cuMemAddressFree(CUdeviceptr address, std::size_t size) {
  return munmap(as_pointer(address), size) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* out, std::size_t size,
                     const CUmemAllocationProp*, unsigned long long) {
  if (size > device_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  const int file = memfd_create("mock", MFD_CLOEXEC);
  return ftruncate(file, static_cast<off_t>(size)) == 0 ? give(out, file) : CUDA_ERROR_UNKNOWN;
}
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return close(file_of(handle)) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuMemMap(CUdeviceptr address, std::size_t size, std::size_t,
                  CUmemGenericAllocationHandle handle, unsigned long long) {
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_of(handle), 0);
  add_mapping(address, size, static_cast<std::byte*>(bytes));
  const std::lock_guard lock{mappings.mutex};
  return give(&mappings.by_address[address], Mapping{dup(file_of(handle)), bytes});
}
CUresult cuMemUnmap(CUdeviceptr address, std::size_t size) {
  remove_mapping(address);
  const std::lock_guard lock{mappings.mutex};
  const auto found = mappings.by_address.extract(address);
  if (!found) return CUDA_ERROR_INVALID_VALUE;
  munmap(found.mapped().bytes, size);
  return cuMemRelease(found.mapped().file);
}
CUresult cuMemSetAccess(CUdeviceptr, std::size_t, const CUmemAccessDesc*, std::size_t) {
  return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* out, void* address) {
  const std::lock_guard lock{mappings.mutex};
  return give(out, dup(mappings.by_address.at(reinterpret_cast<CUdeviceptr>(address)).file));
}
CUresult cuMemExportToShareableHandle(void* out, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType, unsigned long long) {
  return give(static_cast<int*>(out), dup(file_of(handle)));
}
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* out, void* file,
                                        CUmemAllocationHandleType) {
  return give(out, dup(file_of(reinterpret_cast<CUdeviceptr>(file))));
}

}  // extern "C"
// NOLINTEND(misc-use-internal-linkage, readability-*)
