/// `Timelines` builds CUDA-like streams on top of a single Vulkan queue.
#pragma once

#include <deque>
#include <list>
#include <vector>

#include "device/backend.hpp"
#include "vulkan/functions.hpp"

namespace nock::detail::vk {

/// Runs any number of streams on one queue. Each stream is a `Timeline`: a timeline semaphore and
/// the steps that signal it. A `Step` is one submission.
///
/// A queue runs in order, so a wait on it would hold every stream back. Instead a step stays on the
/// host until it has nothing to wait for: until the steps before it have been submitted, and the
/// application's semaphores have been signalled. Barriers at both ends of each step do the rest.
class Timelines {
 public:
  struct Timeline;
  struct Position {
    Timeline* line;
    std::uint64_t value;
  };
  struct Copy {
    VkBuffer from;
    VkBuffer to;
    VkBufferCopy region;
  };

  Timelines(const Gpu& gpu, const Backend& backend) : gpu_(gpu), backend_(backend) {}

  StreamHandle create_stream();
  void destroy_stream(StreamHandle stream);
  /// Returns whether the handle stands for the queue itself, with whatever the application submits
  /// to it.
  [[nodiscard]] bool is_queue(StreamHandle stream) const noexcept {
    return !stream || stream == gpu_.queue;
  }

  void copy(StreamHandle stream, const Copy& copy);
  void wait(StreamHandle stream, std::span<const Position> positions);
  void wait(StreamHandle stream, vulkan::Point point);
  /// Returns the position after the stream's work so far, and submits as much of that work as it
  /// can.
  Position end_of(StreamHandle stream);
  std::vector<Position> ends();

  [[nodiscard]] bool has_finished(std::span<const Position> positions);
  [[nodiscard]] static vulkan::Point point_at(Position position) noexcept;

  /// Returns a `VkEvent` that the queue sets after all that has been submitted to it.
  VkEvent set_event();
  /// Destroys the event once the queue has run all that has been submitted so far.
  void retire(VkEvent event);

  /// Waits for what has been submitted, and destroys everything. The backend must be gone already.
  void shut_down();

  struct Step {
    std::vector<Position> after = {};
    std::vector<vulkan::Point> signals_awaited = {};
    std::vector<Copy> copies = {};
    VkEvent to_set = nullptr;
    VkEvent to_destroy = nullptr;
    VkCommandBuffer commands = nullptr;
  };

  struct Timeline {
    VkSemaphore semaphore = nullptr;
    bool is_taken = false;
    /// The step that work is still being added to.
    std::optional<Step> open;
    /// The closed steps that have not finished. The first signals `finished + 1`, and so on.
    std::deque<Step> steps;
    std::uint64_t finished = 0;
    std::uint64_t submitted = 0;

    [[nodiscard]] std::uint64_t end() const noexcept { return finished + steps.size(); }
    void seal() {
      if (open) steps.push_back(std::move(*open));
      open.reset();
    }
  };

 private:
  [[nodiscard]] std::unique_lock<std::mutex> enter();
  Timeline& add_line();
  Timeline& line_of(StreamHandle stream);
  /// Returns the line's open step. A wait gets a new step if the open one has copies already.
  static Step& open_step(Timeline& line, bool is_wait);
  Position close(Timeline& line);
  void await_submission(std::span<const Position> positions);

  /// Submits every step that is ready. Returns whether any step is still held back.
  bool submit_ready_steps();
  void advance();
  void advance_in_background() noexcept;
  [[nodiscard]] bool may_submit(const Step& step) const;
  void submit(Timeline& line, Step& step);
  void write_commands(const Step& step) const;
  void reap(Timeline& line);
  [[nodiscard]] std::uint64_t value_of(VkSemaphore semaphore) const;

  const Gpu& gpu_;
  const Backend& backend_;
  std::mutex mutex_;
  VkCommandPool pool_ = nullptr;
  std::vector<VkCommandBuffer> spare_commands_;
  std::vector<VkEvent> events_;
  /// The first line stands for the queue itself.
  std::list<Timeline> lines_;
  bool has_thread_ = false;
};

}  // namespace nock::detail::vk
