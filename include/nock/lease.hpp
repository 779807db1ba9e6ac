#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "nock/batch.hpp"

namespace nock {

namespace detail {
class OpenLease;
}

/// The sole right to write a batch's fixed-width columns, for one thread at a time. It has the data
/// while it is open: destroying it without `close` discards that.
class NOCK_API Lease {
 public:
  enum class Part {
    values,
    /// One bit a row, from bit 0 of the first byte. A column without nulls gets a bitmap of ones.
    validity,
  };

  /// Memory on the batch's device, which the host may be unable to touch.
  struct Writable {
    void* data;
    std::int64_t bytes;
  };

  Lease(Lease&&) noexcept;
  Lease& operator=(Lease&&) noexcept;
  ~Lease();

  /// Whether the lease is on the batch's own memory or on a copy, and why.
  [[nodiscard]] const Receipt& receipt() const noexcept { return receipt_; }

  /// Write to it on the lease's stream. If the lease named none, the host waits here, and any
  /// stream will do.
  Writable writable(std::int64_t column, Part part = Part::values);
  /// The same as a 1-D tensor; a bitmap's elements are bytes. `consumer` is as in `TensorOptions`.
  DLManagedTensorVersioned* to_dlpack(std::int64_t column, Part part = Part::values,
                                      const std::optional<StreamRef>& consumer = StreamRef{});
  DLManagedTensor* to_legacy_dlpack(std::int64_t column, Part part = Part::values,
                                    const std::optional<StreamRef>& consumer = StreamRef{});

  /// The batch again, with an event behind the writes and its nulls recounted. Throws `Leased`
  /// while a tensor is alive. After any error the lease is still open.
  [[nodiscard]] Batch close();

 private:
  friend class Batch;
  Lease(std::unique_ptr<detail::OpenLease> lease, Receipt receipt) noexcept;
  [[nodiscard]] detail::OpenLease& open() const;

  std::unique_ptr<detail::OpenLease> lease_;
  Receipt receipt_;
};

}  // namespace nock
