/// Sharing a batch with other processes of the same user on one host, without a copy.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "nock/batch.hpp"

namespace nock {

namespace detail {
class IpcExport;

/// For a binding that carries a batch as bytes: the same data, whose receipt says why.
NOCK_API Batch as_serialized(const Batch& batch, const std::string& why, std::int64_t bytes);
/// Its first column, with the batch's receipt.
NOCK_API Column only_column(const Batch& batch);
}  // namespace detail

/// The owner's side. Its memory is kept while this object or a copy lives, and after that until
/// every importer has released the batch or died.
class NOCK_API Share {
 public:
  /// A handle exposes a whole allocation, so the batch is copied to one of its own, unless it is
  /// the `batch` of an earlier share. Throws `Unsupported` if that device cannot share memory.
  explicit Share(const Batch& batch, const Destination& destination = {},
                 const StreamRef& stream = {}, Copy copy = Copy::when_needed);

  /// For `open_shared`, by any channel. Its size does not depend on the batch.
  [[nodiscard]] std::span<const std::byte> descriptor() const noexcept;
  /// What importers see. Its receipt is this share's.
  [[nodiscard]] const Batch& batch() const noexcept { return batch_; }
  /// Lets the descriptor outlive this object, until it is first opened.
  void keep_until_opened() const noexcept;

 private:
  std::shared_ptr<detail::IpcExport> export_;
  Batch batch_;
};

/// Stops waiting for the descriptors that were kept until they are opened, which become stale.
NOCK_API void withdraw_unopened_shares() noexcept;

/// The host waits for the owner's event, since no stream could leave a wait on a dead process.
/// Throws `InvalidArgument` for bytes that are no descriptor, `DeviceUnavailable` for another host
/// or a GPU that is not visible here, and `ProducerError` for a share that has ended. Once the
/// owner has died, using the batch throws `ProducerError` too.
NOCK_API Batch open_shared(std::span<const std::byte> descriptor, Patience patience = {});

}  // namespace nock
