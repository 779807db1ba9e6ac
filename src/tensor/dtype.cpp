#include "tensor/dtype.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.hpp"
#include "nock/error.hpp"

namespace nock {
namespace detail {
namespace {

constexpr auto types = [] {
  using enum Encoding;
  return std::to_array<DTypeInfo>({
      {DType::boolean, "bool", "C", kDLBool, bit, 1},
      {DType::int8, "int8", "c", kDLInt, signed_integer, 1},
      {DType::int16, "int16", "s", kDLInt, signed_integer, 2},
      {DType::int32, "int32", "i", kDLInt, signed_integer, 4},
      {DType::int64, "int64", "l", kDLInt, signed_integer, 8},
      {DType::uint8, "uint8", "C", kDLUInt, unsigned_integer, 1},
      {DType::uint16, "uint16", "S", kDLUInt, unsigned_integer, 2},
      {DType::uint32, "uint32", "I", kDLUInt, unsigned_integer, 4},
      {DType::uint64, "uint64", "L", kDLUInt, unsigned_integer, 8},
      {DType::float16, "float16", "e", kDLFloat, floating, 2},
      {DType::bfloat16, "bfloat16", "S", kDLBfloat, bfloat, 2},
      {DType::float32, "float32", "f", kDLFloat, floating, 4},
      {DType::float64, "float64", "g", kDLFloat, floating, 8},
  });
}();

template <class Matches>
const DTypeInfo* first_type(const Matches& matches) noexcept {
  const auto* found = std::ranges::find_if(types, matches);
  return found == types.end() ? nullptr : found;
}

}  // namespace

CastTarget DTypeInfo::target() const noexcept {
  const std::uint64_t ones = UINT64_MAX >> (64 - (8 * width));
  if (encoding == Encoding::signed_integer)
    return {encoding, width, -static_cast<int64_t>(ones / 2) - 1, ones / 2};
  return {encoding, width, 0, encoding == Encoding::bit ? 1 : ones};
}

const DTypeInfo& dtype_info(DType dtype) noexcept { return types[static_cast<std::size_t>(dtype)]; }

const DTypeInfo* find_type(Encoding encoding, int width) noexcept {
  return first_type([&](const DTypeInfo& it) {
    return it.encoding == encoding && std::cmp_equal(it.width, width);
  });
}

const DTypeInfo* find_type(DLDataType type) noexcept {
  return first_type([&](const DTypeInfo& it) {
    return it.code == type.code && 8 * it.width == type.bits && type.lanes == 1;
  });
}

}  // namespace detail

const char* name(DType dtype) noexcept { return detail::dtype_info(dtype).name; }

DType dtype_named(std::string_view name) {
  std::string known;
  for (const detail::DTypeInfo& each : detail::types) {
    if (each.name == name) return each.dtype;
    known += detail::str_cat(known.empty() ? "" : ", ", each.name);
  }
  throw InvalidArgument{detail::str_cat("there is no tensor type called ", detail::quote(name),
                                        "; the types are ", known)};
}

}  // namespace nock
