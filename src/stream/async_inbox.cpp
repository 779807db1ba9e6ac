#include "stream/async_inbox.hpp"

#include <cerrno>

#include "base/strings.hpp"

namespace nock::detail {

class AsyncInbox::Source final : public ChunkSource {
 public:
  Source(std::shared_ptr<AsyncInbox> inbox, Patience patience)
      : ChunkSource(inbox->field_, inbox->device_type_),
        inbox_(std::move(inbox)),
        patience_(patience) {}

  void await_next() override { inbox_->await(patience_, false); }

 private:
  std::optional<ArrayResult> produce() override {
    Owned<ArrowDeviceArray> array;
    {
      const Lock lock{inbox_->mutex_};
      if (inbox_->arrays_.empty()) {
        if (inbox_->error_) std::rethrow_exception(inbox_->error_);
        return std::nullopt;
      }
      array = std::move(inbox_->arrays_.front());
      inbox_->arrays_.pop_front();
    }
    inbox_->request(1);
    return checked({import_array(field(), std::move(array), Root::batch)});
  }

  std::shared_ptr<AsyncInbox> inbox_;
  Patience patience_;
};

AsyncInbox::AsyncInbox(int64_t credit)
    : handler_{on_schema, on_next_task, on_error, release, nullptr, this}, credit_(credit) {}

std::shared_ptr<AsyncInbox> AsyncInbox::make(int64_t credit) {
  if (credit < 1)
    throw InvalidArgument{str_cat("a receiver's credit must be at least 1, not ", credit)};
  auto inbox = std::make_shared<AsyncInbox>(credit);
  inbox->self_ = inbox;
  return {inbox.get(),
          [inbox](AsyncInbox* /*same*/) mutable { std::exchange(inbox, nullptr)->abandon(); }};
}

ArrowAsyncDeviceStreamHandler* AsyncInbox::hand_out() {
  const std::lock_guard lock{producer_mutex_};
  if (self_.expired()) throw InvalidArgument{"a receiver has only one handler to give out"};
  held_by_producer_ = std::exchange(self_, {}).lock();
  return &handler_;
}

ChunkSourcePtr AsyncInbox::source(std::shared_ptr<AsyncInbox> inbox, Patience patience) {
  inbox->await(patience, true);
  if (const Lock lock{inbox->mutex_}; !inbox->field_) {
    if (inbox->error_) std::rethrow_exception(inbox->error_);
    throw_producer_error(EIO, "it ended the stream without a schema");
  }
  return std::make_unique<Source>(std::move(inbox), patience);
}

void AsyncInbox::await(Patience patience, bool schema_suffices) {
  for (HostWait wait{"the producer of an async stream", patience};; wait.pause()) {
    const Lock lock{mutex_};
    if (finished_ || !arrays_.empty() || (schema_suffices && field_)) return;
  }
}

void AsyncInbox::request(int64_t count) noexcept {
  const std::lock_guard lock{producer_mutex_};
  if (producer_) producer_->request(producer_, count);
}

void AsyncInbox::cancel() noexcept {
  const std::lock_guard lock{producer_mutex_};
  if (ArrowAsyncProducer* producer = std::exchange(producer_, nullptr)) producer->cancel(producer);
}

void AsyncInbox::abandon() noexcept {
  {
    const Lock lock{mutex_};
    abandoned_ = true;
  }
  cancel();
  // Nothing is added any more, and releases must not run under the lock.
  arrays_.clear();
}

AsyncInbox& AsyncInbox::of(ArrowAsyncDeviceStreamHandler* handler) noexcept {
  return *static_cast<AsyncInbox*>(handler->private_data);
}

template <class Action>
int AsyncInbox::noting_errors(const Action& action) noexcept {
  try {
    action();
    return 0;
  } catch (...) {
    const Lock lock{mutex_};
    // An error after the end, or after another error, is only a consequence, and is dropped.
    if (!finished_ && (!error_ || error_is_provisional_)) error_ = std::current_exception();
    error_is_provisional_ = false;
    return ErrnoAndText::current().code;
  }
}

int AsyncInbox::on_schema(ArrowAsyncDeviceStreamHandler* handler, ArrowSchema* schema) noexcept {
  AsyncInbox& self = of(handler);
  Owned owned{schema};
  return self.noting_errors([&] {
    if (!handler->producer)
      throw InvalidArray{"an async producer must introduce itself before its schema"};
    FieldPtr field = import_schema(*owned.get(), Root::batch);
    const std::lock_guard calls{self.producer_mutex_};
    std::unique_lock lock{self.mutex_};
    if (self.field_) throw InvalidArray{"an async producer sent a second schema"};
    self.producer_ = handler->producer;
    self.field_ = std::move(field);
    self.device_type_ = handler->producer->device_type;
    const bool abandoned = self.abandoned_;
    lock.unlock();
    if (abandoned) return self.cancel();
    self.request(self.credit_);
  });
}

int AsyncInbox::on_next_task(ArrowAsyncDeviceStreamHandler* handler, ArrowAsyncTask* task,
                             const char* /*metadata*/) noexcept {
  AsyncInbox& self = of(handler);
  if (!task) {
    const Lock lock{self.mutex_};
    self.finished_ = true;
    return 0;
  }
  ArrowDeviceArray extracted{};
  const int status = task->extract_data(task, &extracted);
  const int failure = self.noting_errors([&] {
    if (status != 0) throw_producer_error(status, "a batch could not be extracted");
    Owned array{&extracted};
    const Lock lock{self.mutex_};
    if (!self.abandoned_ && !self.error_) self.arrays_.push_back(std::move(array));
  });
  if (failure != 0) {
    self.cancel();
    const Lock lock{self.mutex_};
    self.error_is_provisional_ = status != 0;
  }
  // Some producers free a task that is refused, even after it was extracted.
  return 0;
}

void AsyncInbox::on_error(ArrowAsyncDeviceStreamHandler* handler, int code, const char* message,
                          const char* /*metadata*/) noexcept {
  AsyncInbox& self = of(handler);
  self.noting_errors([&] { throw_producer_error(code, message); });
  const Lock lock{self.mutex_};
  self.finished_ = true;
}

void AsyncInbox::release(ArrowAsyncDeviceStreamHandler* handler) noexcept {
  AsyncInbox& self = of(handler);
  std::shared_ptr<AsyncInbox> last_hold;
  {
    const std::lock_guard calls{self.producer_mutex_};
    self.producer_ = nullptr;
    last_hold.swap(self.held_by_producer_);
  }
  handler->release = nullptr;
  self.noting_errors([&] {
    if (const Lock lock{self.mutex_}; self.finished_ || self.error_) return;
    throw_producer_error(ECANCELED, "it let go of the stream before its end");
  });
  const Lock lock{self.mutex_};
  self.finished_ = true;
}

}  // namespace nock::detail
