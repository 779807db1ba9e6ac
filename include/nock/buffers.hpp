/// `Buffers` describes memory that the caller holds, so that nock can use it as an Arrow array.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nock {

/// Describes an array that an engine already holds, for `wrap`. It owns none of the memory. The
/// fields mean what they do in Arrow's C data interface. A record batch has the format "+s", one
/// null buffer, and its columns as `children`.
struct Buffers {
  std::string format;
  std::int64_t length = 0;
  std::vector<const void*> buffers = {};
  std::string name = {};
  std::vector<Buffers> children = {};
  /// For a dictionary-encoded array, one element that describes the dictionary. Otherwise empty.
  std::vector<Buffers> dictionary = {};
  /// The number of nulls, or -1 if it is not known.
  std::int64_t null_count = -1;
  std::int64_t offset = 0;
  bool nullable = true;
};

}  // namespace nock
