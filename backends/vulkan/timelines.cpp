#include "vulkan/timelines.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "base/strings.hpp"
#include "device/host_wait.hpp"

namespace nock::detail::vk {
namespace {

/// Counts the threads that submit in the background. Exit waits up to a second for them, since they
/// must have left Vulkan before it shuts down.
class Threads {
 public:
  Threads() {
    if (std::atexit([] { immortal<Threads>().await_all(); }) != 0) throw std::bad_alloc{};
  }

  std::atomic<int> running = 0;

 private:
  void await_all() const noexcept {
    is_exiting = true;
    const auto deadline = Clock::now() + std::chrono::seconds{1};
    while (running > 0 && generation_ == fork_generation() && Clock::now() < deadline)
      std::this_thread::yield();
  }

  std::uint32_t generation_ = fork_generation();
};

bool is_submitted(Timelines::Position position) noexcept {
  return position.line->submitted >= position.value;
}

}  // namespace

std::unique_lock<std::mutex> Timelines::enter() {
  // A forked child must not touch the lock, and a shutdown may come while this waits for it.
  backend_.require_alive();
  std::unique_lock lock{mutex_};
  backend_.require_alive();
  if (!pool_) {
    const VkCommandPoolCreateInfo info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                       gpu_.queue_family};
    gpu_.check(gpu_.vkCreateCommandPool(gpu_.device, &info, nullptr, &pool_),
               "vkCreateCommandPool");
  }
  if (lines_.empty()) add_line().is_taken = true;
  return lock;
}

Timelines::Timeline& Timelines::add_line() {
  std::list<Timeline> added(1);
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 0};
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
  gpu_.check(gpu_.vkCreateSemaphore(gpu_.device, &info, nullptr, &added.front().semaphore),
             "vkCreateSemaphore");
  lines_.splice(lines_.end(), added);
  return lines_.back();
}

Timelines::Timeline& Timelines::line_of(StreamHandle stream) {
  if (is_queue(stream)) return lines_.front();
  for (Timeline& line : lines_) {
    if (&line == stream && line.is_taken) return line;
  }
  throw DeviceError{
      str_cat(address_text(stream), " is neither a stream nor the queue of ", gpu_.name)};
}

StreamHandle Timelines::create_stream() {
  const auto lock = enter();
  const auto spare = std::ranges::find_if(lines_, [](const Timeline& line) {
    return !line.is_taken && !line.open && line.submitted == line.end();
  });
  Timeline& line = spare == lines_.end() ? add_line() : *spare;
  line.is_taken = true;
  return &line;
}

void Timelines::destroy_stream(StreamHandle stream) {
  const auto lock = enter();
  Timeline& line = line_of(stream);
  line.is_taken = false;
  close(line);
}

Timelines::Step& Timelines::open_step(Timeline& line, bool is_wait) {
  if (is_wait && line.open && !line.open->copies.empty()) line.seal();
  return line.open ? *line.open : line.open.emplace(Step{});
}

Timelines::Position Timelines::close(Timeline& line) {
  line.seal();
  advance();
  return {&line, line.end()};
}

void Timelines::copy(StreamHandle stream, const Copy& copy) {
  const auto lock = enter();
  Timeline& line = line_of(stream);
  open_step(line, false).copies.push_back(copy);
  // The application may submit its own work next.
  if (is_queue(stream)) close(line);
}

void Timelines::wait(StreamHandle stream, std::span<const Position> positions) {
  if (is_queue(stream)) return await_submission(positions);
  const auto lock = enter();
  std::ranges::copy(positions, std::back_inserter(open_step(line_of(stream), true).after));
}

void Timelines::wait(StreamHandle stream, vulkan::Point point) {
  const auto lock = enter();
  open_step(line_of(stream), true).signals_awaited.push_back(point);
}

void Timelines::await_submission(std::span<const Position> positions) {
  for (HostWait wait{"work that the queue must follow to be submitted"};; wait.pause()) {
    const auto lock = enter();
    advance();
    if (std::ranges::all_of(positions, is_submitted)) return;
  }
}

Timelines::Position Timelines::end_of(StreamHandle stream) {
  const auto lock = enter();
  Timeline& line = line_of(stream);
  if (is_queue(stream)) open_step(line, false);
  return close(line);
}

std::vector<Timelines::Position> Timelines::ends() {
  const auto lock = enter();
  open_step(lines_.front(), false);
  std::vector<Position> all;
  for (Timeline& line : lines_) {
    if (line.open || !line.steps.empty()) all.push_back(close(line));
  }
  return all;
}

bool Timelines::has_finished(std::span<const Position> positions) {
  const auto lock = enter();
  advance();
  return std::ranges::all_of(positions, [&](Position position) {
    if (position.line->finished < position.value) reap(*position.line);
    return position.line->finished >= position.value;
  });
}

vulkan::Point Timelines::point_at(Position position) noexcept {
  return {position.line->semaphore, position.value};
}

VkEvent Timelines::set_event() {
  const auto lock = enter();
  const auto info = zeroed<VkEventCreateInfo>(VK_STRUCTURE_TYPE_EVENT_CREATE_INFO);
  VkEvent event = nullptr;
  events_.reserve(events_.size() + 1);
  gpu_.check(gpu_.vkCreateEvent(gpu_.device, &info, nullptr, &event), "vkCreateEvent");
  events_.push_back(event);
  lines_.front().steps.push_back({.to_set = event});
  advance();
  return event;
}

