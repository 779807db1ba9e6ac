/// `Column` is a single Arrow array on any device, which converts to and from tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "nock/data.hpp"
#include "nock/encode.hpp"
#include "nock/tensor.hpp"

namespace nock {

/// One Arrow array of any type. `Data` has the functions that import, copy and export it.
class NOCK_API Column : public Data<Column> {
 public:
  /// Makes a column of a DLPack tensor, and takes ownership of `tensor`, even on failure. The
  /// tensor is ready after the work now queued on `producer`, or on a GPU's legacy default stream
  /// if that names none. Axes after the first become fixed-size lists. Strided elements, booleans
  /// and bfloat16 are copied. A CUDA id of -1 means the GPU that has the memory.
  ///
  /// `mask` has booleans, true for valid: one for each row, or for each element. The other
  /// arguments are as for `to`.
  static Column from_dlpack(DLManagedTensorVersioned* tensor, const StreamRef& producer = {},
                            const std::optional<Column>& mask = {},
                            const Destination& destination = {}, const StreamRef& stream = {},
                            const Options& options = {});

  [[nodiscard]] std::int64_t length() const noexcept;
  /// Returns the field's name, which is valid while this object lives.
  [[nodiscard]] std::string_view name() const noexcept;
  /// Returns the Arrow C format string, which is valid while this object lives.
  [[nodiscard]] std::string_view format() const noexcept;
  /// Returns the number of nulls. The first call waits on the host if a slice on a GPU left the
  /// count unknown.
  [[nodiscard]] std::int64_t null_count() const;

  /// Returns the dictionary's values, or nothing unless the column is dictionary-encoded.
  [[nodiscard]] std::optional<Column> dictionary() const;

  /// Returns the codes of strings, binaries, integers, or dictionaries of them, as plain int32.
  /// Lists of those give lists of codes, and nulls stay null. The work runs on `stream`, and the
  /// host waits for it unless the column is plain integers with a known null count.
  [[nodiscard]] Column encode(const Encoder& encoder, const StreamRef& stream = {}) const;

  /// Returns numbers, booleans, or lists of one length of them as a tensor, in place if possible
  /// and otherwise converted on `stream`. An integer that does not fit is an error, as are a
  /// fraction cast to an integer and lists of several lengths. The host waits if such an error is
  /// possible.
  [[nodiscard]] Tensor to_tensor(const CastOptions& options = {},
                                 const StreamRef& stream = {}) const;
  /// Returns a tensor of booleans, true for each row that is not null.
  [[nodiscard]] Tensor mask(const StreamRef& stream = {}) const;
  /// Returns the codes of a dictionary-encoded column: each row's index into `dictionary`. The
  /// result of `encode` gives its codes too.
  [[nodiscard]] Tensor codes(const CastOptions& options = {}, const StreamRef& stream = {}) const;
  /// Returns the elements of lists, or the bytes of strings, with their offsets. Null rows are
  /// empty, and `options` apply to the values. The host waits to learn the number of values, unless
  /// nock laid the column out with offsets and it has no nulls.
  [[nodiscard]] Ragged ragged(const CastOptions& options = {}, const StreamRef& stream = {}) const;
  /// Returns lists padded to one length, and their mask, made on `stream`. Casts are checked as in
  /// `to_tensor`. The host waits to learn the longest row if no length is given, and otherwise only
  /// if an error is possible.
  [[nodiscard]] Padded padded(const PadOptions& options = {}, const StreamRef& stream = {}) const;

  /// `to_dlpack`, `to_legacy_dlpack` and `address` act as they do on the result of `to_tensor()`.
  /// All three refuse decimals, and `address` refuses a column that would need a copy, or
  /// whose lists have no fixed size.
  [[nodiscard]] DLManagedTensorVersioned* to_dlpack(const TensorOptions& options = {}) const;
  [[nodiscard]] DLManagedTensor* to_legacy_dlpack(const TensorOptions& options = {}) const;
  [[nodiscard]] const void* address() const;

 private:
  friend detail::Access;
  Column() = default;
};

extern template class Data<Column>;

}  // namespace nock
