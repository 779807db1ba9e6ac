/// Generates the tables that the benchmarks move, in pageable memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "nock/arrow_abi.h"

namespace nock::bench {

using std::int64_t;

enum class Type {
  int32,
  int64,
  nullable_int64,
  string,
  string_view,
  list,
  wide_string,
  wide_string_view,
  int8_codes,
  int32_codes
};

struct Shape {
  std::string name;
  Type type;
  int64_t columns;
  int64_t rows;
};

inline const Shape small{"16 x 1,024 int64", Type::int64, 16, 1024};
inline const Shape medium{"40 x 65,536 int32", Type::int32, 40, 65'536};
inline const Shape wide{"1,000 x 4,096 int32", Type::int32, 1000, 4096};
inline const Shape large{"16 x 8 Mi int64", Type::int64, 16, 8 << 20};
inline constexpr int64_t slice_rows = 1024;
inline const std::string slice_name = "upload 1,024 rows of 16 x 8 Mi int64";

/// Returns a shape of 32 MiB in 16 columns for each layout.
std::vector<Shape> layouts();
/// Returns shapes of few and many columns, each with few and many rows.
std::vector<Shape> exchanged();
/// Returns a shape of one 1 GiB column for each type whose contents are costly to validate.
std::vector<Shape> validated();

class Table {
 public:
  using Buffer = std::vector<std::byte>;

  Table(const Shape& shape, std::uint64_t seed);

  /// The table must outlive the structs.
  void export_to(ArrowSchema* schema, ArrowArray* array) const;
  [[nodiscard]] std::vector<std::span<const std::byte>> buffers() const;

  struct Node {
    const char* format;
    int64_t length;
    int64_t null_count = 0;
    std::vector<Buffer> buffers = {{}};
    std::vector<Node> children = {};
    std::vector<Node> dictionary = {};
  };

 private:
  Node root_;
};

/// Returns enough tables of that shape, 1.5 GiB or more, that none is in cache when its turn comes
/// again. They last until another shape is asked for.
const std::vector<Table>& rotation(const Shape& shape);

/// Returns the first row of this turn's slice of `large`. Consecutive slices lie far apart.
inline int64_t slice_offset(std::size_t turn) {
  return static_cast<int64_t>(turn * 2731 % (large.rows / slice_rows)) * slice_rows;
}

}  // namespace nock::bench
