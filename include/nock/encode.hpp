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
  /// Gives each value its position. Throws `InvalidArgument` unless there are values, and they are
  /// distinct strings, binaries or integers without nulls. They are copied.
  explicit Vocabulary(const Column& values);
  /// Gives each value the integer at its position in `ids`, from 0 to 2^31 - 2. Ids may repeat.
  Vocabulary(const Column& values, const Column& ids);

  /// Returns the code of every other value, which is the largest code plus one.
  [[nodiscard]] std::int32_t unknown() const noexcept;

 private:
  friend detail::Access;
  std::shared_ptr<const detail::VocabularyTable> table_;
};

/// Gives a value the MurmurHash3 (x86, 32 bits, unsigned) of its bytes, modulo `buckets`. An
/// integer is hashed as a little-endian int64. These codes will never change.
struct Hash {
  /// From 1 to 2^31.
  std::int64_t buckets = 0;
  std::uint32_t seed = 0;
};

using Encoder = std::variant<Hash, Vocabulary>;

}  // namespace nock
