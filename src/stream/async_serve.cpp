#include "stream/async_serve.hpp"

#include <cerrno>

#include "base/strings.hpp"
#include "cdata/export.hpp"
#include "cdata/export_registry.hpp"

namespace nock::detail {
namespace {

/// An exported array that waits in the export registry for `extract_data`, which may be called
/// after the stream has ended.
class Task final : public Export {
 public:
  explicit Task(Owned<ArrowDeviceArray> array) noexcept : array_(std::move(array)) {}

  static ArrowAsyncTask open(Owned<ArrowDeviceArray> array) {
    const ExportId id = new_export_id();
    open_export(id, std::make_shared<Task>(std::move(array)));
    return {extract, as_private_data(id)};
  }

  static int extract(ArrowAsyncTask* task, ArrowDeviceArray* out) noexcept {
    const ExportId id = export_id_in(task->private_data);
    const auto self = std::static_pointer_cast<Task>(find_export(id));
    if (!close_export(id)) {
      note_double_release("task", id);
      return EINVAL;
    }
    if (out) self->array_.move_to(out);
    return 0;
  }

  [[nodiscard]] std::string describe() const override { return "task of an async stream"; }

 private:
  Owned<ArrowDeviceArray> array_;
};

class Server {
 public:
  Server(ArrowAsyncDeviceStreamHandler& handler, ArrowDeviceType type) noexcept
      : handler_(handler), producer_{type, request, cancel, nullptr, this} {
    handler.producer = &producer_;
  }

  /// Returns at the end of the source, on cancellation, or when the handler refuses the schema or a
  /// task.
  void run(ChunkSource& source, const ExportOptions& options, Patience patience) {
    ArrowSchema schema{};
    export_schema(source.field()).move_to(&schema);
    const int refusal = handler_.on_schema(&handler_, &schema);
    const Owned leftover{&schema};
    if (refusal != 0) return;
    while (wanted()) {
      // Reading first lets the stream end without credit.
      const auto chunk = source.next();
      if (!chunk) return static_cast<void>(handler_.on_next_task(&handler_, nullptr, nullptr));
      for (HostWait wait{"the consumer of an async stream to request a batch", patience};
           credit_ == 0; wait.pause()) {
        if (!wanted()) return;
      }
      --credit_;
      ArrowAsyncTask task = Task::open(export_array(*chunk->data, options));
      const ExportId id = export_id_in(task.private_data);
      // A task that the handler refuses without extracting it is still ours.
      if (handler_.on_next_task(&handler_, &task, nullptr) != 0)
        return static_cast<void>(close_export(id));
    }
  }

 private:
  [[nodiscard]] bool wanted() const {
    if (bad_request_ <= 0) {
      throw InvalidArgument{
          str_cat("a consumer must request at least one batch, not ", bad_request_.load())};
    }
    return !cancelled_;
  }

  static void request(ArrowAsyncProducer* producer, int64_t count) noexcept {
    auto& self = *static_cast<Server*>(producer->private_data);
    if (self.cancelled_) return;
    if (count <= 0) return self.bad_request_.store(count);
    // Consumers ask for INT64_MAX, more than once, to mean no limit.
    int64_t credit = self.credit_;
    while (!self.credit_.compare_exchange_weak(credit,
                                               credit + std::min(count, size_limit - credit))) {
    }
  }

  static void cancel(ArrowAsyncProducer* producer) noexcept {
    static_cast<Server*>(producer->private_data)->cancelled_ = true;
  }

  ArrowAsyncDeviceStreamHandler& handler_;
  ArrowAsyncProducer producer_;
  std::atomic<int64_t> credit_ = 0;
  std::atomic<int64_t> bad_request_ = 1;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace

void serve_async(ChunkSourcePtr source, ArrowAsyncDeviceStreamHandler& handler,
                 const ExportOptions& options, Patience patience) noexcept {
  Server server{handler, source->device_type()};
  try {
    server.run(*source, options, patience);
  } catch (...) {
    const auto error = ErrnoAndText::current();
    handler.on_error(&handler, error.code, error.text.c_str(), nullptr);
  }
  // The source is released before the handler, so it is gone by the time the consumer learns that
  // the stream is over.
  source.reset();
  handler.release(&handler);
}

}  // namespace nock::detail
