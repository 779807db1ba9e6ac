/// Columns as dense tensors, for DLPack and the CUDA Array Interface.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "nock/device.hpp"
#include "nock/options.hpp"
#include "nock/receipt.hpp"
#include "nock/stream.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace nock {

enum class DType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
};

/// As NumPy and PyTorch name it, so "bool" for `boolean`.
NOCK_API const char* name(DType dtype) noexcept;
/// Throws `InvalidArgument`, listing the names, unless there is such a type.
NOCK_API DType dtype_named(std::string_view name);

/// What stands in for a null. The tensor's type must be able to hold it.
using Fill = std::variant<std::int64_t, std::uint64_t, double>;

struct CastOptions {
  /// No value: the column's own, the stored integer for a temporal one, float64 for a decimal.
  std::optional<DType> dtype = {};
  /// Without one, a null is an error.
  std::optional<Fill> fill = {};
  Copy copy = Copy::when_needed;
};

struct MatrixOptions {
  /// No value: all of them.
  std::optional<std::vector<std::string>> columns = {};
  DType dtype = DType::float32;
  /// For the columns that `fills` does not name.
  std::optional<Fill> fill = {};
  std::map<std::string, Fill, std::less<>> fills = {};
  /// Lets a temporal column into a matrix of floats. A float32 timestamp is minutes off.
  bool temporal_floats = false;
};

struct TensorOptions {
  /// The consumer's stream, which is made to wait for the data. Where it names none, the host
  /// waits. Without a value nothing waits.
  std::optional<StreamRef> consumer = StreamRef{};
  /// A copy is writable, and a batch's own memory read-only.
  Copy copy = Copy::when_needed;
  /// Where the tensor should be, if not on its own device.
  std::optional<Device> device = {};
  /// Of the first element: a power of two, up to 64.
  int alignment = 1;
};

namespace detail {
struct DeviceTensor;
}

/// An array of numbers without nulls, on one device, and the event after which it may be read.
/// Copies are cheap, share the memory, and may be used from any thread.
class NOCK_API Tensor {
 public:
  /// Valid while this object lives, as are the strides.
  [[nodiscard]] std::span<const std::int64_t> shape() const noexcept;
  /// In elements. They are row-major, except for a fixed-shape tensor with a permutation.
  [[nodiscard]] std::span<const std::int64_t> strides() const noexcept;
  [[nodiscard]] DType dtype() const noexcept;
  [[nodiscard]] Device device() const noexcept;
  [[nodiscard]] Event ready() const noexcept;
  /// With `zero_copy` this is a batch's memory, and read-only. Otherwise it may be written.
  [[nodiscard]] const Receipt& receipt() const noexcept { return receipt_; }

  /// The caller owes the deleter call.
  [[nodiscard]] DLManagedTensorVersioned* to_dlpack(const TensorOptions& options = {}) const;
  /// The same for consumers of DLPack 0.x, which has no read-only flag.
  [[nodiscard]] DLManagedTensor* to_legacy_dlpack(const TensorOptions& options = {}) const;
  /// For protocols that have no release. The host waits for the elements, and they last as long as
  /// this tensor or its column does. A lease will never write to that memory.
  [[nodiscard]] const void* address() const;

 private:
  friend detail::Access;
  Tensor() = default;

  std::shared_ptr<const detail::DeviceTensor> impl_;
  Receipt receipt_;
};

/// Row `i` is `values[offsets[i]]` up to `values[offsets[i + 1]]`. Offsets are int64, from 0.
struct Ragged {
  Tensor values;
  Tensor offsets;
};

}  // namespace nock
