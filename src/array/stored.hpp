#pragma once

#include "array/array.hpp"
#include "device/place.hpp"

namespace nock::detail {

/// What a batch or a column is. Immutable once shared.
struct Stored {
  FieldPtr field;
  Array array;
  Place place;
  /// The contents may be read after this.
  FencePtr ready;

  /// Throws if the device is lost.
  void probe() const {
    if (place.backend) place.backend->probe();
  }
  /// Blocks the host until the contents may be read.
  void synchronize(Patience patience = {}) const {
    probe();
    detail::synchronize(ready, "the data to be ready", patience);
  }
};

using StoredPtr = std::shared_ptr<const Stored>;

}  // namespace nock::detail
