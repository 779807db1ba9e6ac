/// Implements `VirtualMemory` for `CudaBackend`, which guard mode needs to map its own pages.
#include "cuda/context_guard.hpp"

namespace nock::detail::cuda {

void CudaBackend::open_mappings() {
  const int ordinal = mapping_.location.id;
  const auto has = [&](CUdevice_attribute which) { return driver_.attribute(which, ordinal) != 0; };
  if (has(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED))
    mapping_.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  mapping_.allocFlags.gpuDirectRDMACapable =
      has(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) ? 1 : 0;
  for (int peer = 0; peer < driver_.device_count; ++peer) {
    int has_access = 0;
    if (peer == ordinal) continue;
    check(driver_.cuDeviceCanAccessPeer(&has_access, driver_.device(peer), gpu_),
          "cuDeviceCanAccessPeer");
    if (has_access != 0) mapped_for_.push_back({CU_MEM_LOCATION_TYPE_DEVICE, peer});
  }
}

int64_t CudaBackend::page_bytes() {
  const ContextGuard guard{*this};
  std::size_t bytes = 0;
  check(driver_.cuMemGetAllocationGranularity(&bytes, &mapping_, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
        "asking for the page size, which guard mode needs,");
  return static_cast<int64_t>(bytes);
}

std::byte* CudaBackend::reserve(int64_t bytes) {
  const ContextGuard guard{*this};
  CUdeviceptr address = 0;
  check(driver_.cuMemAddressReserve(&address, bytes, 0, 0, 0), "cuMemAddressReserve", bytes);
  return as_bytes(address);
}

void CudaBackend::unreserve(std::byte* addresses, int64_t bytes) {
  const ContextGuard guard{*this};
  check(driver_.cuMemAddressFree(as_device(addresses), bytes), "cuMemAddressFree", bytes);
}

bool CudaBackend::map(std::byte* writable, std::byte* read_only, int64_t bytes) {
  const ContextGuard guard{*this};
  CUmemGenericAllocationHandle memory = 0;
  CUresult result = driver_.cuMemCreate(&memory, bytes, &mapping_, 0);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return false;
  check(result, "cuMemCreate", bytes);

  const auto map_at = [&](std::byte* address, CUmemAccess_flags flags) {
    std::vector<CUmemAccessDesc> access;
    access.reserve(mapped_for_.size());
    for (const CUmemLocation& each : mapped_for_) access.push_back({each, flags});
    result = driver_.cuMemMap(as_device(address), bytes, 0, memory, 0);
    if (result != CUDA_SUCCESS) return false;
    result = driver_.cuMemSetAccess(as_device(address), bytes, access.data(), access.size());
    if (result != CUDA_SUCCESS) unmap(address, bytes);
    return result == CUDA_SUCCESS;
  };
  if (map_at(writable, CU_MEM_ACCESS_FLAGS_PROT_READWRITE) && read_only &&
      !map_at(read_only, CU_MEM_ACCESS_FLAGS_PROT_READ)) {
    unmap(writable, bytes);
  }
  check(driver_.cuMemRelease(memory), "cuMemRelease", bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return false;
  check(result, "a mapping", bytes);
  return true;
}

void CudaBackend::unmap(std::byte* mapping, int64_t bytes) {
  const ContextGuard guard{*this};
  check(driver_.cuMemUnmap(as_device(mapping), bytes), "cuMemUnmap", bytes);
}

}  // namespace nock::detail::cuda
