#include "memory/collection_permit.hpp"

#include <atomic>
#include <thread>

#include "device/host_wait.hpp"
#include "nock/memory.hpp"

namespace nock {
namespace {

constinit std::atomic<int> collection_holds = 0;
constinit std::atomic<int> permits = 0;

}  // namespace

HoldCollections::HoldCollections() noexcept {
  ++collection_holds;
  while (permits > 0) std::this_thread::yield();
}

HoldCollections::~HoldCollections() { --collection_holds; }

namespace detail {

bool collections_are_held() noexcept { return collection_holds > 0; }

CollectionPermit::CollectionPermit(Reach reach) noexcept {
  // The count goes up first, so that a `HoldCollections` that starts now waits for this permit.
  ++permits;
  granted_ = collection_holds == 0 && (reach == Reach::stream || !BackgroundThread::is_current());
}

CollectionPermit::~CollectionPermit() { --permits; }

}  // namespace detail
}  // namespace nock
