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
  /// Which of a column's buffers to write.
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

  /// Returns a receipt that says whether the lease is on the batch's own memory or on a copy, and
  /// why.
  [[nodiscard]] const Receipt& receipt() const noexcept { return receipt_; }

  /// Returns a column's memory, which stays the lease's. Write it on the lease's stream, and only
  /// until `close`. If the lease has no stream, the host waits here, and any stream may write.
  ///
  /// Throws `InvalidArgument` if there is no such column or the lease is closed. Throws
  /// `Unsupported` if the column has no fixed width, or for the validity of a column that is not
  /// nullable.
  Writable writable(std::int64_t column, Part part = Part::values);
  /// Returns the same memory as `writable`, as a 1-D tensor, with the same errors. The caller must
  /// call the tensor's deleter before `close`. A bitmap's elements are bytes. `consumer` works as
  /// in `TensorOptions`.
  DLManagedTensorVersioned* to_dlpack(std::int64_t column, Part part = Part::values,
                                      const std::optional<StreamRef>& consumer = StreamRef{});
  /// Does the same for consumers of DLPack 0.x.
  DLManagedTensor* to_legacy_dlpack(std::int64_t column, Part part = Part::values,
                                    const std::optional<StreamRef>& consumer = StreamRef{});

  /// Ends the lease, and returns the batch. The batch is ready after the writes, and its nulls are
  /// counted again. Throws `Leased` while one of the lease's tensors is alive. After any error the
  /// lease is still open.
  [[nodiscard]] Batch close();

 private:
  friend class Batch;
  Lease(std::unique_ptr<detail::OpenLease> lease, Receipt receipt) noexcept;
  [[nodiscard]] detail::OpenLease& open() const;

  std::unique_ptr<detail::OpenLease> lease_;
  Receipt receipt_;
};

}  // namespace nock
