/// Implements `compare` for batches and columns, on host copies of both sides.
#include "compute/compare.hpp"

#include "api/construct.hpp"
#include "base/strings.hpp"

namespace nock {
namespace {

using detail::quote;
using detail::str_cat;

template <class Chunk>
detail::DeviceArrayPtr on_host(const Chunk& chunk) {
  return detail::Access::impl(chunk.to(Device::cpu()));
}

}  // namespace

Comparison compare(const Column& actual, const Column& expected, const CompareOptions& options) {
  detail::check_options(options);
  const auto left = on_host(actual);
  const auto right = on_host(expected);
  Comparison out;
  detail::compare_rows({*left->field, left->array}, {*right->field, right->array}, options, out);
  return out;
}

Comparison compare(const Batch& actual, const Batch& expected, const CompareOptions& options) {
  detail::check_options(options);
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

}  // namespace nock
