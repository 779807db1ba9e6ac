/// Implements `Reader` and `Receiver` on top of `ChunkSource`.
#include "nock/reader.hpp"

#include "api/construct.hpp"
#include "cdata/export.hpp"
#include "stream/async_inbox.hpp"
#include "stream/async_serve.hpp"
#include "stream/exchange_source.hpp"
#include "transfer/transfer.hpp"

namespace nock {

template <class Chunk>
Reader<Chunk>::Reader(std::unique_ptr<detail::ChunkSource> source) noexcept
    : source_(std::move(source)) {}
template <class Chunk>
Reader<Chunk>::Reader(Reader&&) noexcept = default;
template <class Chunk>
Reader<Chunk>& Reader<Chunk>::operator=(Reader&&) noexcept = default;
template <class Chunk>
Reader<Chunk>::~Reader() = default;

template <class Chunk>
Reader<Chunk> Reader<Chunk>::import(ArrowDeviceArrayStream* source, const Destination& destination,
                                    const StreamRef& stream, const Options& options) {
  return Reader{detail::view_or_copy_each(
      detail::import_stream(detail::Owned{source}, detail::root_of<Chunk>), destination, stream,
      options)};
}

template <class Chunk>
Reader<Chunk> Reader<Chunk>::import(ArrowArrayStream* source, const Destination& destination,
                                    const StreamRef& stream, const Options& options) {
  return Reader{detail::view_or_copy_each(
      detail::import_stream(detail::Owned{source}, detail::root_of<Chunk>), destination, stream,
      options)};
}

template <class Chunk>
Reader<Chunk> Reader<Chunk>::of(const std::vector<Chunk>& chunks) {
  std::vector<detail::ArrayResult> results;
  results.reserve(chunks.size());
  for (const Chunk& chunk : chunks) {
    results.push_back({detail::Access::impl(chunk)});
    results.back().data->probe();
  }
  return Reader{detail::source_of(std::move(results))};
}

template <class Chunk>
detail::ChunkSource& Reader<Chunk>::source() const {
  if (!source_) throw InvalidArgument{"the reader has been moved or exported"};
  return *source_;
}

template <class Chunk>
std::optional<Chunk> Reader<Chunk>::next() {
  auto result = source().next();
  if (!result) return std::nullopt;
  return detail::make<Chunk>(std::move(*result));
}

template <class Chunk>
std::vector<Chunk> Reader<Chunk>::read_all() {
  std::vector<Chunk> chunks;
  while (auto chunk = next()) chunks.push_back(std::move(*chunk));
  if (chunks.empty()) {
    chunks.push_back(detail::make<Chunk>({detail::join_on_host(source_->field(), {})}));
  }
  return chunks;
}

template <class Chunk>
void Reader<Chunk>::export_to(ArrowDeviceArrayStream* out, const ExportOptions& options) && {
  detail::require_output(out);
  static_cast<void>(source());
  detail::export_stream(std::move(source_), options, out);
}

template <class Chunk>
void Reader<Chunk>::export_to(ArrowArrayStream* out) && {
  detail::require_output(out);
  detail::require_cpu(source().device_type());
  detail::export_stream(std::move(source_), out);
}

template <class Chunk>
void Reader<Chunk>::export_schema(ArrowSchema* out) const {
  detail::require_output(out);
  detail::export_schema(source().field()).move_to(out);
}

template <class Chunk>
void Reader<Chunk>::serve(ArrowAsyncDeviceStreamHandler* handler, const ExportOptions& options,
                          Patience patience) && {
  if (!handler || !handler->on_schema || !handler->on_next_task || !handler->on_error ||
      !handler->release) {
    throw InvalidArgument{"the handler is null, was already released, or lacks a callback"};
  }
  static_cast<void>(source());
  detail::serve_async(std::move(source_), *handler, options, patience);
}

template class Reader<Batch>;
template class Reader<Column>;

Receiver::Receiver(std::int64_t credit) : inbox_(detail::AsyncInbox::make(credit)) {}

detail::AsyncInbox& Receiver::inbox() const {
  if (!inbox_) throw InvalidArgument{"the receiver has already given out its reader"};
  return *inbox_;
}

ArrowAsyncDeviceStreamHandler* Receiver::handler() { return inbox().hand_out(); }

Reader<Batch> Receiver::reader(Patience patience, const Destination& destination,
                               const StreamRef& stream, const Options& options) {
  static_cast<void>(inbox());
  Reader<Batch> reader{detail::view_or_copy_each(detail::AsyncInbox::source(inbox_, patience),
                                                 destination, stream, options)};
  inbox_.reset();
  return reader;
}

}  // namespace nock
