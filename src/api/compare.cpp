#include "compute/compare.hpp"

#include "api/construct.hpp"
#include "base/strings.hpp"
#include "types/element.hpp"

namespace nock {
namespace {

using detail::quote;
using detail::str_cat;

void check(const CompareOptions& options) {
  if (options.relative >= 0 && options.absolute >= 0 && options.listed >= 0) return;
  throw InvalidArgument{"a comparison's tolerances and its count to list must be zero or more"};
}

template <class Chunk>
detail::DeviceArrayPtr on_host(const Chunk& chunk) {
  return detail::Access::impl(chunk.to(Device::cpu()));
}

}  // namespace

std::string Comparison::report() const {
  if (equal()) return "all values match";
  std::string lines = str_cat(differing, differing == 1 ? " value differs" : " values differ");
  for (const Mismatch& each : mismatches) {
    lines += str_cat("\n  ", each.column.empty() ? "" : "column " + quote(each.column) + ", ",
                     "row ", each.row, ": ", each.actual, ", expected ", each.expected);
  }
  return lines;
}

Comparison compare(const Column& actual, const Column& expected, const CompareOptions& options) {
  check(options);
  const auto left = on_host(actual);
  const auto right = on_host(expected);
  Comparison out;
  detail::compare_rows({*left->field, left->array}, {*right->field, right->array}, options, out);
  return out;
}

Comparison compare(const Batch& actual, const Batch& expected, const CompareOptions& options) {
  check(options);
  if (actual.num_columns() != expected.num_columns() || actual.num_rows() != expected.num_rows()) {
    throw InvalidArgument{str_cat("cannot compare ", actual.num_rows(), " rows of ",
                                  actual.num_columns(), " columns with the expected ",
                                  expected.num_rows(), " of ", expected.num_columns())};
  }
  const auto left = on_host(actual);
  const auto right = on_host(expected);
  Comparison out;
  for (std::size_t i = 0; i < right->field->children.size(); ++i) {
    const detail::TypedArray got{left->field->children[i], left->array.children[i]};
    const detail::TypedArray wanted{right->field->children[i], right->array.children[i]};
    if (got.field.name != wanted.field.name) {
      throw InvalidArgument{str_cat("column ", i, " is called ", quote(got.field.name), ", but ",
                                    quote(wanted.field.name), " is expected")};
    }
    detail::compare_rows(got, wanted, options, out);
  }
  return out;
}

Comparison detail::compare_elements(RawSpan actual, RawSpan expected, std::size_t width,
                                    const std::string& format, const CompareOptions& options,
                                    const StreamRef& stream, SourceLine where) {
  check(options);
  if (actual.count != expected.count || actual.count > max_bytes / width) {
    throw InvalidArgument{
        str_cat("cannot compare ", actual.count, " elements with the expected ", expected.count), 0,
        where};
  }
  if (format.starts_with("w:") && (options.relative > 0 || options.absolute > 0)) {
    throw InvalidArgument{"these elements are no numbers, so they can have no tolerance", 0, where};
  }
  const bool is_bfloat = format == "bfloat16";
  const auto fetch = [&](RawSpan span, std::vector<std::byte>& copy) {
    auto bytes = static_cast<int64_t>(span.count * width);
    if (span.kind != Memory::pageable) {
      copy.resize(span.count * width);
      copy_elements({Memory::pageable, copy.data(), span.count}, span, width, stream, where);
      span.data = copy.data();
    }
    if (is_bfloat) {
      std::vector<std::byte> floats(bytes *= 2);
      for (int64_t i = 0; i < bytes / 4; ++i) {
        store(floats.data(), (2 * i) + 1,
              load<std::uint16_t>(static_cast<const std::byte*>(span.data), i));
      }
      copy = std::move(floats);
      span.data = copy.data();
    }
    return Array{.length = static_cast<int64_t>(span.count),
                 .buffers = {Buffer{}, {static_cast<const std::byte*>(span.data), bytes}}};
  };
  Field field;
  field.set_format(is_bfloat ? "f" : format);
  std::array<std::vector<std::byte>, 2> copies;
  Comparison out;
  compare_rows({field, fetch(actual, copies[0])}, {field, fetch(expected, copies[1])}, options,
               out);
  return out;
}

}  // namespace nock
