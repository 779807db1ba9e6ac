/// The loader's second stage, which uploads whole windows. The copy is in "transfer/upload.cpp".
#pragma once

#include "load/copy_pace.hpp"
#include "load/rebatcher.hpp"

namespace nock::detail {

class WindowUploader {
 public:
  explicit WindowUploader(std::shared_ptr<const LoaderState> state) : state_(std::move(state)) {}

  /// Returns whether a pass has work to do on its windows that their device can do.
  static bool is_useful(const LoaderState& state, const Columns& columns) noexcept;
  /// Returns the most bytes that one uploaded window may have. A pass holds two, and the rest of
  /// `max_bytes` is for batches.
  static int64_t room(const LoaderState& state) noexcept;
  /// Returns the window on the device. Throws `OutOfMemory` if it needs more than `room`.
  static ArrayResult upload(const Window& window, const LoaderState& state,
                            int64_t room = size_limit, int threads = all_threads);

  /// Uploads the window, unless it is on the device already. If there is no room for it, its
  /// receipt says so instead.
  void try_upload(Window& window);

 private:
  std::shared_ptr<const LoaderState> state_;
  CopyPace pace_{state_->options.prefetch};
  /// Once a window has been too large for the cap, the batches use all of that, so none is tried.
  std::optional<Receipt> over_cap_;
};

/// Returns the receipt of a window that the host works on, because of `error`.
Receipt no_room_receipt(const Error& error);

}  // namespace nock::detail
