/// `Vocabulary` and `Hash` turn strings, binaries and integers into int32 codes, which are the same
/// on every device.
///
///     const nock::Column codes = batch.column("city").encode(nock::Vocabulary{cities});
#pragma once

#include <cstdint>
#include <memory>
#include <variant>

#include "nock/visibility.h"

namespace nock {

class Column;

namespace detail {
struct Access;
class VocabularyTable;
}  // namespace detail

/// A fixed set of values, each with a code. Its table is copied once to each device that uses it,
/// and stays there while the vocabulary lives. Copies of the object share that table, and any
/// thread may use them.
class NOCK_API Vocabulary {
 public:
  /// Copies `values`, and gives each its position as its code. They must be distinct strings,
  /// binaries or integers. Throws `InvalidArgument` if they are not, if one is null, or if there
  /// are none.
  explicit Vocabulary(const Column& values);
  /// Does the same, but takes each value's code from the same row of `ids`. Ids may repeat. Throws
  /// `InvalidArgument` unless each value has an id from 0 to 2^31 - 2.
  Vocabulary(const Column& values, const Column& ids);

  /// Returns the code of any value that is not in the vocabulary: the largest code plus one.
  [[nodiscard]] std::int32_t unknown() const noexcept;

 private:
  friend detail::Access;
  std::shared_ptr<const detail::VocabularyTable> table_;
};

/// Gives a value the MurmurHash3 (x86, 32 bits, unsigned) of its bytes, modulo `buckets`. An
/// integer is hashed as a little-endian int64. These codes will never change.
struct Hash {
  /// The number of codes, from 1 to 2^31. Encoding with any other throws `InvalidArgument`.
  std::int64_t buckets = 0;
  std::uint32_t seed = 0;
};

/// Either way of encoding, for `Column::encode` and `LoadOptions::encoders`.
using Encoder = std::variant<Hash, Vocabulary>;

}  // namespace nock
