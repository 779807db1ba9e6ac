#include "memory/collection_permit.hpp"

#include <pthread.h>

#include <atomic>
#include <thread>

#include "device/host_wait.hpp"
#include "nock/memory.hpp"

namespace nock {
namespace {

constinit std::atomic<int> collection_holds = 0;
constinit std::atomic<int> permits = 0;

/// A forked child has none of the threads that hold permits, so it must not wait for them.
[[gnu::constructor]] void forget_permits_on_fork() noexcept {
  static_cast<void>(pthread_atfork(nullptr, nullptr, [] { permits = 0; }));
}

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
