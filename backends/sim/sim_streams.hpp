/// `SimStreams` runs a simulated device's queued work on host threads.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "device/backend.hpp"

namespace nock::detail {

/// The streams and events of one simulated device, ordered as CUDA orders them. Each stream is a
/// thread. Handles are numbers, so a stale one is an error rather than a crash. Streams 0, 1 and 2
/// are one default stream.
class SimStreams {
 public:
  /// Work runs on its stream's thread, while every other operation of the device is blocked.
  using Work = std::function<void()>;

  /// Once `device` is gone, queued work is dropped.
  explicit SimStreams(const Backend& device) : device_(device) {}

  StreamHandle create_stream();
  void destroy_stream(StreamHandle handle);
  void enqueue(StreamHandle handle, Work work);
  void stall(StreamHandle handle);
  void resume(StreamHandle handle);

  EventHandle create_event();
  void destroy_event(EventHandle handle);
  void record(EventHandle event, StreamHandle stream);
  void record_all(EventHandle event);
  bool is_done(EventHandle event);
  void wait(StreamHandle stream, EventHandle event);

  /// Runs `action` while no work is running.
  void between_work(const std::function<void()>& action);

 private:
  struct StreamState;
  struct Position {
    std::shared_ptr<StreamState> state;
    int64_t position;
  };
  struct Step {
    Work work = {};
    std::vector<Position> after = {};
    bool is_stall = false;
  };
  struct StreamState {
    std::deque<Step> steps;
    int64_t finished = 0;
    bool stalled = false;
    bool destroyed = false;
  };

  static bool reached(const std::vector<Position>& points) noexcept;
  static Position end_of(const std::shared_ptr<StreamState>& state) noexcept;
  const std::shared_ptr<StreamState>& state(StreamHandle handle);
  std::vector<Position>& points(EventHandle handle);
  void start(std::uintptr_t number);
  void push(StreamHandle handle, Step step);
  void serve(std::uintptr_t number, const std::shared_ptr<StreamState>& state) noexcept;
  void drop_all() noexcept;

  const Backend& device_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::uintptr_t, std::shared_ptr<StreamState>> states_;
  std::map<std::uintptr_t, std::vector<Position>> events_;
};

}  // namespace nock::detail
