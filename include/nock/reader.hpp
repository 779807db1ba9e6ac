/// `Reader` and `Receiver` import and export Arrow's streams: plain, device and async.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "nock/batch.hpp"

namespace nock {

namespace detail {
class AsyncInbox;
class ChunkSource;
}  // namespace detail

/// A sequence of batches or columns of one type, read once, by one thread at a time. After the end
/// or a producer's error, `next` repeats that outcome; a chunk that could not be copied is retried.
/// It adapts any of Arrow's streams to any other.
template <class Chunk>
class NOCK_API Reader {
 public:
  /// Imports an Arrow stream, and takes ownership of `source`, even on failure. The other arguments
  /// are those of `to`, applied to each chunk as it is read, so `stream` must outlive the reader.
  static Reader import(ArrowDeviceArrayStream* source, const Destination& destination = {},
                       const StreamRef& stream = {}, const Options& options = {});
  static Reader import(ArrowArrayStream* source, const Destination& destination = {},
                       const StreamRef& stream = {}, const Options& options = {});
  /// Makes a reader of `chunks`. There must be at least one, all of one type and on one type of
  /// device.
  static Reader of(const std::vector<Chunk>& chunks);

  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  /// Returns the next chunk, or nothing at the end.
  std::optional<Chunk> next();
  /// Returns the remaining chunks, ready for `join`. If there are none, one empty chunk carries the
  /// type.
  std::vector<Chunk> read_all();

  /// The caller owns the result of each export.
  void export_schema(ArrowSchema* out) const;
  void export_to(ArrowDeviceArrayStream* out, const ExportOptions& options = {}) &&;
  /// Exports a plain `ArrowArrayStream`. The chunks must be on the CPU.
  void export_to(ArrowArrayStream* out) &&;
  /// Acts as the producer of an async stream, on the calling thread, until the stream ends, fails
  /// or is cancelled. It reads one chunk ahead of what the consumer has requested, and `patience`
  /// bounds each wait for a request. Errors go to `handler`, which has been released on return.
  void serve(ArrowAsyncDeviceStreamHandler* handler, const ExportOptions& options = {},
             Patience patience = {}) &&;

 private:
  friend class Loader;
  friend class Receiver;
  explicit Reader(std::unique_ptr<detail::ChunkSource> source) noexcept;
  [[nodiscard]] detail::ChunkSource& source() const;

  std::unique_ptr<detail::ChunkSource> source_;
};

extern template class Reader<Batch>;
extern template class Reader<Column>;

/// The consumer of an async stream. Destroying it, or its reader, before the end cancels the stream
/// and frees what was in flight.
class NOCK_API Receiver {
 public:
  /// At most `credit` batches are ever requested and not yet read.
  explicit Receiver(std::int64_t credit = 2);
  Receiver(Receiver&&) noexcept = default;
  Receiver& operator=(Receiver&&) noexcept = default;

  /// Returns the handler to give to one producer, which must release it. Call this once.
  [[nodiscard]] ArrowAsyncDeviceStreamHandler* handler();
  /// Waits for the schema, and returns the reader. `patience` also bounds each `next`. Either call
  /// can be retried after `Timeout`.
  [[nodiscard]] Reader<Batch> reader(Patience patience = {}, const Destination& destination = {},
                                     const StreamRef& stream = {}, const Options& options = {});

 private:
  [[nodiscard]] detail::AsyncInbox& inbox() const;

  /// The deleter of this pointer cancels the stream.
  std::shared_ptr<detail::AsyncInbox> inbox_;
};

}  // namespace nock
