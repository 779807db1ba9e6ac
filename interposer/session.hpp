/// `Session` holds all that is known about one process's use of the GPU, from its first use to
/// exit.
#pragma once

#include <unistd.h>

#include "base/process.hpp"
#include "heap.hpp"
#include "launches.hpp"
#include "nock/memory.hpp"

namespace nock::run {

class Session {
 public:
  /// The session, locked. Nothing that takes the GIL may run while one of these lives.
  class Locked {
   public:
    Locked();
    Session* operator->() const noexcept { return &session_; }

   private:
    Unseen unseen_;
    Session& session_;
    std::unique_lock<std::timed_mutex> lock_;
  };

  /// Use `Locked` instead.
  Session();

  static bool has_started() noexcept;
  /// Returns true in a child that was forked after the start, where CUDA does not work.
  static bool is_inherited() noexcept;
  static CUcontext current_context();

  /// Returns the current context's heap, or null without a context or once the process is exiting.
  Heap* current_heap();
  /// Returns the heap of a buffer, or null if that can do no more work.
  Heap* heap_of(const Buffer& buffer);
  /// Returns the buffer that has this address, or that has it in its canaries or its last guard.
  [[nodiscard]] BufferPtr near(Word address) const;
  /// Gives the memory of freed buffers back to the driver, and returns whether there was any.
  bool trim();

  /// Waits for a context that is about to end, and inspects its buffers. If `is_certain`, it also
  /// frees them.
  void before_end(CUcontext context, bool is_certain);
  /// Lets the driver dump a kernel's fault, before the program unloads what the dump needs.
  void await_dump(std::chrono::seconds patience);
  /// Forgets the contexts that have ended.
  void after_end();
  /// Reports the first fatal error of a device. `when` says who noticed it.
  void report_device_fault(CUresult error, const std::string& when, detail::CallSite place = {});

  Launches launches;
  /// Each stream that is capturing a graph holds off the fences, which would break the capture.
  std::multimap<CUstream, std::unique_ptr<HoldCollections>> captures;
  /// The GPU of each pool whose memory is like any other.
  std::map<CUmemoryPool, int> plain_pools;
  /// How many times the program has retained each GPU's primary context, and that context.
  std::map<CUdevice, std::pair<int, CUcontext>> primary_contexts;

  /// Returns events after all work so far, or no value while that would break a graph capture.
  std::optional<std::vector<detail::EventPtr>> fence();

 private:
  friend void finish_process() noexcept;
  friend void report_leaks() noexcept;
  friend void on_abort(int signal);

  void await_kernels(Heap& heap, std::chrono::seconds patience) const;
  void report_unawaited(const DeviceLost& error);
  void report_leaks_of(const detail::Backend* backend) const;

  std::string core_dump_;
  bool dumps_core_ = detail::is_switched_on("CUDA_ENABLE_COREDUMP_ON_EXCEPTION");
  std::timed_mutex mutex_;
  Heap::Index index_;
  std::map<CUcontext, Heap> heaps_;
  bool has_finished_ = false;
  bool has_device_fault_ = false;
};

/// Returns whether the result says that a kernel or the device has failed.
bool is_device_fault(CUresult result) noexcept;
/// Returns text such as "CUDA_ERROR_INVALID_VALUE (1): invalid argument", even before `cuInit`.
std::string describe(CUresult result);

}  // namespace nock::run