void Timelines::retire(VkEvent event) {
  const auto lock = enter();
  lines_.front().steps.push_back({.to_destroy = event});
  advance();
}

bool Timelines::submit_ready_steps() {
  bool is_held = false;
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    is_held = false;
    for (Timeline& line : lines_) {
      while (line.submitted < line.end() &&
             may_submit(line.steps[line.submitted - line.finished])) {
        // Finished steps are reaped first, so that their command buffers can be reused.
        reap(line);
        submit(line, line.steps[line.submitted - line.finished]);
        has_moved = true;
      }
      is_held = is_held || line.submitted < line.end();
    }
  }
  return is_held;
}

void Timelines::advance() {
  if (!submit_ready_steps() || has_thread_) return;
  auto& threads = immortal<Threads>();
  std::thread{[this, &threads] {
    advance_in_background();
    --threads.running;
  }}.detach();
  ++threads.running;
  has_thread_ = true;
}

/// Polls the steps that are held back, since the application may signal its semaphore while no
/// thread is calling nock.
void Timelines::advance_in_background() noexcept {
  std::unique_lock lock{mutex_};
  // After an error, the next call tries again.
  reporting_errors([&] {
    while (!is_exiting && !backend_.is_gone() && submit_ready_steps()) {
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds{100});
      lock.lock();
    }
  });
  has_thread_ = false;
}

bool Timelines::may_submit(const Step& step) const {
  return std::ranges::all_of(step.after, is_submitted) &&
         std::ranges::all_of(step.signals_awaited, [&](vulkan::Point point) {
           return value_of(point.semaphore) >= point.value;
         });
}

void Timelines::submit(Timeline& line, Step& step) {
  if (!step.commands && !spare_commands_.empty()) {
    step.commands = spare_commands_.back();
    spare_commands_.pop_back();
  } else if (!step.commands) {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    gpu_.check(gpu_.vkAllocateCommandBuffers(gpu_.device, &info, &step.commands),
               "vkAllocateCommandBuffers");
  }
  write_commands(step);

  // These semaphores are already signalled, but waiting for them makes their queues' writes
  // visible.
  std::vector<VkSemaphore> semaphores;
  std::vector<std::uint64_t> values;
  for (const vulkan::Point& point : step.signals_awaited) {
    semaphores.push_back(point.semaphore);
    values.push_back(point.value);
  }
  const std::vector<VkPipelineStageFlags> stages(values.size(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  const auto waits = static_cast<std::uint32_t>(values.size());
  const std::uint64_t next = line.submitted + 1;
  const VkTimelineSemaphoreSubmitInfo timeline{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, waits, values.data(), 1, &next};
  const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          &timeline,
                          waits,
                          semaphores.data(),
                          stages.data(),
                          1,
                          &step.commands,
                          1,
                          &line.semaphore};
  const Lock lock{*gpu_.queue_mutex};
  gpu_.check(gpu_.vkQueueSubmit(gpu_.queue, 1, &info, nullptr), "vkQueueSubmit");
  line.submitted = next;
}

void Timelines::write_commands(const Step& step) const {
  const auto barrier = [&] {
    constexpr VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                              any | VK_ACCESS_HOST_READ_BIT};
    gpu_.vkCmdPipelineBarrier(step.commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                              VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                              &all, 0, nullptr, 0, nullptr);
  };
  const VkCommandBufferBeginInfo once{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                      VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, nullptr};
  gpu_.check(gpu_.vkBeginCommandBuffer(step.commands, &once), "vkBeginCommandBuffer");
  barrier();
  for (const Copy& copy : step.copies) {
    gpu_.vkCmdCopyBuffer(step.commands, copy.from, copy.to, 1, &copy.region);
    barrier();
  }
  if (step.to_set)
    gpu_.vkCmdSetEvent(step.commands, step.to_set, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  gpu_.check(gpu_.vkEndCommandBuffer(step.commands), "vkEndCommandBuffer");
}

void Timelines::reap(Timeline& line) {
  if (line.finished == line.submitted) return;
  for (const std::uint64_t value = std::min(value_of(line.semaphore), line.submitted);
       line.finished < value; ++line.finished) {
    const Step& step = line.steps.front();
    spare_commands_.push_back(step.commands);
    if (std::erase(events_, step.to_destroy) > 0)
      gpu_.vkDestroyEvent(gpu_.device, step.to_destroy, nullptr);
    line.steps.pop_front();
  }
}

std::uint64_t Timelines::value_of(VkSemaphore semaphore) const {
  std::uint64_t value = 0;
  gpu_.check(gpu_.vkGetSemaphoreCounterValue(gpu_.device, semaphore, &value),
             "vkGetSemaphoreCounterValue");
  return value;
}

void Timelines::shut_down() {
  const Lock lock{mutex_};
  HostWait wait{"nock's work on a Vulkan device to end"};
  try {
    for (Timeline& line : lines_) {
      for (reap(line); line.finished < line.submitted; reap(line)) wait.pause();
    }
  } catch (const DeviceLost&) {  // NOLINT(bugprone-empty-catch): then no work is left
  }
  for (const Timeline& line : lines_) gpu_.vkDestroySemaphore(gpu_.device, line.semaphore, nullptr);
  for (VkEvent event : events_) gpu_.vkDestroyEvent(gpu_.device, event, nullptr);
  gpu_.vkDestroyCommandPool(gpu_.device, pool_, nullptr);
}

}  // namespace nock::detail::vk
