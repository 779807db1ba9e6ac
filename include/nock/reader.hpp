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

/// A sequence of batches or columns of one type. It can be read once, by one thread at a time. It
/// also adapts each kind of Arrow stream to the others. Once a reader has been moved or exported,
/// its functions throw `InvalidArgument`.
template <class Chunk>
class NOCK_API Reader {
 public:
  /// Imports an Arrow stream, and takes ownership of `source`, even on failure. The other arguments
  /// work as in `to`, on each chunk as it is read, so `stream` must outlive the reader. Throws
  /// `InvalidArray` for a malformed stream, and `ProducerError` if it fails to give its schema.
  static Reader import(ArrowDeviceArrayStream* source, const Destination& destination = {},
                       const StreamRef& stream = {}, const Options& options = {});
  /// Does the same for a stream on the CPU.
  static Reader import(ArrowArrayStream* source, const Destination& destination = {},
                       const StreamRef& stream = {}, const Options& options = {});
  /// Makes a reader that shares the memory of `chunks`, which must be on one type of device. Throws
  /// `InvalidArgument` if there are none, or if their types differ.
  static Reader of(const std::vector<Chunk>& chunks);

  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  /// Returns the next chunk, which may outlive the reader, or nothing at the end. If the producer
  /// fails, this call and every later one throw `ProducerError`. If a chunk could not be copied,
  /// the next call tries that chunk again.
  std::optional<Chunk> next();
  /// Returns the remaining chunks, ready for `join`, and throws as `next` does. If none remain, it
  /// returns one empty chunk of the right type.
  std::vector<Chunk> read_all();

  /// Exports the chunks' schema, which the caller must release.
  void export_schema(ArrowSchema* out) const;
  /// Moves the reader into an Arrow stream, which the caller must release.
  void export_to(ArrowDeviceArrayStream* out, const ExportOptions& options = {}) &&;
  /// Does the same with a plain `ArrowArrayStream`. Throws `CopyRequired` unless the chunks are on
  /// the CPU.
  void export_to(ArrowArrayStream* out) &&;
  /// Acts as the producer of an async stream, on the calling thread, until the stream ends, fails
  /// or is cancelled. It reads one chunk ahead of what the consumer has requested, and waits at
  /// most `patience` for each request. It reports errors to `handler`, and releases `handler`
  /// before it returns. Throws `InvalidArgument` if the handler is null or lacks a callback.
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
  /// Makes a receiver that requests at most `credit` batches ahead of its reader. Throws
  /// `InvalidArgument` if `credit` is below 1.
  explicit Receiver(std::int64_t credit = 2);
  Receiver(Receiver&&) noexcept = default;
  Receiver& operator=(Receiver&&) noexcept = default;

  /// Returns the handler to give to one producer, which must release it. A second call throws
  /// `InvalidArgument`.
  [[nodiscard]] ArrowAsyncDeviceStreamHandler* handler();
  /// Waits for the schema, and returns the one reader. `patience` limits this wait, and that of
  /// each `next`. Either call can be retried after `Timeout`. The other arguments work as in
  /// `Reader::import`. Throws `InvalidArgument` if the reader has already been given out.
  [[nodiscard]] Reader<Batch> reader(Patience patience = {}, const Destination& destination = {},
                                     const StreamRef& stream = {}, const Options& options = {});

 private:
  [[nodiscard]] detail::AsyncInbox& inbox() const;

  /// The deleter of this pointer cancels the stream.
  std::shared_ptr<detail::AsyncInbox> inbox_;
};

}  // namespace nock
