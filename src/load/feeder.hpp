/// The loader's last stage, which encodes a window and takes its batches, where they will be used.
#pragma once

#include <deque>

#include "kernels/permutation.hpp"
#include "load/batch_dictionaries.hpp"
#include "load/budget.hpp"
#include "load/copy_pace.hpp"
#include "load/rebatcher.hpp"

namespace nock::detail {

struct Loaded {
  ArrayResult batch;
  /// Of several batches that were made together, the last has the reservation.
  Budget::Reservation reservation = {};
};

/// Makes the batches of one window after another, within a budget. If a window has no room on the
/// device, or the device has no kernels, the host makes the same batches and uploads each. Only one
/// thread may use a feeder at a time.
class Feeder {
 public:
  /// `key` chooses the order of the first window, and each later window has the next key.
  Feeder(std::shared_ptr<const LoaderState> state, std::shared_ptr<const Columns> columns,
         std::uint64_t key);

  [[nodiscard]] bool is_busy() const noexcept { return window_ || !on_host_.empty(); }
  [[nodiscard]] const Budget& budget() const noexcept { return budget_; }
  /// Each of these needs a feeder that is not busy. At the end of the source, a cache has batches.
  void accept(Window window);
  void accept_end();

  /// Does a busy feeder's next piece of work, and returns the batches that it made, if any. It
  /// calls `pause` for as long as the budget has no room. After an error it can be called again.
  std::vector<Loaded> step(const std::function<void()>& pause);

 private:
  std::vector<ArrayResult> make_batches(const MemoryLimiter& limiter);
  [[nodiscard]] bool takes_rows(const Window& window) const noexcept;
  [[nodiscard]] std::vector<DeviceArrayPtr> encoded_chunks(const Window& window) const;
  void add_to_cache(Window& window);
  std::vector<ArrayResult> take_group(const Window& window, const MemoryLimiter& limiter);
  [[nodiscard]] int64_t batches_in_group(const Window& window) const;
  ArrayResult upload(std::span<const DeviceArrayPtr> chunks, const MemoryLimiter& limiter);
  /// Gives a batch its dictionaries and its release mode.
  void complete(DeviceArray& batch) const;
  [[nodiscard]] bool retreat(const OutOfMemory& error);
  void end_window() noexcept;

  std::shared_ptr<const LoaderState> state_;
  const LoadOptions& options_ = state_->options;
  const ResolvedDevice& location_ = state_->spec.location;
  std::shared_ptr<const Columns> columns_;
  std::uint64_t key_;
  Budget budget_;
  BatchDictionaries dictionaries_;
  CopyPace pace_{options_.prefetch};

  /// The rows that this pass has cached so far. It is null once the source has ended.
  std::shared_ptr<CachedRows> filling_;
  /// Interleaving a cache takes memory, so it is left out under a cap, or after a shortage.
  bool may_interleave_ = options_.shuffle && !options_.max_bytes && !is_host(location_.space);
  std::optional<Window> window_;
  Permutation order_;
  /// The window's rows once they are encoded, and how many positions of `order_` have been taken.
  std::vector<DeviceArrayPtr> encoded_;
  int64_t taken_ = 0;
  /// The batches of the latest group, and a limit that falls when a group finds no memory.
  int64_t group_ = 0;
  int64_t group_limit_ = INT64_MAX;
  /// Batches that the host made, and the receipt that says why it did.
  std::deque<DeviceArrayPtr> on_host_;
  Receipt why_on_host_;
  /// The bytes and waits that no batch has reported yet.
  Receipt unreported_;
};

}  // namespace nock::detail
