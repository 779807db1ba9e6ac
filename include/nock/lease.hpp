/// A lease gives write access to a batch, which is otherwise immutable.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "nock/batch.hpp"

namespace nock {

namespace detail {
class OpenLease;
}

/// The sole right to write a batch's fixed-width columns, for one thread at a time. The lease owns
/// the data while it is open, so destroying it without `close` discards the data.
///
///     nock::Lease lease = batch.lease(stream);
///     launch_my_kernel(lease.writable(0).data, stream);
///     batch = lease.close();
class NOCK_API Lease {
 public:
  enum class Part {
    values,
    /// The bitmap has one bit a row, from bit 0 of the first byte. A column without nulls gets a
    /// bitmap of ones.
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

  /// The receipt says whether the lease is on the batch's own memory or on a copy, and why.
  [[nodiscard]] const Receipt& receipt() const noexcept { return receipt_; }

  /// Returns a column's memory, to be written on the lease's stream. If the lease named no stream,
  /// the host waits here, and any stream will do.
  Writable writable(std::int64_t column, Part part = Part::values);
  /// Returns the memory of `writable` as a 1-D tensor, whose deleter the caller must call. A
  /// bitmap's elements are bytes. `consumer` is as in `TensorOptions`.
  DLManagedTensorVersioned* to_dlpack(std::int64_t column, Part part = Part::values,
                                      const std::optional<StreamRef>& consumer = StreamRef{});
  DLManagedTensor* to_legacy_dlpack(std::int64_t column, Part part = Part::values,
                                    const std::optional<StreamRef>& consumer = StreamRef{});

  /// Returns the batch, with an event recorded after the writes and its nulls recounted. Throws
  /// `Leased` while one of the lease's tensors is alive. After any error the lease is still open.
  [[nodiscard]] Batch close();

 private:
  friend class Batch;
  Lease(std::unique_ptr<detail::OpenLease> lease, Receipt receipt) noexcept;
  [[nodiscard]] detail::OpenLease& open() const;

  std::unique_ptr<detail::OpenLease> lease_;
  Receipt receipt_;
};

}  // namespace nock
