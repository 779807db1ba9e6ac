/// `Tensor` presents columns as dense arrays, for DLPack and the CUDA Array Interface.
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

/// The type of a tensor's elements.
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

/// Returns the name that NumPy and PyTorch use, such as "bool" for `boolean`, as a static string.
NOCK_API const char* name(DType dtype) noexcept;
/// Returns the type of that name. Throws `InvalidArgument`, listing the names, if there is none.
NOCK_API DType dtype_named(std::string_view name);

/// The value that replaces a null. The tensor's type must be able to hold it.
using Fill = std::variant<std::int64_t, std::uint64_t, double>;

/// The options of `Column::to_tensor`, `Column::codes` and `Column::ragged`.
struct CastOptions {
  /// The tensor's type. By default it is the column's own, the underlying integer for a temporal
  /// column, and float64 for a decimal.
  std::optional<DType> dtype = {};
  /// The value for nulls. Without a fill, a null is an error.
  std::optional<Fill> fill = {};
  Copy copy = Copy::when_needed;
  /// Makes NaN count as null, so that it is filled too. By default it is a value like any other.
  bool nan_is_null = false;
};

/// The options of `Batch::to_matrix`.
struct MatrixOptions {
  /// The columns to use. A path such as "user.age" names a struct's field. The default is every
  /// column except a pandas index, unless `Batch::select` asked for that index by name.
  std::optional<std::vector<std::string>> columns = {};
  DType dtype = DType::float32;
  /// The value for nulls in the columns that `fills` does not name.
  std::optional<Fill> fill = {};
  /// The value for nulls in each named column.
  std::map<std::string, Fill, std::less<>> fills = {};
  /// Lets dates and times into a matrix of floats. They are refused by default, because float32
  /// rounds a timestamp by minutes.
  bool temporal_floats = false;
  /// Works as in `CastOptions`.
  bool nan_is_null = false;
};

enum class Side : std::uint8_t { left, right };

/// The options of `Column::padded`.
struct PadOptions {
  /// The length of each padded row, by default that of the longest.
  std::optional<std::int64_t> length = {};
  /// The value for padding and for nulls.
  Fill fill = std::int64_t{0};
  /// `dtype` and `nan_is_null` work as in `CastOptions`.
  std::optional<DType> dtype = {};
  /// Where the padding goes.
  Side side = Side::right;
  /// Keeps the first `length` values of a longer row, which is otherwise an error.
  bool truncate = false;
  bool nan_is_null = false;
};

/// The options of an export through DLPack.
struct TensorOptions {
  /// The consumer's stream, which is made to wait for the data. With the default `StreamRef` the
  /// host waits instead, and with `std::nullopt` nothing waits.
  std::optional<StreamRef> consumer = StreamRef{};
  /// A copy may be written. A tensor that shares a batch's memory is read-only.
  Copy copy = Copy::when_needed;
  /// The device to copy the tensor to. By default it stays where it is.
  std::optional<Device> device = {};
  /// The alignment of the first element: a power of two, up to 64.
  int alignment = 1;
};

namespace detail {
struct DeviceTensor;
}

/// An array of numbers without nulls, on one device, and the event after which it may be read.
/// Copies are cheap, share the memory, and may be used from any thread.
class NOCK_API Tensor {
 public:
  /// Returns the shape, which is valid while this object lives.
  [[nodiscard]] std::span<const std::int64_t> shape() const noexcept;
  /// Returns the strides in elements, which are valid while this object lives. They are row-major,
  /// except for Arrow's fixed-shape tensor type with a permutation.
  [[nodiscard]] std::span<const std::int64_t> strides() const noexcept;
  /// Returns the type of the elements.
  [[nodiscard]] DType dtype() const noexcept;
  /// Returns the device that has the elements.
  [[nodiscard]] Device device() const noexcept;
  /// Returns the event after which the elements may be read.
  [[nodiscard]] Event ready() const noexcept;
  /// Returns the receipt of the call that made the tensor. If it says `zero_copy`, the tensor
  /// shares a batch's memory and is read-only. Otherwise it may be written.
  [[nodiscard]] const Receipt& receipt() const noexcept { return receipt_; }

  /// Exports the tensor through DLPack. The caller must call the result's deleter, and the result
  /// may outlive this object. Throws `InvalidArgument` for an alignment that is not allowed.
  [[nodiscard]] DLManagedTensorVersioned* to_dlpack(const TensorOptions& options = {}) const;
  /// Does the same for consumers of DLPack 0.x, which has no read-only flag.
  [[nodiscard]] DLManagedTensor* to_legacy_dlpack(const TensorOptions& options = {}) const;
  /// Returns the address of the elements, for protocols that have no release callback. The host
  /// waits until they are ready. The address is valid while this tensor or its column lives, and no
  /// lease will ever write to that memory.
  [[nodiscard]] const void* address() const;

 private:
  friend detail::Access;
  Tensor() = default;

  std::shared_ptr<const detail::DeviceTensor> impl_;
  Receipt receipt_;
};

/// Rows of different lengths. Row `i` is `values[offsets[i]]` up to `values[offsets[i + 1]]`. The
/// offsets are int64, and start at 0.
struct Ragged {
  Tensor values;
  Tensor offsets;
};

/// Rows that are padded to one length. Both tensors have the shape (rows, length), and inner lists
/// add axes to the values. The mask is true for each element that is neither padding nor null.
struct Padded {
  Tensor values;
  Tensor mask;
};

}  // namespace nock
