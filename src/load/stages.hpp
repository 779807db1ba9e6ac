/// The queues between a loader's threads, and the loop that each thread runs.
#pragma once

#include <condition_variable>

#include "load/feeder.hpp"
#include "load/window_uploader.hpp"

namespace nock::detail {

/// The state that a pass's threads share. Releasing data can run foreign code, so no thread does
/// that under the lock.
class Stages {
 public:
  /// `key` is the feeder's.
  Stages(const std::shared_ptr<const LoaderState>& state,
         const std::shared_ptr<const Columns>& columns, std::uint64_t key);

  /// Returns whether `upload` needs a thread.
  [[nodiscard]] bool uploads_windows() const noexcept { return uploads_windows_; }

  /// Each of these is one thread's whole work.
  void read(Rebatcher& rebatcher) noexcept;
  void upload() noexcept;
  void feed() noexcept;
  /// Stands in for `read` and `upload`, in a pass whose rows are all in the cache.
  void skip_reading();

  /// Returns once `take` has an answer. The consumer calls these two.
  void await_batch();
  std::optional<ArrayResult> take();
  void stop() noexcept;

 private:
  using Held = std::unique_lock<std::mutex>;

  /// What one stage leaves for the next.
  template <class Item>
  struct Queue {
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

  /// Runs `action` under the lock, and wakes each thread that can then go on.
  template <class Action>
  void change(const Action& action);
  [[nodiscard]] bool can_read() const noexcept;
  [[nodiscard]] bool can_upload() const noexcept;
  [[nodiscard]] bool can_feed() const noexcept;
  [[nodiscard]] bool has_answer() const noexcept;

  bool await_work();
  void step_or_defer();
  void step(const std::function<void()>& pause);
  template <class Item>
  void drop_items(Queue<Item>& queue) noexcept;

  std::shared_ptr<const LoaderState> state_;
  bool uploads_windows_;
  std::unique_ptr<Feeder> feeder_;
  /// The reservation of the batch that the consumer has now.
  Budget::Reservation latest_;

  std::mutex mutex_;
  std::condition_variable reader_;
  std::condition_variable uploader_;
  std::condition_variable feeding_;
  std::condition_variable consumer_;
  std::atomic<bool> stop_ = false;
  /// True while the feeder waits for room in its budget.
  std::atomic<bool> is_over_budget_ = false;
  Queue<Window> read_;
  Queue<Window> uploaded_;
  Queue<Window>& to_feed_ = uploads_windows_ ? uploaded_ : read_;
  Queue<Loaded> loaded_;
  bool is_awaited_ = false;
  bool is_feeder_busy_ = false;
  bool is_uploading_ = false;
  /// Says why a step of the feeder failed. Until the consumer's thread has retried it with success,
  /// the feeder belongs to that thread, and no window is uploaded.
  std::optional<Receipt> shortage_;
  /// The feeder works while fewer batches than this are waiting.
  int64_t wanted_batches_;
};

}  // namespace nock::detail
