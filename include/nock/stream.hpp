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

  [[nodiscard]] bool done() const;
  /// Blocks the host until the event has happened. After `Timeout` the event is still valid.
  void synchronize(Patience patience = {}) const;

 private:
  friend detail::Access;
  std::shared_ptr<const detail::RecordedEvent> event_;
};

/// A reference to the stream on which a call should queue its work.
class NOCK_API StreamRef {
 public:
  /// The default refers to nock's own stream.
  StreamRef() = default;
  /// Refers to a vendor's handle, such as a `cudaStream_t`; null is the legacy default stream. nock
  /// uses the handle only during the call, except under `Release::stream`, where it holds on to
  /// `owner`.
  explicit StreamRef(void* native, std::shared_ptr<const void> owner = {}) noexcept
      : native_(native), named_(true), owner_(std::move(owner)) {}
  template <std::same_as<CUstream_st> CudaStream>
  StreamRef(CudaStream* native) noexcept  // NOLINT(*-explicit-constructor)
      : StreamRef(static_cast<void*>(native)) {}

  [[nodiscard]] bool named() const noexcept { return named_; }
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
  explicit Stream(Device device);

  [[nodiscard]] Device device() const noexcept { return device_; }
  [[nodiscard]] Event record() const;
  /// Makes later work on this stream wait for `event`. The host does not block.
  void wait(const Event& event) const;
  /// Blocks the host until the work queued so far has finished.
  void synchronize(Patience patience = {}) const;

 private:
  Device device_;
};

}  // namespace nock
