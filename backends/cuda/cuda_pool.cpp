/// Implements `DriverPool` for `CudaBackend`, with a stream-ordered pool that only nock uses.
#include <cstddef>
#include <vector>

#include "cuda/context_guard.hpp"
#include "device/host_wait.hpp"

namespace nock::detail::cuda {
namespace {

/// Returns access for every GPU that can reach this one's memory.
std::vector<CUmemAccessDesc> access_for_peers(int ordinal) {
  const Driver& driver = Driver::get();
  std::vector<CUmemAccessDesc> peers;
  for (int other = 0; other < driver.device_count; ++other) {
    if (other == ordinal) continue;
    int is_peer = 0;
    driver.check(
        driver.cuDeviceCanAccessPeer(&is_peer, driver.device(other), driver.device(ordinal)),
        "cuDeviceCanAccessPeer");
    if (is_peer == 0) continue;
    peers.push_back({{CU_MEM_LOCATION_TYPE_DEVICE, other}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE});
  }
  return peers;
}

}  // namespace

void CudaBackend::CudaPool::open() {
  const Driver& driver = backend_.driver_;
  const int ordinal = static_cast<int>(backend_.device().id());
  // A pool belongs to the device, so its memory would outlive a context that its user destroys.
  if (!backend_.is_primary_ || !driver.has_pools ||
      driver.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, ordinal) == 0) {
    return;
  }
  const std::vector<CUmemAccessDesc> peers = access_for_peers(ordinal);
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, ordinal};
  // A new pool's release threshold is 0, so it keeps nothing idle. Creating one reserves many
  // addresses, and fails where those are limited.
  if (driver.cuMemPoolCreate(&pool_, &properties) != CUDA_SUCCESS) {
    pool_ = nullptr;
    return;
  }
  stream_ = as_stream(backend_.create_stream());
  if (peers.empty() || grant(peers)) return;
  backend_.check(driver.cuMemPoolDestroy(pool_), "cuMemPoolDestroy");
  pool_ = nullptr;
  backend_.destroy_stream(stream_);
}

bool CudaBackend::CudaPool::grant(std::span<const CUmemAccessDesc> peers) {
  const Driver& driver = backend_.driver_;
  // Enabling a peer does not cover a pool, and nock cannot see when another runtime enables one. So
  // every peer gets access from the start.
  if (driver.cuMemPoolSetAccess(pool_, peers.data(), peers.size()) != CUDA_SUCCESS) return false;
  // An empty pool maps nothing, so only an allocation shows whether the peers can take it.
  CUdeviceptr trial = 0;
  if (driver.cuMemAllocFromPoolAsync(&trial, 1, pool_, stream_) != CUDA_SUCCESS) return false;
  give_back(as_bytes(trial), 1);
  return true;
}

bool CudaBackend::CudaPool::is_stream_idle() {
  const CUresult result = backend_.driver_.cuStreamQuery(stream_);
  if (result != CUDA_ERROR_NOT_READY) backend_.check(result, "cuStreamQuery");
  return result == CUDA_SUCCESS;
}

std::byte* CudaBackend::CudaPool::take(int64_t bytes) {
  const ContextGuard guard{backend_};
  const Driver& driver = backend_.driver_;
  CUdeviceptr address = 0;
  const CUresult result =
      driver.cuMemAllocFromPoolAsync(&address, static_cast<std::size_t>(bytes), pool_, stream_);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  backend_.check(result, "an allocation", bytes);
  try {
    HostWait wait{"an allocation"};
    wait.leave_uncounted();
    while (!is_stream_idle()) wait.pause();
  } catch (...) {
    backend_.clean_up([&] { give_back(as_bytes(address), bytes); });
    throw;
  }
  return as_bytes(address);
}

void CudaBackend::CudaPool::give_back(std::byte* memory, int64_t bytes) {
  const ContextGuard guard{backend_};
  const Driver& driver = backend_.driver_;
  backend_.check(driver.cuMemFreeAsync(as_device(memory), stream_), "cuMemFreeAsync", bytes);
  // The driver releases only the memory whose free the host has synchronized with. Streams share
  // hardware queues, so if this one is held up, a later call releases the memory.
  const auto deadline = Clock::now() + std::chrono::milliseconds{1};
  while (!is_stream_idle()) {
    if (Clock::now() > deadline) return;
  }
  backend_.check(unaudited([&] { return driver.cuStreamSynchronize(stream_); }),
                 "cuStreamSynchronize");
  backend_.check(driver.cuMemPoolTrimTo(pool_, 0), "cuMemPoolTrimTo");
}

}  // namespace nock::detail::cuda
