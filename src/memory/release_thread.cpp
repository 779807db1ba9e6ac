#include "memory/release_thread.hpp"

#include <pthread.h>

#include <cstdlib>
#include <thread>

#include "memory/manager.hpp"

namespace nock::detail {
namespace {

using namespace std::chrono_literals;

/// This is one more than the fork generation of the process that has the thread.
constinit std::atomic<std::uint32_t> started_in = 0;
constinit std::atomic<int> has_news = 0;
constinit std::atomic<bool> is_collecting = false;

/// Returns whether to look again soon. After an error, the next release causes another try.
bool collect_prompt_imports() noexcept {
  bool are_left = false;
  is_collecting = true;
  for (Backend* backend = Backend::first(); backend && !is_exiting; backend = backend->next()) {
    backend->clean_up([&] {
      Quarantine& quarantine = MemoryManager::of(*backend).quarantine;
      if (quarantine.holds_prompt_imports()) quarantine.collect();
      are_left |= quarantine.holds_prompt_imports();
    });
  }
  is_collecting = false;
  return are_left;
}

void return_imports() {
  static_cast<void>(pthread_setname_np(pthread_self(), "nock-release"));
  const BackgroundThread background{is_exiting};
  for (;;) {
    has_news.wait(0);
    // A program that goes on calling nock collects by itself, and seldom leaves anything to do.
    do {
      std::this_thread::sleep_for(10ms);
      has_news = 0;
    } while (collect_prompt_imports());
  }
}

/// Keeps the thread out of the driver, and out of producers' code, while those shut down.
void stop_at_exit() noexcept {
  is_exiting = true;
  // A release that asks for the GIL of an exiting Python never returns.
  const auto deadline = Clock::now() + 100ms;
  while (is_collecting && Clock::now() < deadline) std::this_thread::yield();
}

}  // namespace

void start_release_thread(const std::function<void(void (*)())>& spawn) {
  const std::uint32_t process = fork_generation() + 1;
  if (started_in == process || started_in.exchange(process) == process) return;
  try {
    if (std::atexit(stop_at_exit) != 0) throw std::bad_alloc{};
    if (spawn) return spawn(return_imports);
    std::thread{return_imports}.detach();
  } catch (...) {
    started_in = 0;
    throw;
  }
}

void wake_release_thread() noexcept {
  if (has_news.exchange(1) == 0) has_news.notify_one();
}

}  // namespace nock::detail
