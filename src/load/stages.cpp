#include "load/stages.hpp"

#include "base/strings.hpp"
#include "memory/manager.hpp"

namespace nock::detail {
namespace {

using namespace std::chrono_literals;

const DeviceArray* on_device(const Window& window) noexcept { return window.uploaded.get(); }
const DeviceArray* on_device(const Loaded& loaded) noexcept { return loaded.batch.data.get(); }

/// Throws the error that ended a pass, which then must not look as if it could be retried.
[[noreturn]] void throw_final(const std::exception_ptr& final_error) {
  try {
    std::rethrow_exception(final_error);
  } catch (const Error& error) {
    if (!error.retryable()) throw;
    const auto message = str_cat(error.what(), "; this pass has ended, so retrying cannot help it");
    const auto nowhere = SourceLine::unknown();
    if (error.code() == ErrorCode::timeout) throw Timeout{message, error.vendor_code(), nowhere};
    if (error.code() == ErrorCode::leased) throw Leased{message, error.vendor_code(), nowhere};
    throw OutOfMemory{message, error.vendor_code(), nowhere};
  }
}

}  // namespace

Stages::Stages(const std::shared_ptr<const LoaderState>& state,
               const std::shared_ptr<const Columns>& columns, std::uint64_t key)
    : state_(state),
      uploads_windows_(WindowUploader::is_useful(*state, *columns)),
      feeder_(std::make_unique<Feeder>(state, columns, key)),
      wanted_batches_(state->options.prefetch) {}

template <class Action>
void Stages::change(const Action& action) {
  const Lock lock{mutex_};
  action();
  // A needless wake would cost the consumer several microseconds for each batch.
  if (can_read()) reader_.notify_one();
  if (can_upload()) uploader_.notify_one();
  if (can_feed()) feeding_.notify_one();
  if (has_answer()) consumer_.notify_one();
}

bool Stages::can_read() const noexcept {
  const bool has_large_windows = state_->options.shuffle || state_->options.cache;
  return stop_ || read_.items.size() < (has_large_windows ? 1 : 2);
}

bool Stages::can_upload() const noexcept {
  return stop_ || (read_.items.empty() ? read_.has_ended : uploaded_.items.empty() && !shortage_);
}

bool Stages::can_feed() const noexcept {
  if (stop_) return true;
  if (shortage_ || loaded_.has_ended) return false;
  if (!is_feeder_busy_ && to_feed_.items.empty()) return to_feed_.has_ended;
  return std::ssize(loaded_.items) < std::max<int64_t>(wanted_batches_, is_awaited_ ? 1 : 0);
}

bool Stages::has_answer() const noexcept { return !loaded_.items.empty() || loaded_.has_ended; }

void Stages::read(Rebatcher& rebatcher) noexcept {
  std::exception_ptr error;
  try {
    for (;;) {
      Held lock{mutex_};
      reader_.wait(lock, [&] { return can_read(); });
      lock.unlock();
      if (stop_) break;
      auto window = state_->clocks.decode.time([&] { return rebatcher.next(stop_); });
      if (!window) break;
      change([&] {
        if (!stop_) read_.items.push_back(std::move(*window));
      });
    }
  } catch (...) {
    error = std::current_exception();
  }
  change([&] {
    read_.has_ended = true;
    read_.error = error;
  });
}

void Stages::upload() noexcept {
  const BackgroundThread background{stop_};
  std::exception_ptr error;
  try {
    for (WindowUploader uploader{state_};;) {
      Held lock{mutex_};
      uploader_.wait(lock, [&] { return can_upload(); });
      if (stop_ || read_.items.empty()) break;
      Window window = read_.pop();
      is_uploading_ = true;
      reader_.notify_one();
      lock.unlock();
      state_->clocks.copy.time([&] { uploader.try_upload(window); });
      change([&] {
        is_uploading_ = false;
        if (!stop_) uploaded_.items.push_back(std::move(window));
      });
    }
  } catch (...) {
    error = std::current_exception();
  }
  change([&] {
    is_uploading_ = false;
    uploaded_.has_ended = true;
    uploaded_.error = error ? error : read_.error;
  });
}

void Stages::skip_reading() {
  change([&] { to_feed_.has_ended = true; });
}

void Stages::feed() noexcept {
  const BackgroundThread background{stop_};
  std::exception_ptr error;
  try {
    while (await_work()) step_or_defer();
  } catch (...) {
    error = std::current_exception();
  }
  change([&] {
    loaded_.has_ended = true;
    loaded_.error = error ? error : to_feed_.error;
  });
  Held lock{mutex_};
  feeding_.wait(lock, [&] { return stop_.load(); });
  lock.unlock();
  drop_items(loaded_);
  drop_items(uploaded_);
  drop_items(read_);
  feeder_.reset();
}

/// Waits until the feeder has work whose batches are wanted. Returns false at the end.
bool Stages::await_work() {
  Held lock{mutex_};
  feeding_.wait(lock, [&] { return can_feed(); });
  if (stop_ || is_feeder_busy_) return !stop_;
  is_feeder_busy_ = true;
  if (to_feed_.items.empty()) {
    if (to_feed_.error) return false;
    lock.unlock();
    feeder_->accept_end();
    return feeder_->is_busy();
  }
  Window window = to_feed_.pop();
  (uploads_windows_ ? uploader_ : reader_).notify_one();
  lock.unlock();
  feeder_->accept(std::move(window));
  return true;
}

void Stages::step(const std::function<void()>& pause) {
  std::vector<Loaded> batches = feeder_->step(pause);
  change([&] {
    std::ranges::move(batches, std::back_inserter(loaded_.items));
    is_feeder_busy_ = feeder_->is_busy();
    is_over_budget_ = false;
    shortage_.reset();
    // The next group starts when half of this one is left, so that it is ready in time.
    if (const int64_t prefetch = state_->options.prefetch; prefetch > 0)
      wanted_batches_ = std::max(prefetch, std::ssize(batches) / 2);
  });
}

void Stages::step_or_defer() {
  auto nap = 100us;
  const auto pause = [&] {
    is_over_budget_ = true;
    if (!is_exiting) MemoryManager::of(*state_->spec.location.backend).quarantine.collect();
    Held lock{mutex_};
    if (stop_) throw BackgroundThread::Stopped{};
    const bool is_quiet = feeding_.wait_for(lock, nap) == std::cv_status::timeout;
    nap = is_quiet ? std::min<decltype(nap)>(2 * nap, 10ms) : 100us;
  };
  try {
    step(pause);
  } catch (const Error& error) {
    if (!error.retryable() && error.code() != ErrorCode::out_of_memory) throw;
    // Only the consumer's thread may collect, or call the user's hook, to find memory.
    change([&] { shortage_ = no_room_receipt(error); });
  }
}

void Stages::await_batch() {
  const ResolvedDevice& location = state_->spec.location;
  latest_.mark_consumed();
  HostWait wait{"a loader's next batch"};
  // The work ahead of the released batches may itself be waiting for this program's next step.
  auto excuse_at = Clock::now() + 1s;
  const auto excuse_if_late = [&] {
    if (Clock::now() < excuse_at) return;
    feeder_->budget().excuse();
    excuse_at = Clock::now() + 1s;
  };
  const auto check = [&] {
    if (is_over_budget_) excuse_if_late();
    try {
      wait.check();
    } catch (const Timeout&) {
      if (!is_over_budget_) throw;
      throw Timeout{
          "gave up waiting for a loader's next batch, which has no room until the device's queued "
          "work lets go of the released ones; if that work is on a stream that never used them, "
          "release='stream' avoids the wait; retrying may help"};
    }
  };
  for (;; check()) {
    Pool::of(*location.backend, location.space).reclaim();
    Held lock{mutex_};
    if (has_answer()) return;
    if (shortage_ && !is_uploading_) {
      // The next window gives its memory to the batch that is wanted now.
      DeviceArrayPtr evicted;
      if (!uploaded_.items.empty() && uploaded_.items.front().uploaded) {
        Window& next = uploaded_.items.front();
        next.receipt = *shortage_;
        evicted.swap(next.uploaded);
      }
      lock.unlock();
      evicted.reset();
      step([&] {
        MemoryManager::of(*location.backend).quarantine.collect();
        excuse_if_late();
        wait.pause();
      });
      continue;
    }
    is_awaited_ = true;
    feeding_.notify_one();
    if (consumer_.wait_for(lock, 1ms, [&] { return has_answer(); })) return;
  }
}

std::optional<ArrayResult> Stages::take() {
  std::optional<Loaded> next;
  change([&] {
    is_awaited_ = false;
    if (!loaded_.items.empty()) next = loaded_.pop();
    if (!next && loaded_.error) throw_final(loaded_.error);
  });
  if (!next) return std::nullopt;
  latest_ = std::move(next->reservation);
  if (const StreamRef& stream = state_->options.stream; stream.named())
    BoundStream::after(next->batch.data->ready, *state_->spec.location.backend, stream);
  return std::move(next->batch);
}

void Stages::stop() noexcept {
  change([&] { stop_ = true; });
}

template <class Item>
void Stages::drop_items(Queue<Item>& queue) noexcept {
  for (;;) {
    Held lock{mutex_};
    if (queue.items.empty()) return;
    const Item item = queue.pop();
    lock.unlock();
    // Data whose copy is known to have ended is free at once.
    try {
      if (const DeviceArray* data = on_device(item))
        synchronize(data->ready, "a loader's last copy");
    } catch (...) {  // NOLINT(bugprone-empty-catch): the quarantine then keeps it
    }
  }
}

}  // namespace nock::detail
