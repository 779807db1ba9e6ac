/// `Call` is one call of the program to the CUDA driver, caught on its way there.
///
/// The driver's functions take integers, pointers and a few structs, so sixteen machine words hold
/// the arguments of any of them. One wrapper therefore serves them all, in all of their versions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>

namespace nock::run {

using Word = std::uintptr_t;
using Words = std::array<Word, 16>;
/// This is a `CUresult`. The file that exports the driver's names cannot include cuda.h.
using Result = int;

class Call;
/// A handler may forward or answer its call. If it does neither, the call is forwarded afterwards.
using Handler = void (*)(Call&);

struct EntryPoint {
  /// The function's name without its suffixes, such as "cuMemAlloc".
  std::string name;
  void* in_driver = nullptr;
  Handler handler = nullptr;
  /// True if it came from `cuGetProcAddress`, as all of the CUDA runtime's functions do.
  bool was_looked_up = false;
};

class Call {
 public:
  Call(const EntryPoint& entry, const Words& words, const void* caller) noexcept
      : entry_(entry), words_(words), caller_(caller) {}

  [[nodiscard]] const EntryPoint& entry() const noexcept { return entry_; }
  /// Returns the address that the call returns to.
  [[nodiscard]] const void* caller() const noexcept { return caller_; }

  template <class T>
  [[nodiscard]] T argument(std::size_t index) const noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(words_[index]);  // NOLINT(performance-no-int-to-ptr)
    } else {
      return static_cast<T>(words_[index]);
    }
  }

  /// Calls any function that has the driver's signature for this call.
  Result pass_to(void* function) const noexcept {
    const auto invoke = [&](auto... words) {
      return reinterpret_cast<Result (*)(decltype(words)...)>(function)(words...);
    };
    return std::apply(invoke, words_);
  }

  /// Has the driver answer the call, and returns whether it succeeded.
  bool forward() noexcept;
  /// Answers in the driver's place. The handler reports any fault itself.
  void answer(Result result) noexcept {
    result_ = result;
    is_ours_ = true;
  }

  [[nodiscard]] std::optional<Result> result() const noexcept { return result_; }
  [[nodiscard]] bool was_answered_here() const noexcept { return is_ours_; }

 private:
  const EntryPoint& entry_;
  const Words& words_;
  const void* caller_;
  std::optional<Result> result_;
  bool is_ours_ = false;
};

/// While one of these lives, the thread's calls reach the driver unseen.
class Unseen {
 public:
  Unseen() noexcept;
  ~Unseen();
  Unseen(const Unseen&) = delete;
  Unseen& operator=(const Unseen&) = delete;

  static bool is_on() noexcept;
};

/// Returns one of the driver's own functions, or null if it has none of that name or is not loaded.
void* driver_symbol(const char* name) noexcept;

/// Handles `cuGetProcAddress`, so that the function that it gives is caught too.
void catch_looked_up(Call& call);

/// "dispatch.cpp" defines these two.
Handler handler_for(std::string_view name) noexcept;
Result dispatch(Call call) noexcept;

}  // namespace nock::run

/// Evaluates to a function of cuda.h that older drivers lack, or to null.
#define NOCK_DRIVER_FUNCTION(name) \
  reinterpret_cast<decltype(&::name)>(nock::run::driver_symbol(#name))
