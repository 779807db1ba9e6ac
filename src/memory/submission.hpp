/// Queues nock's work on a stream, and keeps the memory that it uses from being reused too early.
#pragma once

#include <span>

#include "memory/scratch.hpp"

namespace nock::detail {

/// A group of copies and launches on one stream, and all the memory that they use.
///
///     Submission work{stream};
///     const auto table = work.scratch().take<CopyOp>(count);  // Stage the tables.
///     work.keep(source);                                      // Keep the buffers alive.
///     work.launch(CopyArgs{table.data(), count, out});        // Launch.
///     EventPtr done = work.finish();                          // Record.
///
/// After `finish`, the scratch and everything that was kept stay out of reuse until that event is
/// done, whoever lets go of them. If an error comes first, they wait for the whole device instead.
class Submission {
 public:
  explicit Submission(const BoundStream& stream);
  /// Takes over tables that were written before the stream was chosen.
  Submission(const BoundStream& stream, Scratch tables)
      : stream_(stream), scratch_(std::move(tables)) {}
  ~Submission();
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  [[nodiscard]] const BoundStream& stream() const noexcept { return stream_; }
  /// Returns whether the host does the work, in which case it has ended when each call returns.
  [[nodiscard]] bool is_on_host() const noexcept { return !stream_.backend->is_asynchronous(); }

  /// Gives memory that both the host and the work can use. It lasts as long as this object.
  [[nodiscard]] Scratch& scratch() noexcept { return scratch_; }
  /// Returns uninitialised memory for the work alone, which lasts until the work has run.
  std::byte* temporary(int64_t bytes);
  /// Returns an address where the work can read a table from `scratch` without crossing the link.
  std::byte* stage(std::span<std::byte> table);
  /// Does the same for a table that is not in `scratch` yet. An empty table has a null address.
  template <class T>
  const T* stage(const std::vector<T>& table) {
    if (table.empty()) return nullptr;
    return reinterpret_cast<const T*>(stage(std::as_writable_bytes(scratch_.copy_of(table))));
  }
  /// Keeps an allocation alive, unless it is null. Call it before queuing work that uses it.
  void keep(const AllocationPtr& allocation) { kept_.add(allocation); }

  /// Queues the kernel that takes these arguments, unless its grid is empty.
  template <class Args>
  void launch(const Args& args) {
    launch(KernelLaunch{args});
  }
  void launch(const KernelLaunch& launch);
  /// Queues a copy. Neither side is pageable, unless the host does the work.
  void copy(std::byte* to, const std::byte* from, int64_t bytes);

  /// Returns an event after the work so far, or null if the host did the work.
  EventPtr record();
  /// Blocks the host until the work so far has run. `what` completes the phrase "waiting for".
  void await(const char* what) { synchronize(record(), what); }
  /// Ends the submission, and returns the event after all of its work.
  EventPtr finish() { return finish(record()); }
  /// Ends it with `event`, which is behind all of the work and is the one that callers will wait
  /// for.
  EventPtr finish(EventPtr event);

 private:
  /// Call this before each vendor call, since a call that fails may have queued work too.
  void note_work() noexcept;

  BoundStream stream_;
  Scratch scratch_;
  KeepAlive kept_;
  /// If this event is not null, no work has been queued since it was recorded.
  EventPtr recorded_;
  bool has_unfinished_work_ = false;
};

}  // namespace nock::detail
