/// The backend interface: memory, streams, events and copies, as each vendor provides them.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/limits.hpp"
#include "base/process.hpp"
#include "device/driver_pool.hpp"
#include "device/ipc.hpp"
#include "device/kernels.hpp"
#include "device/launch_log.hpp"
#include "device/virtual_memory.hpp"
#include "nock/device.hpp"
#include "nock/error.hpp"
#include "nock/span.hpp"
#include "telemetry/error_handler.hpp"

namespace nock::detail {

using Space = Memory;

inline constexpr std::array all_spaces{Space::pageable, Space::pinned, Space::device,
                                       Space::managed};

constexpr const char* space_name(Space space) noexcept {
  return std::array{"pageable", "pinned", "device", "managed"}[static_cast<std::size_t>(space)];
}

/// Returns whether nock accesses this space from the host. It avoids doing so for managed memory,
/// which would migrate.
constexpr bool is_host(Space space) noexcept {
  return space == Space::pageable || space == Space::pinned;
}

/// Returns whether memory in `found` can serve as `wanted`. Managed memory can serve as device
/// memory, and producers label it so.
constexpr bool can_stand_for(Space found, Space wanted) noexcept {
  return found == wanted || (found == Space::managed && wanted == Space::device);
}

class Backend;
class EventPool;
class StreamPool;
class Tracer;

/// What a backend knows about an address. An address that it does not know counts as pageable.
struct PointerAttributes {
  Space space = Space::pageable;
  /// The context that owns the memory. Any context can use pinned and managed memory.
  Backend* owner = nullptr;
  /// The bounds of the allocation that contains the address.
  const std::byte* begin = nullptr;
  const std::byte* end = nullptr;
};

/// One context on one device: all that nock asks of a vendor. Every call is thread-safe, leaves
/// the caller's vendor state as it was, and throws on failure. Backends are never destroyed.
class Backend {
 public:
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend();

  using Properties = std::vector<std::pair<std::string, std::string>>;
  /// Returns the device's properties, other than its memory size.
  virtual Properties properties() { return {}; }
  virtual int64_t capacity(Space space) = 0;
  /// Returns memory aligned to at least 64 bytes, or null when out of memory.
  virtual std::byte* allocate(Space space, int64_t bytes) = 0;
  /// Frees the memory, which may wait for the whole device.
  virtual void free(Space space, std::byte* memory, int64_t bytes) = 0;
  virtual PointerAttributes locate(const void* address) = 0;
  /// Returns the explanation that errors give when `locate` does not know an address.
  [[nodiscard]] virtual const char* unknown_address() const noexcept {
    return "it is ordinary host memory, or has been freed";
  }

  /// Returns whether the host may touch managed memory while the device runs any kernel.
  [[nodiscard]] virtual bool has_concurrent_managed_access() const noexcept { return true; }

  /// These four return null if the backend lacks that ability.
  virtual Kernels* kernels() noexcept { return nullptr; }
  virtual DriverPool* driver_pool() noexcept { return nullptr; }
  virtual VirtualMemory* virtual_memory() noexcept { return nullptr; }
  virtual Ipc* ipc() noexcept { return nullptr; }

  /// Starts the vendor's tracing for an audit. Throws `Unsupported`, saying why, if it cannot.
  virtual std::unique_ptr<Tracer> start_tracer();

  /// Returns whether this backend's copies and kernels can write to memory that `other` allocates,
  /// once `enable_peer` has been called.
  virtual bool has_peer(Backend& /*other*/) { return false; }
  virtual void enable_peer(Backend& /*other*/) {}

  virtual StreamHandle create_stream() = 0;
  virtual void destroy_stream(StreamHandle stream) = 0;
  virtual bool is_capturing(StreamHandle stream) = 0;
  /// Returns an id that, unlike a handle, is never reused for another stream, or 0 if none is
  /// available now.
  virtual std::uint64_t stream_id(StreamHandle /*stream*/) { return 0; }
  virtual EventHandle create_event() = 0;
  virtual void destroy_event(EventHandle event) = 0;
  virtual void record(EventHandle event, StreamHandle stream) = 0;
  /// Records the event after the work of every stream, including streams that nock did not create.
  virtual void record_all(EventHandle event) = 0;
  virtual bool is_done(EventHandle event) = 0;
  virtual void wait(StreamHandle stream, EventHandle event) = 0;
  /// Returns the recorded event as an `ArrowDeviceArray::sync_event`, valid until it is recorded
  /// again. Returns null if the consumer could not wait on it. `consumer` is the consumer's stream,
  /// or null if that is unknown.
  virtual void* sync_event(const EventHandle& event, StreamHandle /*consumer*/) {
    return static_cast<void*>(const_cast<EventHandle*>(&event));
  }

  /// Queues a copy. Neither side may be pageable.
  virtual void copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) = 0;

  /// Throws `DeviceLost` if the device is lost, as far as can be seen without queuing work.
  virtual void probe() { require_alive(); }
  [[nodiscard]] virtual ContextKey context_key() const noexcept { return this; }

  /// Runs `action` for a destructor, unless the device is gone. Reports its errors instead of
  /// throwing, but ignores a loss that was already reported or that comes at exit, when the driver
  /// may have shut down.
  template <class Action>
  void clean_up(const Action& action) noexcept {
    if (is_gone()) return;
    const bool expects_loss = is_exiting || has_reported_loss(context_key());
    reporting_errors([&] {
      try {
        action();
      } catch (const DeviceLost&) {
        if (!expects_loss) throw;
      }
    });
  }

  [[nodiscard]] Device device() const noexcept { return device_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// Returns false for the CPU, whose work has finished whenever a call returns.
  [[nodiscard]] bool is_asynchronous() const noexcept { return device_ != Device::cpu(); }
  /// Returns true after a fatal error or a fork, when no work will run and no call will succeed.
  [[nodiscard]] bool is_gone() const noexcept;
  void require_alive() const;

  [[nodiscard]] EventPool& event_pool() const noexcept { return *event_pool_; }
  [[nodiscard]] StreamPool& stream_pool() const noexcept { return *stream_pool_; }

  /// Returns the head of the list of started backends, which runs from newest to oldest.
  static Backend* first() noexcept;
  [[nodiscard]] Backend* next() const noexcept { return next_; }
  /// Adds a fully constructed backend to the list of started backends, which keeps it forever.
  static Backend& start(std::unique_ptr<Backend> backend) noexcept;

 protected:
  Backend(Device device, std::string name);
  /// Keeps the first fatal error, for later calls to cite. With `is_fault`, also counts and logs
  /// it.
  void mark_lost(const DeviceLost& cause, bool is_fault = true) noexcept;
  void forget_loss() noexcept;

 private:
  Device device_;
  std::string name_;
  std::uint32_t generation_ = fork_generation();
  Backend* next_ = nullptr;
  std::unique_ptr<EventPool> event_pool_;
  std::unique_ptr<StreamPool> stream_pool_;
  std::atomic<bool> lost_ = false;
  mutable ForkSafeMutex loss_mutex_;
  std::optional<DeviceLost> first_loss_;
};

/// Throws the error for using `what` in a child that was forked after `what` had started.
[[noreturn]] void throw_forked(const std::string& what);

}  // namespace nock::detail
