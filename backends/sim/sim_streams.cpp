#include "sim/sim_streams.hpp"

#include <algorithm>
#include <thread>

#include "base/strings.hpp"

namespace nock::detail {
namespace {

constexpr std::uintptr_t last_default_stream = 2;

/// Returns a handle number that is unique across devices.
std::uintptr_t new_number() noexcept {
  static constinit std::atomic<std::uintptr_t> next = 0x1000;
  return next++;
}

std::uintptr_t number(void* handle) noexcept { return reinterpret_cast<std::uintptr_t>(handle); }
void* handle_of(std::uintptr_t number) noexcept {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

bool SimStreams::reached(const std::vector<Point>& points) noexcept {
  return std::ranges::all_of(points, [](const Point& p) { return p.line->finished >= p.position; });
}

SimStreams::Point SimStreams::end_of(const std::shared_ptr<Line>& line) noexcept {
  return {line, line->finished + std::ssize(line->steps)};
}

const std::shared_ptr<SimStreams::Line>& SimStreams::line(StreamHandle handle) {
  const std::uintptr_t key = number(handle) <= last_default_stream ? 0 : number(handle);
  if (key == 0 && !lines_.contains(0)) start(0);
  const auto found = lines_.find(key);
  if (found != lines_.end() && !found->second->destroyed) return found->second;
  throw DeviceError{str_cat(address_text(handle), " is no stream of ", device_.name())};
}

std::vector<SimStreams::Point>& SimStreams::points(EventHandle handle) {
  const auto found = events_.find(number(handle));
  if (found != events_.end()) return found->second;
  throw DeviceError{str_cat(address_text(handle), " is no event of ", device_.name())};
}

void SimStreams::start(std::uintptr_t number) {
  const auto entry = lines_.emplace(number, std::make_shared<Line>()).first;
  try {
    std::thread{&SimStreams::serve, this, number, entry->second}.detach();
  } catch (...) {
    lines_.erase(entry);
    throw;
  }
}

void SimStreams::serve(std::uintptr_t number, const std::shared_ptr<Line>& line) noexcept {
  std::unique_lock lock{mutex_};
  for (;;) {
    changed_.wait(lock, [&] {
      if (line->steps.empty()) return line->destroyed;
      const Step& next = line->steps.front();
      return next.is_stall ? !line->stalled : reached(next.after);
    });
    if (line->steps.empty()) break;
    if (const Work& work = line->steps.front().work) work();
    line->steps.pop_front();
    ++line->finished;
    if (device_.is_gone()) drop_all();
    changed_.notify_all();
  }
  lines_.erase(number);
}

void SimStreams::drop_all() noexcept {
  for (const auto& [number, line] : lines_) {
    line->finished += std::ssize(line->steps);
    line->steps.clear();
  }
  changed_.notify_all();
}

void SimStreams::between_work(const std::function<void()>& action) {
  const Lock lock{mutex_};
  action();
  if (device_.is_gone()) drop_all();
}

void SimStreams::push(StreamHandle handle, Step step) {
  device_.require_alive();
  line(handle)->steps.push_back(std::move(step));
  changed_.notify_all();
}

StreamHandle SimStreams::create_stream() {
  const Lock lock{mutex_};
  const std::uintptr_t made = new_number();
  start(made);
  return handle_of(made);
}

void SimStreams::destroy_stream(StreamHandle handle) {
  const Lock lock{mutex_};
  Line& destroyed = *line(handle);
  destroyed.destroyed = true;
  destroyed.stalled = false;
  changed_.notify_all();
}

void SimStreams::enqueue(StreamHandle handle, Work work) {
  const Lock lock{mutex_};
  push(handle, {.work = std::move(work)});
}

void SimStreams::stall(StreamHandle handle) {
  const Lock lock{mutex_};
  line(handle)->stalled = true;
  push(handle, {.is_stall = true});
}

void SimStreams::resume(StreamHandle handle) {
  const Lock lock{mutex_};
  line(handle)->stalled = false;
  changed_.notify_all();
}

EventHandle SimStreams::create_event() {
  const Lock lock{mutex_};
  return handle_of(events_.try_emplace(new_number()).first->first);
}

void SimStreams::destroy_event(EventHandle handle) {
  const Lock lock{mutex_};
  points(handle);
  events_.erase(number(handle));
}

void SimStreams::record(EventHandle event, StreamHandle stream) {
  const Lock lock{mutex_};
  points(event) = {end_of(line(stream))};
}

void SimStreams::record_all(EventHandle event) {
  const Lock lock{mutex_};
  std::vector<Point> ends;
  for (const auto& [number, line] : lines_) {
    if (!line->steps.empty()) ends.push_back(end_of(line));
  }
  points(event) = std::move(ends);
}

bool SimStreams::is_done(EventHandle event) {
  const Lock lock{mutex_};
  // Work that was dropped when the device was lost must not count as finished.
  device_.require_alive();
  return reached(points(event));
}

void SimStreams::wait(StreamHandle stream, EventHandle event) {
  const Lock lock{mutex_};
  push(stream, {.after = points(event)});
}

}  // namespace nock::detail
