#pragma once

#include "array/array.hpp"
#include "device/resolved_device.hpp"
#include "nock/receipt.hpp"

namespace nock::detail {

/// What a batch or a column is. Immutable once shared.
struct DeviceArray {
  FieldPtr field;
  Array array;
  ResolvedDevice location;
  /// The contents may be read after this.
  EventPtr ready;
  /// A stand-in without buffers, for a batch whose data a lease has.
  bool leased = false;

  void require_data() const {
    if (leased) throw Leased{"the batch cannot be used until its lease is closed"};
  }
  /// Throws if the data is leased, or its device or its owner is lost.
  void probe() const {
    require_data();
    if (location.backend) location.backend->probe();
    if (Allocation::perishable > 0) probe_owners(array);
  }
  /// Blocks the host until the contents may be read.
  void synchronize(Patience patience = {}) const {
    probe();
    detail::synchronize(ready, "the data to be ready", patience);
  }
};

using DeviceArrayPtr = std::shared_ptr<const DeviceArray>;

/// Data, and the receipt of the call that made it.
struct ArrayResult {
  DeviceArrayPtr data;
  Receipt receipt = {};
};

}  // namespace nock::detail
