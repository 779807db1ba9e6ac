/// Process-wide state that must survive `fork` and `exit`, and settings from the environment.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string_view>

namespace nock::detail {

/// Returns the process's only `T`. It is never destroyed, because releases can arrive during exit.
template <class T>
T& immortal() {
  alignas(T) static std::byte storage[sizeof(T)];  // NOLINT(*-avoid-c-arrays)
  static T* const instance = new (storage) T;
  return *instance;
}

/// Returns a number that differs between a process and its forked children.
std::uint32_t fork_generation() noexcept;

/// A mutex that a forked child never inherits in the locked state. A thread that holds one must not
/// take another, or call foreign code.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex() noexcept;
  ~ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;

 private:
  friend class ForkGuard;
  ForkSafeMutex* next_ = nullptr;
};

using Lock = std::lock_guard<std::mutex>;

/// A value that may be replaced while other threads use it.
template <class T>
class Shared {
 public:
  void set(std::shared_ptr<const T> value) noexcept {
    const Lock lock{mutex_};
    value_.swap(value);
  }
  [[nodiscard]] std::shared_ptr<const T> get() noexcept {
    const Lock lock{mutex_};
    return value_;
  }

 private:
  ForkSafeMutex mutex_;
  std::shared_ptr<const T> value_;
};

/// Holds a user's callback, if one is installed.
template <class Signature>
struct Hook : Shared<std::function<Signature>> {
  void install(std::function<Signature> function) {
    this->set(function ? std::make_shared<const std::function<Signature>>(std::move(function))
                       : nullptr);
  }
};

/// True once `exit` has begun, after which a driver may have shut down.
inline constinit std::atomic<bool> is_exiting = false;

/// Returns the value of an environment variable, or an empty string if it is unset.
std::string_view setting(const char* variable) noexcept;
/// Returns whether the variable is set to anything but "" or "0".
bool is_switched_on(const char* variable) noexcept;
/// Returns the variable's number, or no value if it is unset or empty. Throws `InvalidArgument` for
/// anything but a positive number.
std::optional<double> positive_setting(const char* variable);

}  // namespace nock::detail
