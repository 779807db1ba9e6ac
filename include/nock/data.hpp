#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "nock/arrow_abi.h"
#include "nock/buffers.hpp"
#include "nock/device.hpp"
#include "nock/options.hpp"
#include "nock/receipt.hpp"
#include "nock/stream.hpp"

namespace nock {

namespace detail {
struct DeviceArray;
}

/// What `Batch` and `Column` share: immutable Arrow data on one device, and the event after which
/// it may be read. Copies are cheap, share the memory, and may be used from any thread.
template <class Self>
class NOCK_API Data {
 public:
  /// Takes ownership of both structs, even on failure. The other arguments are as for `to`.
  static Self import(ArrowSchema* schema, ArrowDeviceArray* array,
                     const Destination& destination = {}, const StreamRef& stream = {},
                     const Options& options = {});
  static Self import(ArrowSchema* schema, ArrowArray* array, const Destination& destination = {},
                     const StreamRef& stream = {}, const Options& options = {});

  /// Imports memory that the caller holds on `device`, ready after the work now queued on `stream`
  /// if that is named. `release` runs once, even on failure, when no work uses the memory any more.
  static Self wrap(const Buffers& buffers, Device device, const StreamRef& stream,
                   std::function<void()> release, const Options& options = {});

  /// Joins chunks of one type while copying them. Differing dictionaries are unified, and offsets
  /// or codes that would overflow are widened.
  static Self join(std::span<const Self> chunks, const Destination& destination = {},
                   const StreamRef& stream = {}, const Options& options = {});

  /// Returns once the copy is queued. A pageable source has been read by then; any other is kept
  /// alive until the copy ends. A copy to the CPU has finished.
  [[nodiscard]] Self to(const Destination& destination, const StreamRef& stream = {},
                        const Options& options = {}) const;

  /// The data in a form that a consumer accepts, by the cheapest route.
  [[nodiscard]] Self offer(const Accepts& accepts, const StreamRef& stream = {},
                           const Options& options = {}) const;
  /// The route and reason that `offer` would give now. It moves nothing, and never waits.
  [[nodiscard]] Receipt dry_run(const Accepts& accepts, const Options& options = {}) const;

  /// Shares the memory. A range past the end is cut short.
  [[nodiscard]] Self slice(std::int64_t offset, std::int64_t length) const;

  [[nodiscard]] Device device() const noexcept;
  /// What the call that made this object did.
  [[nodiscard]] const Receipt& receipt() const noexcept { return receipt_; }
  /// The bytes that the rows in view use. For variable-length data on a GPU that is sliced or
  /// imported, this reads offsets, and so waits on the host.
  [[nodiscard]] std::int64_t nbytes() const;

  [[nodiscard]] Event ready() const noexcept;
  /// Holds `stream` back until the data is ready. The host does not block.
  void wait(const StreamRef& stream) const;
  /// Blocks the host until the data is ready. After `Timeout` this object is still valid.
  void synchronize(Patience patience = {}) const;

  /// The caller owns the results, which may outlive this object. `schema` may be null. On failure
  /// neither struct is written. The host waits only to count nulls that a slice left unknown.
  Receipt export_to(ArrowSchema* schema, ArrowDeviceArray* array,
                    const ExportOptions& options = {}) const;
  /// For data on the CPU alone.
  Receipt export_to(ArrowSchema* schema, ArrowArray* array) const;
  void export_schema(ArrowSchema* schema) const;

 protected:
  [[nodiscard]] const detail::DeviceArray& impl() const noexcept { return *impl_; }

 private:
  friend Self;
  friend detail::Access;
  Data() = default;

  std::shared_ptr<const detail::DeviceArray> impl_;
  Receipt receipt_;
};

}  // namespace nock
