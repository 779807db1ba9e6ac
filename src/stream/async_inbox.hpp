#pragma once

#include <deque>
#include <mutex>

#include "stream/chunk_source.hpp"

namespace nock::detail {

/// The handler of an async stream, and the arrays that it has received. The producer's threads
/// only queue them; they are imported by the thread that reads them.
class AsyncInbox {
 public:
  /// When the last copy of the result goes, the stream is cancelled.
  static std::shared_ptr<AsyncInbox> make(int64_t credit);
  /// Waits for the schema.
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

  /// Keeps calls to the producer apart from `release`, which a call may itself lead to.
  std::recursive_mutex producer_mutex_;
  ArrowAsyncProducer* producer_ = nullptr;
  /// From `hand_out` until `release`.
  std::shared_ptr<AsyncInbox> held_by_producer_;

  std::mutex mutex_;
  FieldPtr field_;
  ArrowDeviceType device_type_ = ARROW_DEVICE_CPU;
  std::deque<Owned<ArrowDeviceArray>> arrays_;
  std::exception_ptr error_;
  /// The producer may yet explain a failed extraction.
  bool error_is_provisional_ = false;
  bool finished_ = false;
  bool abandoned_ = false;
};

}  // namespace nock::detail
