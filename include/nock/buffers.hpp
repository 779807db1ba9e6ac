/// `Buffers` describes memory that the caller holds, so that nock can use it as an Arrow array.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nock {

/// An array that an engine already holds, for `wrap`. The fields mean what they do in Arrow's C
/// data interface, and a record batch has the format "+s" and one null buffer.
struct Buffers {
  std::string format;
  std::int64_t length = 0;
  std::vector<const void*> buffers = {};
  std::string name = {};
  std::vector<Buffers> children = {};
  /// The values of a dictionary-encoded array, as one element. Empty for any other array.
  std::vector<Buffers> dictionary = {};
  /// The number of nulls, or -1 if it is not known.
  std::int64_t null_count = -1;
  std::int64_t offset = 0;
  bool nullable = true;
};

}  // namespace nock
