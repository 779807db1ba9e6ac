/// `Data` has the functions that `Batch` and `Column` share: import, copy, slice, take and export.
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

class Column;

namespace detail {
struct DeviceArray;
}

/// Immutable Arrow data on one device, and the event after which it may be read. Copies of the
/// object are cheap, share the memory, and may be used from any thread.
template <class Self>
class NOCK_API Data {
 public:
  /// Imports an Arrow array, and takes ownership of both structs, even on failure. The other
  /// arguments are as for `to`.
  static Self import(ArrowSchema* schema, ArrowDeviceArray* array,
                     const Destination& destination = {}, const StreamRef& stream = {},
                     const Options& options = {});
  static Self import(ArrowSchema* schema, ArrowArray* array, const Destination& destination = {},
                     const StreamRef& stream = {}, const Options& options = {});

  /// Imports memory that the caller holds on `device`. If `stream` names a stream, the memory is
  /// ready after the work now queued on it. `release` runs once, even on failure, when no work uses
  /// the memory any more.
  static Self wrap(const Buffers& buffers, Device device, const StreamRef& stream,
                   std::function<void()> release, const Options& options = {});

  /// Joins chunks of one type while copying them. Differing dictionaries are unified, and offsets
  /// or codes that would overflow are widened.
  static Self join(std::span<const Self> chunks, const Destination& destination = {},
                   const StreamRef& stream = {}, const Options& options = {});

  /// Returns the data on `destination`. If that takes a copy, the call returns once the copy is
  /// queued on `stream`. A pageable source has been read by then; any other is kept alive until the
  /// copy ends. A copy to the CPU has finished on return.
  [[nodiscard]] Self to(const Destination& destination, const StreamRef& stream = {},
                        const Options& options = {}) const;

  /// Returns the data in a form that a consumer accepts, by the cheapest route.
  [[nodiscard]] Self offer(const Accepts& accepts, const StreamRef& stream = {},
                           const Options& options = {}) const;
  /// Returns the route and reason that `offer` would give now. It moves nothing, and waits only
  /// where `Layouts::cudf()` has to look at offsets or nulls.
  [[nodiscard]] Receipt dry_run(const Accepts& accepts, const Options& options = {}) const;

  /// Returns a range of rows that shares the memory. A range past the end is cut short.
  [[nodiscard]] Self slice(std::int64_t offset, std::int64_t length) const;
  /// Returns a copy of the rows at `indices`, in that order, made where the data lies, on `stream`.
  /// The indices are integers without nulls, on any device. One that is out of range is
  /// `InvalidArgument`, so the host waits for the work. A dictionary is shared, not copied.
  [[nodiscard]] Self take(const Column& indices, const StreamRef& stream = {}) const;

  [[nodiscard]] Device device() const noexcept;
  /// Returns what the call that made this object did.
  [[nodiscard]] const Receipt& receipt() const noexcept { return receipt_; }
  /// Returns the bytes that the rows in view use. For variable-length data on a GPU that is sliced
  /// or imported, this reads offsets, and so waits on the host.
  [[nodiscard]] std::int64_t nbytes() const;

  /// Returns the event after which the data may be read.
  [[nodiscard]] Event ready() const noexcept;
  /// Makes `stream` wait until the data is ready. The host does not block.
  void wait(const StreamRef& stream) const;
  /// Blocks the host until the data is ready. After `Timeout` this object is still valid.
  void synchronize(Patience patience = {}) const;

  /// Exports the data. The caller owns the results, which may outlive this object. `schema` may be
  /// null. On failure neither struct is written. The host waits only to count nulls that a slice
  /// left unknown.
  Receipt export_to(ArrowSchema* schema, ArrowDeviceArray* array,
                    const ExportOptions& options = {}) const;
  /// Exports a plain `ArrowArray`. The data must be on the CPU.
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
