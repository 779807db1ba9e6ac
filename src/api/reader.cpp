#include "nock/reader.hpp"

#include "api/chunk.hpp"
#include "exchange/export.hpp"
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
Reader<Chunk> Reader<Chunk>::import(ArrowDeviceArrayStream* stream) {
  return Reader{detail::import_stream(detail::Owned{stream}, detail::root_of<Chunk>)};
}

template <class Chunk>
Reader<Chunk> Reader<Chunk>::import(ArrowArrayStream* stream) {
  return Reader{detail::import_stream(detail::Owned{stream}, detail::root_of<Chunk>)};
}

template <class Chunk>
Reader<Chunk> Reader<Chunk>::of(const std::vector<Chunk>& chunks) {
  std::vector<detail::Delivery> deliveries;
  deliveries.reserve(chunks.size());
  for (const Chunk& chunk : chunks) deliveries.push_back({detail::Access::stored(chunk)});
  return Reader{detail::source_of(std::move(deliveries))};
}

template <class Chunk>
detail::ChunkSource& Reader<Chunk>::source() const {
  if (!source_) throw InvalidArgument{"the reader has been moved or exported"};
  return *source_;
}

template <class Chunk>
std::optional<Chunk> Reader<Chunk>::next() {
  auto delivery = source().next();
  if (!delivery) return std::nullopt;
  return detail::make<Chunk>(std::move(*delivery));
}

template <class Chunk>
std::vector<Chunk> Reader<Chunk>::read_all() {
  std::vector<Chunk> chunks;
  while (auto chunk = next()) chunks.push_back(std::move(*chunk));
  if (chunks.empty()) {
    chunks.push_back(detail::make<Chunk>(
        {detail::transfer(source_->field(), {}, {detail::Place::cpu()}).stored}));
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

template class Reader<Batch>;
template class Reader<Column>;

}  // namespace nock
