/// `Share` and `open_shared` pass a batch to other processes of the same user on one host, which
/// read it in place.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "nock/batch.hpp"

namespace nock {

namespace detail {
class IpcExport;

/// Returns the same data with a receipt that says why it was serialized, for a binding that carries
/// a batch between processes as bytes.
NOCK_API Batch as_serialized(const Batch& batch, const std::string& why, std::int64_t bytes);
/// Returns the batch's first column, with the batch's receipt.
NOCK_API Column only_column(const Batch& batch);
}  // namespace detail

/// The owner's side of a shared batch. The memory is kept while this object or a copy of it lives,
/// and after that until every importer has released the batch or died.
class NOCK_API Share {
 public:
  /// Shares `batch`, on `destination` if one is given. An IPC handle exposes a whole allocation, so
  /// the batch is first copied on `stream` to an allocation of its own. The `batch()` of an earlier
  /// share needs no copy. Throws `Unsupported` if the device cannot share memory.
  explicit Share(const Batch& batch, const Destination& destination = {},
                 const StreamRef& stream = {}, Copy copy = Copy::when_needed);

  /// Returns the bytes to pass to `open_shared`, by any channel. They are valid while this object
  /// lives, and their size does not depend on the batch.
  [[nodiscard]] std::span<const std::byte> descriptor() const noexcept;
  /// Returns the batch that importers see. Its receipt says what making this share did.
  [[nodiscard]] const Batch& batch() const noexcept { return batch_; }
  /// Keeps the share open until its descriptor is first opened, even if this object is destroyed.
  void keep_until_opened() const noexcept;

 private:
  std::shared_ptr<detail::IpcExport> export_;
  Batch batch_;
};

/// Cancels every `keep_until_opened` whose descriptor has not been opened. Opening such a
/// descriptor throws `ProducerError` once its `Share` is gone.
NOCK_API void withdraw_unopened_shares() noexcept;

/// Opens the batch that another process shares, without a copy. The host waits until the data is
/// ready, because a stream that waited for a dead process would never go on.
///
/// Throws `InvalidArgument` for bytes that are not a descriptor, `DeviceUnavailable` for another
/// host or a GPU that is not visible here, and `ProducerError` for a share that has ended. Once the
/// owner has died, using the batch throws `ProducerError` too.
NOCK_API Batch open_shared(std::span<const std::byte> descriptor, Patience patience = {});

}  // namespace nock
