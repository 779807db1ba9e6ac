/// A batch's schema, and where its buffers lie in one allocation, as bytes.
#pragma once

#include <span>

#include "array/device_array.hpp"
#include "nock/buffers.hpp"

namespace nock::detail {

std::vector<std::byte> write_metadata(const DeviceArray& batch, const std::byte* base);

/// Reading checks only what an import could not.
class IpcMetadata {
 public:
  IpcMetadata(std::span<const std::byte> bytes, std::span<const std::byte> memory);

  [[nodiscard]] const FieldPtr& field() const noexcept { return field_; }
  /// Valid while this object lives.
  [[nodiscard]] const Buffers& buffers() const noexcept { return buffers_; }

 private:
  void read_node(Field& field, Buffers& out, int depth);
  std::span<const std::byte> take(int64_t bytes);
  int64_t number();
  /// Of things that each take some of the bytes that are left.
  int64_t count();
  std::string string();
  std::span<const std::byte> buffer();

  std::span<const std::byte> left_;
  std::span<const std::byte> memory_;
  FieldPtr field_;
  Buffers buffers_;
  std::vector<std::vector<int64_t>> view_sizes_;
};

}  // namespace nock::detail
