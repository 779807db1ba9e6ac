/// The consumer's side of Arrow's async device stream.
#pragma once

#include <deque>
#include <mutex>

#include "stream/chunk_source.hpp"

namespace nock::detail {

/// The handler of an async stream, and the arrays that it has received. The producer's threads
/// only queue them; they are imported by the thread that reads them.
class AsyncInbox {
 public:
  /// Makes an inbox. When the last copy of the returned pointer goes, the stream is cancelled.
  static std::shared_ptr<AsyncInbox> make(int64_t credit);
  /// Waits for the schema, and returns the inbox as a source of chunks.
  static ChunkSourcePtr source(std::shared_ptr<AsyncInbox> inbox, Patience patience);

  explicit AsyncInbox(int64_t credit);
  ArrowAsyncDeviceStreamHandler* hand_out();

 private:
  class Source;

  static AsyncInbox& of(ArrowAsyncDeviceStreamHandler* handler) noexcept;
  static int on_schema(ArrowAsyncDeviceStreamHandler* handler, ArrowSchema* schema) noexcept;
  static int on_next_task(ArrowAsyncDeviceStreamHandler* handler, ArrowAsyncTask* task,
                          const char* metadata) noexcept;
  static void on_error(ArrowAsyncDeviceStreamHandler* handler, int code, const char* message,
                       const char* metadata) noexcept;
  static void release(ArrowAsyncDeviceStreamHandler* handler) noexcept;

  /// Runs `action`, and makes what it throws the stream's error. Returns an errno value.
  template <class Action>
  int noting_errors(const Action& action) noexcept;
  void await(Patience patience, bool schema_suffices);
  void request(int64_t count) noexcept;
  void cancel() noexcept;
  void abandon() noexcept;

  ArrowAsyncDeviceStreamHandler handler_;
  int64_t credit_;
  std::weak_ptr<AsyncInbox> self_;

  /// Keeps calls to the producer apart from `release`. It is recursive because such a call may
  /// itself lead to `release`.
  std::recursive_mutex producer_mutex_;
  ArrowAsyncProducer* producer_ = nullptr;
  /// Keeps the inbox alive from `hand_out` until `release`.
  std::shared_ptr<AsyncInbox> held_by_producer_;

  std::mutex mutex_;
  FieldPtr field_;
  ArrowDeviceType device_type_ = ARROW_DEVICE_CPU;
  std::deque<Owned<ArrowDeviceArray>> arrays_;
  std::exception_ptr error_;
  /// Set after a failed extraction, which the producer may yet explain with an error of its own.
  bool error_is_provisional_ = false;
  bool finished_ = false;
  bool abandoned_ = false;
};

}  // namespace nock::detail
