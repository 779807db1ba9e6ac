#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "nock/batch.hpp"

namespace nock {

namespace detail {
class ChunkSource;
}

/// A sequence of batches or columns of one type, read once, by one thread at a time. After the end
/// or an error, `next` repeats that outcome.
template <class Chunk>
class NOCK_API Reader {
 public:
  /// Takes ownership of the stream, even on failure.
  static Reader import(ArrowDeviceArrayStream* stream);
  static Reader import(ArrowArrayStream* stream);
  /// At least one chunk; all of one type, on one type of device.
  static Reader of(const std::vector<Chunk>& chunks);

  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  /// No value at the end.
  std::optional<Chunk> next();
  /// The remaining chunks, ready for `join`. If there are none, one empty chunk carries the type.
  std::vector<Chunk> read_all();

  /// The caller owns the result.
  void export_to(ArrowDeviceArrayStream* out, const ExportOptions& options = {}) &&;
  /// For chunks on the CPU alone.
  void export_to(ArrowArrayStream* out) &&;

 private:
  explicit Reader(std::unique_ptr<detail::ChunkSource> source) noexcept;
  [[nodiscard]] detail::ChunkSource& source() const;

  std::unique_ptr<detail::ChunkSource> source_;
};

extern template class Reader<Batch>;
extern template class Reader<Column>;

}  // namespace nock
