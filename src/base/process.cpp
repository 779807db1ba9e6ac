#include "base/process.hpp"

#include <pthread.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "base/strings.hpp"
#include "nock/error.hpp"

namespace nock::detail {

/// Holds every `ForkSafeMutex` across `fork`.
class ForkGuard {
 public:
  ForkGuard() noexcept {
    // Registration fails only when memory runs out, and forks are then merely as unsafe as usual.
    static_cast<void>(pthread_atfork(lock_all, unlock_all, enter_child));
  }

  void add(ForkSafeMutex* mutex) noexcept {
    const Lock lock{list_mutex_};
    mutex->next_ = std::exchange(first_, mutex);
  }
  void remove(ForkSafeMutex* mutex) noexcept {
    const Lock lock{list_mutex_};
    ForkSafeMutex** link = &first_;
    while (*link && *link != mutex) link = &(*link)->next_;
    *link = mutex->next_;
  }
  [[nodiscard]] std::uint32_t generation() const noexcept { return generation_; }

 private:
  static void lock_all() noexcept {
    auto& self = immortal<ForkGuard>();
    self.list_mutex_.lock();
    for (auto* mutex = self.first_; mutex; mutex = mutex->next_) mutex->lock();
  }
  static void unlock_all() noexcept {
    auto& self = immortal<ForkGuard>();
    for (auto* mutex = self.first_; mutex; mutex = mutex->next_) mutex->unlock();
    self.list_mutex_.unlock();
  }
  static void enter_child() noexcept {
    ++immortal<ForkGuard>().generation_;
    unlock_all();
  }

  std::mutex list_mutex_;
  ForkSafeMutex* first_ = nullptr;
  std::atomic<std::uint32_t> generation_ = 0;
};

std::uint32_t fork_generation() noexcept { return immortal<ForkGuard>().generation(); }

ForkSafeMutex::ForkSafeMutex() noexcept { immortal<ForkGuard>().add(this); }
ForkSafeMutex::~ForkSafeMutex() { immortal<ForkGuard>().remove(this); }

std::string_view setting(const char* variable) noexcept {
  const char* found = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return found ? found : "";
}

bool is_switched_on(const char* variable) noexcept {
  return !setting(variable).empty() && setting(variable) != "0";
}

std::optional<double> positive_setting(const char* variable) {
  const std::string_view given = setting(variable);
  if (given.empty()) return std::nullopt;
  double value = 0;
  if (std::from_chars(given.begin(), given.end(), value).ptr != given.end() || !(value > 0)) {
    throw InvalidArgument{str_cat(variable, " must be a positive number, not ", quote(given))};
  }
  return value;
}

}  // namespace nock::detail
