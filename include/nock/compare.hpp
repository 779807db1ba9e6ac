/// `compare` checks a device's result against a reference, and lists where they differ.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "nock/batch.hpp"
#include "nock/copy.hpp"

// NOLINTBEGIN(*-reserved-identifier, cert-dcl*, readability-identifier-naming): CUDA's names
struct __half;
struct __nv_bfloat16;
// NOLINTEND(*-reserved-identifier, cert-dcl*, readability-identifier-naming)

namespace nock {

/// How close two values must be, and how much a `Comparison` reports.
struct CompareOptions {
  /// Integers and floats match if they differ by at most `absolute + relative * |expected|`, or are
  /// both NaN.
  double relative = 0;
  double absolute = 0;
  /// How many mismatches to list.
  std::int64_t listed = 10;
};

/// One row that differs, with both of its values as text.
struct Mismatch {
  /// The column's name, which is empty when buffers are compared.
  std::string column;
  std::int64_t row = 0;
  std::string actual;
  std::string expected;
};

/// The result of `compare`.
struct [[nodiscard]] NOCK_API Comparison {
  /// How many rows differ, in all columns together.
  std::int64_t differing = 0;
  /// The first mismatches, ordered by column and then by row.
  std::vector<Mismatch> mismatches;

  /// Returns true if no row differs.
  [[nodiscard]] bool equal() const noexcept { return differing == 0; }
  /// Returns a line for the count, and one for each mismatch.
  [[nodiscard]] std::string report() const;
};

/// Compares the values of two batches or columns, whatever their layouts. Either side may be on any
/// device, and the host waits for both. Throws `InvalidArgument` if the lengths, the names or the
/// types differ, or if an option is negative.
NOCK_API Comparison compare(const Batch& actual, const Batch& expected,
                            const CompareOptions& options = {});
NOCK_API Comparison compare(const Column& actual, const Column& expected,
                            const CompareOptions& options = {});

namespace detail {

/// Returns Arrow's format for `T`. A type that is not a number is compared byte for byte.
template <class T>
std::string format_of() {
  constexpr auto index = static_cast<std::size_t>(std::countr_zero(sizeof(T)));
  if constexpr (std::is_same_v<T, __half>) {
    return "e";
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return "bfloat16";
  } else if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) {
    return {(std::is_floating_point_v<T> ? " efg" : std::is_signed_v<T> ? "csil" : "CSIL")[index]};
  } else {
    return "w:" + std::to_string(sizeof(T));
  }
}

NOCK_API Comparison compare_elements(RawSpan actual, RawSpan expected, std::size_t width,
                                     const std::string& format, const CompareOptions& options,
                                     const StreamRef& stream, SourceLine where);

}  // namespace detail

/// Compares two spans, buffers or host containers of one element type. Device memory is read as
/// `copy` would read it on `stream`. Throws `InvalidArgument` if the sizes differ, or if there is a
/// tolerance for elements that are not numbers.
template <class Actual, class Expected>
Comparison compare(const Actual& actual, const Expected& expected,
                   const CompareOptions& options = {}, const StreamRef& stream = {},
                   SourceLine where = SourceLine::here()) {
  const auto left = detail::span_of(actual);
  const auto right = detail::span_of(expected);
  using Element = std::remove_cvref_t<decltype(*left.data())>;
  static_assert(std::is_same_v<Element, typename decltype(right)::value_type>,
                "both sides of a comparison must have one element type");
  return detail::compare_elements(detail::raw(left), detail::raw(right), sizeof(Element),
                                  detail::format_of<Element>(), options, stream, where);
}

}  // namespace nock
