#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "nock/data.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace nock {

struct TensorOptions {
  /// The consumer's stream, which is made to wait for the data. Where it names none, the host
  /// waits. Without a value nothing waits.
  std::optional<StreamRef> consumer = StreamRef{};
  /// A copy is writable, and the original read-only.
  Copy copy = Copy::when_needed;
  /// Where the tensor should be, if not on the column's device.
  std::optional<Device> device = {};
};

/// One Arrow array of any type.
class NOCK_API Column : public Data<Column> {
 public:
  [[nodiscard]] std::int64_t length() const noexcept;
  /// Valid while this object lives, as is `format`.
  [[nodiscard]] std::string_view name() const noexcept;
  /// The Arrow C format string.
  [[nodiscard]] std::string_view format() const noexcept;
  /// Waits on the host the first time, if a slice on a GPU left the count unknown.
  [[nodiscard]] std::int64_t null_count() const;

  /// A numeric column without nulls as a 1-D tensor. The caller owes the deleter call.
  [[nodiscard]] DLManagedTensorVersioned* to_dlpack(const TensorOptions& options = {}) const;
  /// The same for consumers of DLPack 0.x, which has no read-only flag.
  [[nodiscard]] DLManagedTensor* to_legacy_dlpack(const TensorOptions& options = {}) const;
  /// The values of such a column, for protocols that have no release. The host waits for them, and
  /// they last as long as this column does. A lease will never write to that memory.
  [[nodiscard]] const void* address() const;

 private:
  friend detail::Access;
  Column() = default;
};

extern template class Data<Column>;

}  // namespace nock
