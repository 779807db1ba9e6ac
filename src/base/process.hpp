/// State that must survive `fork` and `exit`.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <optional>

namespace nock::detail {

/// The one `T` of the process. It is never destroyed, because releases can arrive during exit.
template <class T>
T& immortal() {
  alignas(T) static std::byte storage[sizeof(T)];  // NOLINT(*-avoid-c-arrays)
  static T* const instance = new (storage) T;
  return *instance;
}

/// Differs between a process and its forked children.
std::uint32_t fork_generation() noexcept;

/// A mutex that a forked child never inherits in the locked state. Whoever holds one takes no
/// other, and calls no foreign code.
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

/// A user's callback, which may be replaced while other threads run it.
template <class Signature>
class Hook {
 public:
  using Function = std::function<Signature>;

  void set(Function function) {
    auto other = function ? std::make_shared<const Function>(std::move(function)) : nullptr;
    const Lock lock{mutex_};
    function_.swap(other);
  }
  [[nodiscard]] std::shared_ptr<const Function> get() noexcept {
    const Lock lock{mutex_};
    return function_;
  }

 private:
  ForkSafeMutex mutex_;
  std::shared_ptr<const Function> function_;
};

/// The value of an environment variable. Throws unless it is unset, empty or a positive number.
std::optional<double> positive_setting(const char* variable);

}  // namespace nock::detail
