/// An array together with its type, its device and the event that says when it is ready.
#pragma once

#include "array/array.hpp"
#include "device/resolved_device.hpp"
#include "nock/receipt.hpp"

namespace nock::detail {

/// The data behind a public batch or column. It is immutable once shared.
struct DeviceArray {
  FieldPtr field;
  Array array;
  ResolvedDevice location;
  /// The contents may be read once this event is done.
  EventPtr ready;
  /// True for a stand-in without buffers, which a batch holds while a lease has its data.
  bool leased = false;
  /// If this is named, consumers use no other stream, as `Release::stream` promises.
  StreamRef confined_to = {};

  void require_data() const {
    if (leased) throw Leased{"the batch cannot be used until its lease is closed"};
  }
  /// Throws if the data is leased, or its device or its owner is lost.
  void probe() const {
    require_data();
    if (location.backend) location.backend->probe();
    if (Allocation::probed_count > 0) probe_owners(array);
  }
  /// Blocks the host until the contents may be read.
  void synchronize(Patience patience = {}) const {
    probe();
    detail::synchronize(ready, "the data to be ready", patience);
  }
};

/// Returns a column on the CPU over numbers of that format, which it does not keep alive.
template <class Number>
DeviceArray host_column(std::string_view format, const std::vector<Number>& numbers) {
  const auto bytes = std::as_bytes(std::span{numbers});
  return {plain_field(format),
          {.length = std::ssize(numbers), .buffers = {Buffer{}, {bytes.data(), std::ssize(bytes)}}},
          ResolvedDevice::cpu(),
          nullptr};
}

using DeviceArrayPtr = std::shared_ptr<const DeviceArray>;

/// A call's resulting array, and the receipt for that call.
struct ArrayResult {
  DeviceArrayPtr data;
  Receipt receipt = {};
};

}  // namespace nock::detail
