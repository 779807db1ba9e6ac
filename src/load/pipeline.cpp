#include "load/pipeline.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

#include "load/uploader.hpp"
#include "memory/manager.hpp"
#include "memory/pool.hpp"

namespace nock::detail {
namespace {

using namespace std::chrono_literals;
using Held = std::unique_lock<std::mutex>;

/// What one stage leaves for the next.
template <class Item>
struct StageQueue {
  std::deque<Item> items;
  bool has_ended = false;
  /// The error is reported after the items.
  std::exception_ptr error;

  Item pop() noexcept {
    Item item = std::move(items.front());
    items.pop_front();
    return item;
  }
};

/// The state that the three threads share. Releasing data can run foreign code, so no thread does
/// that under the lock.
class Stages {
 public:
  Stages(const LoaderState& state, const std::shared_ptr<const Columns>& columns)
      : location_(state.spec.location),
        prefetch_(state.options.prefetch),
        uploader_(state, columns) {}

  void read(Rebatcher& rebatcher) noexcept {
    std::exception_ptr error;
    try {
      for (std::vector<HostBatch> host_batches;
           await_need_of_batches() && !(host_batches = rebatcher.next(stop_)).empty();
           host_batches.clear()) {
        change([&] {
          if (!stop_) std::ranges::move(host_batches, std::back_inserter(host_batches_.items));
        });
      }
    } catch (...) {
      error = std::current_exception();
    }
    change([&] {
      host_batches_.has_ended = true;
      host_batches_.error = error;
    });
  }

  void upload() noexcept {
    const BackgroundThread background{stop_};
    std::exception_ptr error;
    try {
      while (const std::optional<HostBatch> host_batch = await_host_batch())
        upload_or_defer(*host_batch);
    } catch (...) {
      error = std::current_exception();
    }
    Held lock{mutex_};
    loaded_.has_ended = true;
    loaded_.error = error ? error : host_batches_.error;
    changed_.notify_all();
    changed_.wait(lock, [&] { return stop_.load(); });
    lock.unlock();
    drop_batches();
  }

  /// Returns once `take` has an answer.
  void await_batch() {
    latest_.mark_consumed();
    HostWait wait{"a loader's next batch"};
    const auto has_answer = [&] { return !loaded_.items.empty() || loaded_.has_ended; };
    for (change([&] { is_awaited_ = true; });; wait.check()) {
      Pool::of(*location_.backend, location_.space).reclaim();
      Held lock{mutex_};
      if (has_answer()) return;
      if (deferred_) {
        lock.unlock();
        return upload_deferred(wait);
      }
      changed_.notify_all();
      if (changed_.wait_for(lock, 1ms, has_answer)) return;
    }
  }

  std::optional<ArrayResult> take() {
    Held lock{mutex_};
    is_awaited_ = false;
    if (loaded_.items.empty() && loaded_.error) std::rethrow_exception(loaded_.error);
    if (loaded_.items.empty()) return std::nullopt;
    Loaded next = loaded_.pop();
    lock.unlock();
    changed_.notify_all();
    latest_ = std::move(next.reservation);
    return std::move(next.batch);
  }

  void stop() noexcept {
    change([&] { stop_ = true; });
  }

 private:
  template <class Action>
  void change(const Action& action) {
    {
      const Lock lock{mutex_};
      action();
    }
    changed_.notify_all();
  }

  bool await_need_of_batches() {
    Held lock{mutex_};
    changed_.wait(lock, [&] { return stop_ || host_batches_.items.size() < 2; });
    return !stop_;
  }

  /// Waits until a host batch is there and is wanted. Returns no value at the end.
  std::optional<HostBatch> await_host_batch() {
    Held lock{mutex_};
    changed_.wait(lock, [&] {
      const bool is_wanted = std::ssize(loaded_.items) < std::max(prefetch_, is_awaited_ ? 1 : 0);
      return stop_ ||
             (!deferred_ && (host_batches_.items.empty() ? host_batches_.has_ended : is_wanted));
    });
    if (stop_ || host_batches_.items.empty()) return std::nullopt;
    changed_.notify_all();
    return host_batches_.pop();
  }

