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
  /// Makes a column of a DLPack tensor, and takes ownership of `tensor`, even on failure. Axes
  /// after the first become fixed-size lists. The column shares the memory, unless the tensor is
  /// strided, or has booleans or bfloat16. A CUDA device id of -1 means the GPU that has the
  /// memory.
  ///
  /// nock reads the tensor after the work that is now queued on `producer`. On a GPU, the default
  /// for `producer` is the legacy default stream. `mask` has a boolean for each row or for each
  /// element, which is false for a null. The other arguments work as in `to`.
  ///
  /// Throws `InvalidArray` for a malformed tensor, `Unsupported` for an element type that Arrow
  /// lacks, and `InvalidArgument` for a mask of the wrong type or shape.
  static Column from_dlpack(DLManagedTensorVersioned* tensor, const StreamRef& producer = {},
                            const std::optional<Column>& mask = {},
                            const Destination& destination = {}, const StreamRef& stream = {},
                            const Options& options = {});

  /// Returns the number of rows.
  [[nodiscard]] std::int64_t length() const noexcept;
  /// Returns the field's name, which is valid while this object lives.
  [[nodiscard]] std::string_view name() const noexcept;
  /// Returns the Arrow C format string, which is valid while this object lives.
  [[nodiscard]] std::string_view format() const noexcept;
  /// Returns the number of nulls. A slice on a GPU may not know its count yet, and then the first
  /// call waits on the host.
  [[nodiscard]] std::int64_t null_count() const;

  /// Returns the dictionary's values, which share its memory. Returns nothing if the column is not
  /// dictionary-encoded.
  [[nodiscard]] std::optional<Column> dictionary() const;

  /// Returns a new int32 column of the codes that `encoder` gives. The values may be strings,
  /// binaries, integers, or dictionaries of those. Lists give lists of codes, and nulls stay null.
  /// Throws `InvalidArgument` for a type that the encoder cannot take.
  ///
  /// The work runs on `stream`. The host waits for it, unless the column is plain integers with a
  /// known null count.
  [[nodiscard]] Column encode(const Encoder& encoder, const StreamRef& stream = {}) const;

  /// Returns the column as a tensor. The column may have numbers, booleans, or lists of them that
  /// all have one length. The tensor shares the memory if it can, and is otherwise made on
  /// `stream`.
  ///
  /// Throws `Unsupported` for any other column, and for a null without a fill. Throws
  /// `InvalidArgument` for a value or a fill that the tensor's type cannot hold, such as 300 as an
  /// int8, or 0.5 as an integer. The host waits for the work if only the device can find such an
  /// error.
  [[nodiscard]] Tensor to_tensor(const CastOptions& options = {},
                                 const StreamRef& stream = {}) const;
  /// Returns a new tensor of booleans, which is true for each row that is not null. Throws
  /// `Unsupported` for a type that has no validity of its own, such as a union.
  [[nodiscard]] Tensor mask(const StreamRef& stream = {}) const;
  /// Returns the codes of a dictionary-encoded column, which are the rows' indices into
  /// `dictionary`. It also takes the result of `encode`. Throws `Unsupported` for any other column.
  /// Casts and their errors are those of `to_tensor`.
  [[nodiscard]] Tensor codes(const CastOptions& options = {}, const StreamRef& stream = {}) const;
  /// Returns the elements of lists, or the bytes of strings, with their offsets. Null rows are
  /// empty. `options` apply to the values, as in `to_tensor`. Throws `Unsupported` for any other
  /// column.
  ///
  /// The host waits to learn the number of values. It need not if the column has no nulls, and nock
  /// itself wrote the column's offsets.
  [[nodiscard]] Ragged ragged(const CastOptions& options = {}, const StreamRef& stream = {}) const;
  /// Returns lists padded to one length, and their mask, as new tensors made on `stream`. Casts and
  /// their errors are those of `to_tensor`. Throws `Unsupported` unless the column has lists, and
  /// `InvalidArgument` for a row that is too long and may not be truncated.
  ///
  /// If no length is given, the host waits to learn the longest row. Otherwise it waits only if an
  /// error is possible.
  [[nodiscard]] Padded padded(const PadOptions& options = {}, const StreamRef& stream = {}) const;

  /// These two export the result of `to_tensor()`, as `Tensor`'s functions of the same names do.
  /// The caller must call the result's deleter. Decimals would be rounded, so they throw
  /// `Unsupported`.
  [[nodiscard]] DLManagedTensorVersioned* to_dlpack(const TensorOptions& options = {}) const;
  [[nodiscard]] DLManagedTensor* to_legacy_dlpack(const TensorOptions& options = {}) const;
  /// Returns the address of the values, as `Tensor::address` does. Throws `Unsupported` if the
  /// column would need a copy to become a tensor, or has lists without a fixed size.
  [[nodiscard]] const void* address() const;

 private:
  friend detail::Access;
  Column() = default;
};

extern template class Data<Column>;

}  // namespace nock
