/// Exports a `ChunkSource` as an `ArrowArrayStream` or an `ArrowDeviceArrayStream`.
#include <cerrno>

#include "cdata/export.hpp"
#include "cdata/export_registry.hpp"
#include "stream/chunk_source.hpp"

namespace nock::detail {
namespace {

void move_out(Owned<ArrowDeviceArray> array, ArrowDeviceArray* out) noexcept { array.move_to(out); }
void move_out(Owned<ArrowDeviceArray> array, ArrowArray* out) noexcept {
  Owned{&array->array}.move_to(out);
}

template <class Stream, class Chunk>
class ExportedStream final : public Export {
 public:
  ExportedStream(ChunkSourcePtr source, const ExportOptions& options)
      : source_(std::move(source)), options_(options) {}

  static void open(ChunkSourcePtr source, const ExportOptions& options, Stream* out) {
    const ExportId id = new_export_id();
    open_export(id, std::make_shared<ExportedStream>(std::move(source), options));
    out->get_schema = get_schema;
    out->get_next = get_next;
    out->get_last_error = get_last_error;
    out->release = release;
    out->private_data = as_private_data(id);
  }

  [[nodiscard]] std::string describe() const override { return "stream"; }

 private:
  static ExportId id_of(const Stream* stream) noexcept {
    return export_id_in(stream->private_data);
  }
  static std::shared_ptr<ExportedStream> find(const Stream* stream) noexcept {
    return std::static_pointer_cast<ExportedStream>(find_export(id_of(stream)));
  }

  /// Runs `action`, and returns an errno value. A chunk may have been lost with an error, so every
  /// later call repeats that error.
  template <class Action>
  static int guarded(Stream* stream, const Action& action) noexcept {
    const auto self = find(stream);
    if (!self) return EINVAL;
    try {
      if (self->error_.code == 0) action(*self);
    } catch (...) {
      self->error_ = ErrnoAndText::current();
    }
    return self->error_.code;
  }

  static int get_schema(Stream* stream, ArrowSchema* out) noexcept {
    return guarded(
        stream, [&](ExportedStream& self) { export_schema(self.source_->field()).move_to(out); });
  }

  static int get_next(Stream* stream, Chunk* out) noexcept {
    return guarded(stream, [&](ExportedStream& self) {
      const auto chunk = self.source_->next();
      move_out(chunk ? export_array(*chunk->data, self.options_) : Owned<ArrowDeviceArray>{}, out);
    });
  }

  static const char* get_last_error(Stream* stream) noexcept {
    const auto self = find(stream);
    if (!self) return "the stream was already released";
    return self->error_.code == 0 ? nullptr : self->error_.text.c_str();
  }

  static void release(Stream* stream) noexcept {
    stream->release = nullptr;
    if (!close_export(id_of(stream))) note_double_release("stream", id_of(stream));
  }

  ChunkSourcePtr source_;
  ExportOptions options_;
  ErrnoAndText error_;
};

}  // namespace

void export_stream(ChunkSourcePtr source, const ExportOptions& options,
                   ArrowDeviceArrayStream* out) {
  const ArrowDeviceType type = source->device_type();
  ExportedStream<ArrowDeviceArrayStream, ArrowDeviceArray>::open(std::move(source), options, out);
  out->device_type = type;
}

void export_stream(ChunkSourcePtr source, ArrowArrayStream* out) {
  ExportedStream<ArrowArrayStream, ArrowArray>::open(std::move(source), {}, out);
}

}  // namespace nock::detail
