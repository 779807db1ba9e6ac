/// Compares two arrays on the host by their values, whatever their layouts.
#pragma once

#include "array/array.hpp"
#include "nock/compare.hpp"

namespace nock::detail {

/// An array on the host, with its type.
struct TypedArray {
  const Field& field;
  const Array& array;
};

/// Throws `InvalidArgument` for a negative tolerance or count.
void check_options(const CompareOptions& options);

/// Adds the rows that differ to `out`, under the name of `expected`. Throws `InvalidArgument` if
/// the two have different lengths, or hold different kinds of value.
void compare_rows(TypedArray actual, TypedArray expected, const CompareOptions& options,
                  Comparison& out);

}  // namespace nock::detail
