#include "gpu/device_barrier.hpp"

#include <thread>

#include "base/process.hpp"
#include "device/host_wait.hpp"

namespace nock::detail {

void DeviceBarrier::record(EventHandle event) {
  const Lock lock{mutex_};
  throw_if_failed();
  if (!has_thread_) std::thread{&DeviceBarrier::serve, this}.detach();
  has_thread_ = true;
  pending_[event] = ++records_;
  if (!permit_) permit_.emplace();
  changed_.notify_one();
}

void DeviceBarrier::forget(EventHandle event) {
  const Lock lock{mutex_};
  pending_.erase(event);
}

bool DeviceBarrier::is_pending(EventHandle event) {
  const Lock lock{mutex_};
  if (!pending_.contains(event)) return false;
  throw_if_failed();
  if (permit_) return true;
  // The last wait failed. Another is tried, unless it could break a capture.
  if (permit_.emplace()) {
    changed_.notify_one();
  } else {
    permit_.reset();
  }
  return true;
}

void DeviceBarrier::wait(EventHandle event) {
  for (HostWait wait{"all of the device's work"}; is_pending(event);) wait.pause();
}

void DeviceBarrier::throw_if_failed() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void DeviceBarrier::serve() noexcept {
  std::unique_lock lock{mutex_};
  for (;;) {
    changed_.wait(lock, [&] { return permit_.has_value(); });
    const std::uint64_t covered = records_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      synchronize_();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    if (!failure) std::erase_if(pending_, [&](const auto& each) { return each.second <= covered; });
    if (failure || pending_.empty()) permit_.reset();
  }
}

}  // namespace nock::detail
