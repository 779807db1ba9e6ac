/// Implements `VirtualMemory` for `CudaBackend`, which guard mode needs to map its own pages.
#include "cuda/context_guard.hpp"

namespace nock::detail::cuda {
namespace {

CUmemAllocationProp properties_for(Device device) noexcept {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, static_cast<int>(device.id())};
  return properties;
}

}  // namespace

int64_t CudaBackend::page_bytes() {
  const ContextGuard guard{*this};
  const CUmemAllocationProp properties = properties_for(device());
  std::size_t bytes = 0;
  check(
      driver_.cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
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
  const CUmemAllocationProp properties = properties_for(device());
  CUmemGenericAllocationHandle memory = 0;
  CUresult result = driver_.cuMemCreate(&memory, bytes, &properties, 0);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return false;
  check(result, "cuMemCreate", bytes);

  const auto map_at = [&](std::byte* address, CUmemAccess_flags flags) {
    const CUmemAccessDesc access{properties.location, flags};
    result = driver_.cuMemMap(as_device(address), bytes, 0, memory, 0);
    if (result != CUDA_SUCCESS) return false;
    result = driver_.cuMemSetAccess(as_device(address), bytes, &access, 1);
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
