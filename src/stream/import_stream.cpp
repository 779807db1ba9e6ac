/// Reads a producer's `ArrowArrayStream` or `ArrowDeviceArrayStream` as a `ChunkSource`.
#include "stream/chunk_source.hpp"

namespace nock::detail {
namespace {

ArrowDeviceType device_type_of(const ArrowArrayStream& /*stream*/) { return ARROW_DEVICE_CPU; }
ArrowDeviceType device_type_of(const ArrowDeviceArrayStream& stream) { return stream.device_type; }

template <class Stream>
void check(Stream& stream, int status) {
  if (status != 0) throw_producer_error(status, stream.get_last_error(&stream));
}

Owned<ArrowDeviceArray> get_next(ArrowArrayStream& stream) {
  ArrowArray array{};
  check(stream, stream.get_next(&stream, &array));
  return on_cpu(&array);
}

Owned<ArrowDeviceArray> get_next(ArrowDeviceArrayStream& stream) {
  ArrowDeviceArray array{};
  check(stream, stream.get_next(&stream, &array));
  return Owned{&array};
}

template <class Stream>
FieldPtr get_schema(Owned<Stream>& stream, Root root) {
  if (!stream.is_live()) throw InvalidArray{"the stream is null, or was already released"};
  if (!stream->get_schema || !stream->get_next || !stream->get_last_error) {
    throw InvalidArray{"the stream lacks one of its callbacks"};
  }
  ArrowSchema schema{};
  check(*stream.get(), stream->get_schema(stream.get(), &schema));
  return import_schema(*Owned{&schema}.get(), root);
}

template <class Stream>
class ImportedStream final : public ChunkSource {
 public:
  ImportedStream(Owned<Stream> stream, Root root)
      : ChunkSource(get_schema(stream, root), device_type_of(*stream.get())),
        stream_(std::move(stream)),
        root_(root) {}

 private:
  std::optional<ArrayResult> produce() override {
    Owned<ArrowDeviceArray> array = get_next(*stream_.get());
    if (!array.is_live()) return std::nullopt;
    return checked({import_array(field(), std::move(array), root_)});
  }

  Owned<Stream> stream_;
  Root root_;
};

}  // namespace

ChunkSourcePtr import_stream(Owned<ArrowDeviceArrayStream> stream, Root root) {
  return std::make_unique<ImportedStream<ArrowDeviceArrayStream>>(std::move(stream), root);
}

ChunkSourcePtr import_stream(Owned<ArrowArrayStream> stream, Root root) {
  return std::make_unique<ImportedStream<ArrowArrayStream>>(std::move(stream), root);
}

}  // namespace nock::detail
