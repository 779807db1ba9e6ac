/// The arguments of the kernel that turns values into int32 codes. One launch runs many columns.
#pragma once

#include "kernels/row_source.hpp"
#include "kernels/task_tile.hpp"

namespace nock::detail {

/// What the values of a column are.
enum class ValueKind : std::uint8_t { null, signed_integer, unsigned_integer, bytes };

/// Where a value's code comes from. The names in backticks are members of `Lookup`.
enum class LookupKind : std::uint8_t {
  hash,        ///< The value's hash with `seed`, modulo `size`.
  vocabulary,  ///< `table` has `size` `VocabularySlot`s, and then the bytes of long values.
  position,    ///< The value is a position among the `size` codes in `table`, which has `validity`.
};

struct Lookup {
  const std::byte* table = nullptr;
  const std::byte* validity = nullptr;
  int64_t size = 0;
  std::uint32_t seed = 0;
  /// The code of a value that the vocabulary lacks, or whose position has a null. -1 is null.
  std::int32_t unknown = 0;
  LookupKind kind = LookupKind::hash;
};

struct EncodeTask {
  RowSource source = {};
  Lookup lookup;
  int64_t rows = 0;
  std::int32_t* codes = nullptr;
  /// This is null if no code can be null.
  std::byte* validity = nullptr;
  ValueKind kind = ValueKind::null;
  RowForm form = RowForm::fixed;
};

/// A block's result is its number of valid rows, or -1 if a row refers to something out of bounds.
struct EncodeArgs {
  static constexpr int64_t tile_rows = 2048;

  [[nodiscard]] Grid grid() const noexcept { return {blocks, tile_rows}; }

  const EncodeTask* tasks = nullptr;
  const TaskTile* tiles = nullptr;
  int64_t blocks = 0;
  int64_t* results = nullptr;
};

}  // namespace nock::detail
