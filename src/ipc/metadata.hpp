/// Serializes the structure of a shared batch, so that an importer can rebuild it.
/// Returns, as bytes, a batch's schema and where its buffers lie in the allocation at `base`.
#pragma once

#include <span>

#include "array/device_array.hpp"
#include "nock/buffers.hpp"

namespace nock::detail {

std::vector<std::byte> write_metadata(const DeviceArray& batch, const std::byte* base);

/// Parses what `write_metadata` wrote. It checks only what the import that follows could not.
class IpcMetadata {
 public:
  IpcMetadata(std::span<const std::byte> bytes, std::span<const std::byte> memory);

  [[nodiscard]] const FieldPtr& field() const noexcept { return field_; }
  /// The buffers are valid while this object lives.
  [[nodiscard]] const Buffers& buffers() const noexcept { return buffers_; }

 private:
  void read_node(Field& field, Buffers& out, int depth);
  std::span<const std::byte> take(int64_t bytes);
  int64_t number();
  /// Reads a count of items. Each takes at least a byte, so a count above the bytes left is
  /// refused.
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
