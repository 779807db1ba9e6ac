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

bool SimStreams::reached(const std::vector<Position>& points) noexcept {
  return std::ranges::all_of(points,
                             [](const Position& p) { return p.state->finished >= p.position; });
}

SimStreams::Position SimStreams::end_of(const std::shared_ptr<StreamState>& state) noexcept {
  return {state, state->finished + std::ssize(state->steps)};
}

const std::shared_ptr<SimStreams::StreamState>& SimStreams::state(StreamHandle handle) {
  const std::uintptr_t key = number(handle) <= last_default_stream ? 0 : number(handle);
  if (key == 0 && !states_.contains(0)) start(0);
  const auto found = states_.find(key);
  if (found != states_.end() && !found->second->destroyed) return found->second;
  throw DeviceError{str_cat(address_text(handle), " is no stream of ", device_.name())};
}

std::vector<SimStreams::Position>& SimStreams::points(EventHandle handle) {
  const auto found = events_.find(number(handle));
  if (found != events_.end()) return found->second;
  throw DeviceError{str_cat(address_text(handle), " is no event of ", device_.name())};
}

void SimStreams::start(std::uintptr_t number) {
  const auto entry = states_.emplace(number, std::make_shared<StreamState>()).first;
  try {
    std::thread{&SimStreams::serve, this, number, entry->second}.detach();
  } catch (...) {
    states_.erase(entry);
    throw;
  }
}

void SimStreams::serve(std::uintptr_t number, const std::shared_ptr<StreamState>& state) noexcept {
  std::unique_lock lock{mutex_};
  for (;;) {
    changed_.wait(lock, [&] {
      if (state->steps.empty()) return state->destroyed;
      const Step& next = state->steps.front();
      return next.is_stall ? !state->stalled : reached(next.after);
    });
    if (state->steps.empty()) break;
    if (const Work& work = state->steps.front().work) work();
    state->steps.pop_front();
    ++state->finished;
    if (device_.is_gone()) drop_all();
    changed_.notify_all();
  }
  states_.erase(number);
}

void SimStreams::drop_all() noexcept {
  for (const auto& [number, state] : states_) {
    state->finished += std::ssize(state->steps);
    state->steps.clear();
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
  state(handle)->steps.push_back(std::move(step));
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
  StreamState& destroyed = *state(handle);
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
  state(handle)->stalled = true;
  push(handle, {.is_stall = true});
}

void SimStreams::resume(StreamHandle handle) {
  const Lock lock{mutex_};
  state(handle)->stalled = false;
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
  points(event) = {end_of(state(stream))};
}

void SimStreams::record_all(EventHandle event) {
  const Lock lock{mutex_};
  std::vector<Position> ends;
  for (const auto& [number, state] : states_) {
    if (!state->steps.empty()) ends.push_back(end_of(state));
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
