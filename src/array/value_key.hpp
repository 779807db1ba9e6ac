#pragma once

#include <string>

#include "array/array.hpp"

namespace nock::detail {

/// Appends bytes that are equal for two rows of one type exactly when their values are, bit for
/// bit. The array is on the host.
void append_value_key(const Field& field, const Array& array, int64_t row, const Path& path,
                      std::string& key);

}  // namespace nock::detail