  void upload_or_defer(const HostBatch& host_batch) {
    auto nap = 100us;
    const auto pause = [&] {
      if (!is_exiting) MemoryManager::of(*location_.backend).quarantine.collect();
      Held lock{mutex_};
      if (stop_) throw BackgroundThread::Stopped{};
      const bool is_quiet = changed_.wait_for(lock, nap) == std::cv_status::timeout;
      nap = is_quiet ? std::min<decltype(nap)>(2 * nap, 10ms) : 100us;
    };
    try {
      Loaded loaded = uploader_.upload(host_batch, pause);
      change([&] { loaded_.items.push_back(std::move(loaded)); });
    } catch (const Error& error) {
      if (!error.retryable()) throw;
      // Only the consumer's thread may collect, or call the user's hook, to find memory.
      change([&] { deferred_ = host_batch; });
    }
  }

  /// Retries a failed upload on the consumer's thread. The uploading thread waits until this has
  /// worked.
  void upload_deferred(HostWait& wait) {
    Loaded loaded =
        uploader_.upload(deferred_.value(), [&] {  // NOLINT(bugprone-unchecked-optional-access)
          MemoryManager::of(*location_.backend).quarantine.collect();
          wait.pause();
        });
    std::optional<HostBatch> done;
    change([&] {
      loaded_.items.push_back(std::move(loaded));
      done.swap(deferred_);
    });
  }

  /// Drops all batches. It waits for their copies first, since a batch whose copy is known to have
  /// ended is free at once.
  void drop_batches() noexcept {
    try {
      for (const Loaded& each : loaded_.items)
        synchronize(each.batch.data->ready, "a loader's last copy");
    } catch (...) {  // NOLINT(bugprone-empty-catch): the quarantine then keeps them
    }
    loaded_.items.clear();
    host_batches_.items.clear();
    deferred_.reset();
    uploader_.finish();
  }

  ResolvedDevice location_;
  int prefetch_;
  Uploader uploader_;
  /// The reservation of the batch that the consumer has now.
  Budget::Reservation latest_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> stop_ = false;
  bool is_awaited_ = false;
  StageQueue<HostBatch> host_batches_;
  std::optional<HostBatch> deferred_;
  StageQueue<Loaded> loaded_;
};

class Pass final : public ChunkSource {
 public:
  Pass(const LoaderState& state, const std::shared_ptr<const Columns>& columns)
      : ChunkSource(columns->output, state.spec.location.device.type()),
        running_(new Running{std::make_shared<Stages>(state, columns)}) {}
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  ~Pass() override {
    // A forked child has neither thread, and the lock may be held for good.
    if (generation_ != fork_generation()) {
      std::ignore = running_.release();
      return;
    }
    running_->stages->stop();
    for (std::thread& thread : running_->threads) thread.join();
  }

  void start(std::shared_ptr<Rebatcher> rebatcher, const Loader::Executor& reading) {
    const auto& stages = running_->stages;
    running_->threads.reserve(2);
    running_->threads.emplace_back([stages] {
      name_this_thread("nock-feed");
      stages->upload();
    });
    std::function<void()> read = [stages, rebatcher = std::move(rebatcher)]() mutable {
      // The source is released here, however long the function object itself lives.
      if (const auto own = std::exchange(rebatcher, nullptr)) stages->read(*own);
    };
    if (reading) return reading(std::move(read));
    running_->threads.emplace_back([read = std::move(read)] {
      name_this_thread("nock-read");
      read();
    });
  }

  void await_next() override {
    if (generation_ != fork_generation()) throw_forked("a loader's pass");
    running_->stages->await_batch();
  }

 private:
  struct Running {
    std::shared_ptr<Stages> stages;
    std::vector<std::thread> threads = {};
  };

  static void name_this_thread(const char* name) noexcept {
    static_cast<void>(pthread_setname_np(pthread_self(), name));
  }

  std::optional<ArrayResult> produce() override { return running_->stages->take(); }

  std::unique_ptr<Running> running_;
  std::uint32_t generation_ = fork_generation();
};

}  // namespace

ChunkSourcePtr start_pass(const LoaderState& state, ChunkSourcePtr source, std::uint64_t epoch,
                          const Loader::Executor& reading) {
  state.spec.location.backend->probe();
  const auto columns = std::make_shared<const Columns>(state, source->field());
  auto pass = std::make_unique<Pass>(state, columns);
  pass->start(std::make_shared<Rebatcher>(std::move(source), state.options, columns, epoch),
              reading);
  return pass;
}

}  // namespace nock::detail
