/// Streams order the work on a device, and events mark points in that work.
#pragma once

#include <memory>
#include <utility>

#include <concepts>
#include "nock/device.hpp"
#include "nock/wait.hpp"

struct CUstream_st;

namespace nock {

namespace detail {
class Backend;
class RecordedEvent;
struct Access;
}  // namespace detail

/// A point in a stream's work. Copies share one vendor event, and any thread may use them.
class NOCK_API Event {
 public:
  /// The default event has already happened.
  Event() = default;

  /// Returns whether the event has happened. The host does not block.
  [[nodiscard]] bool done() const;
  /// Blocks the host until the event has happened. Throws `Timeout` if that takes longer than
  /// `patience`, and the event is still valid then.
  void synchronize(Patience patience = {}) const;

 private:
  friend detail::Access;
  std::shared_ptr<const detail::RecordedEvent> event_;
};

/// Says on which stream a call should queue its work. A call throws `InvalidArgument` if it is
/// given a `Stream` of another device than the one that does the work.
class NOCK_API StreamRef {
 public:
  /// The default refers to nock's own stream.
  StreamRef() = default;
  /// Refers to a vendor's stream, such as a `cudaStream_t`, which stays the caller's. Null is the
  /// legacy default stream. nock uses the stream only during the call, except under
  /// `Release::stream`. Then the stream must outlive the memory, and nock keeps `owner` that long.
  explicit StreamRef(void* native, std::shared_ptr<const void> owner = {}) noexcept
      : native_(native), named_(true), owner_(std::move(owner)) {}
  /// Lets a `cudaStream_t` be passed as it is.
  template <std::same_as<CUstream_st> CudaStream>
  StreamRef(CudaStream* native) noexcept  // NOLINT(*-explicit-constructor)
      : StreamRef(static_cast<void*>(native)) {}

  /// Returns false for the default, which leaves the choice of stream to nock.
  [[nodiscard]] bool named() const noexcept { return named_; }
  /// Returns the vendor's handle.
  [[nodiscard]] void* native() const noexcept { return native_; }

 private:
  friend class Stream;
  friend detail::Access;
  void* native_ = nullptr;
  bool named_ = false;
  std::shared_ptr<const void> owner_;
  detail::Backend* backend_ = nullptr;  // null when the handle is foreign
};

/// Owns a stream that does not synchronize with the legacy default stream. Copies of the object
/// share the stream.
class NOCK_API Stream : public StreamRef {
 public:
  /// Creates a stream on `device`. Throws `DeviceUnavailable` if the device cannot be used, and
  /// `Unsupported` if it has no backend.
  explicit Stream(Device device);

  /// Returns the device that runs the stream's work.
  [[nodiscard]] Device device() const noexcept { return device_; }
  /// Returns an event that happens once the work queued so far has finished.
  [[nodiscard]] Event record() const;
  /// Makes later work on this stream wait for `event`. The host does not block.
  void wait(const Event& event) const;
  /// Blocks the host until the work queued so far has finished, or throws `Timeout`.
  void synchronize(Patience patience = {}) const;

 private:
  Device device_;
};

}  // namespace nock
