#include "load/pipeline.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

#include "load/uploader.hpp"
#include "memory/pool.hpp"
#include "memory/quarantine.hpp"

namespace nock::detail {
namespace {

using namespace std::chrono_literals;
using Held = std::unique_lock<std::mutex>;

/// What one stage leaves for the next.
template <class Item>
struct Outlet {
  std::deque<Item> items;
  bool has_ended = false;
  /// It comes after the items.
  std::exception_ptr error;

  Item pop() noexcept {
    Item item = std::move(items.front());
    items.pop_front();
    return item;
  }
};

/// What the three threads share. Releasing data can run foreign code, so none does under the lock.
class Stages {
 public:
  Stages(const LoaderState& recipe, const std::shared_ptr<const Columns>& columns)
      : location_(recipe.spec.location),
        prefetch_(recipe.options.prefetch),
        feeder_(recipe, columns) {}

  void read(Cutter& cutter) noexcept {
    std::exception_ptr error;
    try {
      for (std::vector<Cut> cuts; await_need_of_cuts() && !(cuts = cutter.next(stop_)).empty();
           cuts.clear()) {
        change([&] {
          if (!stop_) std::ranges::move(cuts, std::back_inserter(cuts_.items));
        });
      }
    } catch (...) {
      error = std::current_exception();
    }
    change([&] { cuts_.has_ended = true, cuts_.error = error; });
  }

  void feed() noexcept {
    const Background background{stop_};
    std::exception_ptr error;
    try {
      while (const std::optional<Cut> cut = await_cut()) feed_or_leave(*cut);
    } catch (...) {
      error = std::current_exception();
    }
    Held lock{mutex_};
    loaded_.has_ended = true;
    loaded_.error = error ? error : cuts_.error;
    changed_.notify_all();
    changed_.wait(lock, [&] { return stop_.load(); });
    lock.unlock();
    let_go();
  }

  /// Returns once `take` has an answer.
  void await_batch() {
    latest_.hand_over();
    HostWait wait{"a loader's next batch"};
    const auto has_answer = [&] { return !loaded_.items.empty() || loaded_.has_ended; };
    for (change([&] { is_awaited_ = true; });; wait.check()) {
      Pool::of(*location_.backend, location_.space).reclaim();
      Held lock{mutex_};
      if (has_answer()) return;
      if (left_) {
        lock.unlock();
        return feed_what_was_left(wait);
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
    latest_ = std::move(next.ticket);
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

  bool await_need_of_cuts() {
    Held lock{mutex_};
    changed_.wait(lock, [&] { return stop_ || cuts_.items.size() < 2; });
    return !stop_;
  }

  /// No value at the end.
  std::optional<Cut> await_cut() {
    Held lock{mutex_};
    changed_.wait(lock, [&] {
      const bool is_wanted = std::ssize(loaded_.items) < std::max(prefetch_, is_awaited_ ? 1 : 0);
      return stop_ || (!left_ && (cuts_.items.empty() ? cuts_.has_ended : is_wanted));
    });
    if (stop_ || cuts_.items.empty()) return std::nullopt;
    changed_.notify_all();
    return cuts_.pop();
  }

  void feed_or_leave(const Cut& cut) {
    auto nap = 100us;
    const auto pause = [&] {
      if (!is_exiting) location_.backend->attached<Quarantine>().collect();
      Held lock{mutex_};
      if (stop_) throw Background::Stopped{};
      const bool is_quiet = changed_.wait_for(lock, nap) == std::cv_status::timeout;
      nap = is_quiet ? std::min<decltype(nap)>(2 * nap, 10ms) : 100us;
    };
    try {
      Loaded loaded = feeder_.feed(cut, pause);
      change([&] { loaded_.items.push_back(std::move(loaded)); });
    } catch (const Error& error) {
      if (!error.retryable()) throw;
      // Only the consumer's thread may collect, or call the user's hook, to find memory.
      change([&] { left_ = cut; });
    }
  }

  /// The feeding thread keeps still until this has worked.
  void feed_what_was_left(HostWait& wait) {
    Loaded loaded = feeder_.feed(left_.value(), [&] {  // NOLINT(bugprone-unchecked-optional-access)
      location_.backend->attached<Quarantine>().collect();
      wait.pause();
    });
    std::optional<Cut> done;
    change([&] {
      loaded_.items.push_back(std::move(loaded));
      done.swap(left_);
    });
  }

  /// A batch whose copy is known to have ended is free at once.
  void let_go() noexcept {
    try {
      for (const Loaded& each : loaded_.items)
        synchronize(each.batch.data->ready, "a loader's last copy");
    } catch (...) {  // NOLINT(bugprone-empty-catch): the quarantine then keeps them
    }
    loaded_.items.clear();
    cuts_.items.clear();
    left_.reset();
    feeder_.finish();
  }

  ResolvedDevice location_;
  int prefetch_;
  Feeder feeder_;
  /// Of the batch that the consumer has now.
  Budget::Ticket latest_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> stop_ = false;
  bool is_awaited_ = false;
  Outlet<Cut> cuts_;
  std::optional<Cut> left_;
  Outlet<Loaded> loaded_;
};

class Pass final : public ChunkSource {
 public:
  Pass(const LoaderState& recipe, const std::shared_ptr<const Columns>& columns)
      : ChunkSource(columns->delivered, recipe.spec.location.device.type()),
        running_(new Running{std::make_shared<Stages>(recipe, columns)}) {}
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

  void start(std::shared_ptr<Cutter> cutter, const Loader::Executor& reading) {
    const auto& stages = running_->stages;
    running_->threads.reserve(2);
    running_->threads.emplace_back([stages] { name_this_thread("nock-feed"), stages->feed(); });
    std::function<void()> read = [stages, cutter = std::move(cutter)]() mutable {
      // The source is released here, whenever the function itself goes.
      if (const auto own = std::exchange(cutter, nullptr)) stages->read(*own);
    };
    if (reading) return reading(std::move(read));
    running_->threads.emplace_back(
        [read = std::move(read)] { name_this_thread("nock-read"), read(); });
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

ChunkSourcePtr start_pass(const LoaderState& recipe, ChunkSourcePtr source, std::uint64_t epoch,
                          const Loader::Executor& reading) {
  recipe.spec.location.backend->probe();
  const auto columns = std::make_shared<const Columns>(recipe, source->field());
  auto pass = std::make_unique<Pass>(recipe, columns);
  pass->start(std::make_shared<Cutter>(std::move(source), recipe.options, columns, epoch), reading);
  return pass;
}

}  // namespace nock::detail
