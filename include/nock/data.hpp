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

/// Immutable Arrow data on one device, and the event after which it may be read.
///
/// Copies of the object are cheap, share the memory, and may be used from any thread. The memory
/// lives as long as any copy, slice, column, tensor or export uses it. "nock/error.hpp" lists the
/// errors that any call can throw.
template <class Self>
class NOCK_API Data {
 public:
  /// Imports an Arrow array, and then applies the other arguments as `to` does. It takes ownership
  /// of both structs, even on failure. Throws `InvalidArray`, naming the column and the rule, if
  /// they break Arrow's specification.
  static Self import(ArrowSchema* schema, ArrowDeviceArray* array,
                     const Destination& destination = {}, const StreamRef& stream = {},
                     const Options& options = {});
  /// Does the same for an array on the CPU.
  static Self import(ArrowSchema* schema, ArrowArray* array, const Destination& destination = {},
                     const StreamRef& stream = {}, const Options& options = {});

  /// Imports memory that the caller holds on `device`. If `stream` is given, nock reads the memory
  /// only after the work that is now queued there. Throws `InvalidArray` as `import` does.
  ///
  /// Keep the memory alive and unchanged until nock calls `release`, which may be empty. nock calls
  /// it once, even on failure, when no work uses the memory any more.
  static Self wrap(const Buffers& buffers, Device device, const StreamRef& stream,
                   std::function<void()> release, const Options& options = {});

  /// Puts the rows of `chunks` end to end, and applies the other arguments of `to` in the same
  /// copy. Dictionaries that differ are merged, and offsets or codes that would overflow get a
  /// wider type. Throws `InvalidArgument` if there are no chunks, or if their types differ.
  static Self join(std::span<const Self> chunks, const Destination& destination = {},
                   const StreamRef& stream = {}, const Options& options = {});

  /// Returns the data on `destination`, and shares the memory if no copy is needed. Throws
  /// `Unsupported` if the data cannot be converted to `options.schema`.
  ///
  /// A copy is queued on `stream`, and the call returns without waiting for it. By then nock has
  /// read a pageable source, and it keeps any other source alive until the copy ends. A copy to the
  /// CPU has finished on return.
  [[nodiscard]] Self to(const Destination& destination, const StreamRef& stream = {},
                        const Options& options = {}) const;

  /// Returns the data in a form that a consumer accepts, by the cheapest route. It copies and
  /// throws as `to` does.
  [[nodiscard]] Self offer(const Accepts& accepts, const StreamRef& stream = {},
                           const Options& options = {}) const;
  /// Returns the route and the reason that `offer` would give now, without moving anything. The
  /// host waits only if `Layouts::cudf()` has to look at offsets or nulls.
  [[nodiscard]] Receipt dry_run(const Accepts& accepts, const Options& options = {}) const;

  /// Returns a range of rows that shares the memory. A range past the end is cut short. Throws
  /// `InvalidArgument` if `offset` or `length` is negative.
  [[nodiscard]] Self slice(std::int64_t offset, std::int64_t length) const;
  /// Returns a copy of the rows at `indices`, in that order. The copy is made on the data's device,
  /// on `stream`, and the host waits for it. A dictionary is shared, not copied. The indices may be
  /// on any device. Throws `InvalidArgument` if one is null, out of range or not an integer.
  [[nodiscard]] Self take(const Column& indices, const StreamRef& stream = {}) const;

  /// Returns the device that has the data.
  [[nodiscard]] Device device() const noexcept;
  /// Returns the receipt of the call that made this object. It is valid while this object lives.
  [[nodiscard]] const Receipt& receipt() const noexcept { return receipt_; }
  /// Returns the bytes that these rows use. The host waits to read offsets from a GPU, if the data
  /// has variable lengths and was sliced or imported there.
  [[nodiscard]] std::int64_t nbytes() const;

  /// Returns the event after which the data may be read.
  [[nodiscard]] Event ready() const noexcept;
  /// Makes `stream` wait until the data is ready. The host does not block.
  void wait(const StreamRef& stream) const;
  /// Blocks the host until the data is ready. Throws `Timeout` if that takes longer than
  /// `patience`, and this object is still valid then.
  void synchronize(Patience patience = {}) const;

  /// Exports the data without a copy. The caller must release both structs, which may outlive this
  /// object. `schema` may be null. On failure neither struct is written. The host waits only if
  /// `options` ask for that, or to count nulls that a slice left unknown.
  Receipt export_to(ArrowSchema* schema, ArrowDeviceArray* array,
                    const ExportOptions& options = {}) const;
  /// Does the same with a plain `ArrowArray`. Throws `CopyRequired` unless the data is on the CPU.
  Receipt export_to(ArrowSchema* schema, ArrowArray* array) const;
  /// Exports only the schema, which the caller must release.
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
