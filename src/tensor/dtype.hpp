/// The element types of tensors, as Arrow, DLPack and the kernels name them.
#pragma once

#include "nock/dlpack_abi.h"
#include "nock/tensor.hpp"
#include "types/encoding.hpp"

namespace nock::detail {

struct DTypeInfo {
  DType dtype;
  const char* name;
  /// Arrow's format for the same numbers, or else for unsigned integers of the same width.
  std::string_view format;
  DLDataTypeCode code;
  Encoding encoding;
  std::uint8_t width;

  [[nodiscard]] bool is_float() const noexcept {
    return encoding == Encoding::floating || encoding == Encoding::bfloat;
  }
  [[nodiscard]] CastTarget target() const noexcept;
};

const DTypeInfo& dtype_info(DType dtype) noexcept;
/// Both overloads return null if there is no such type.
const DTypeInfo* find_type(Encoding encoding, int width) noexcept;
const DTypeInfo* find_type(DLDataType type) noexcept;

}  // namespace nock::detail
