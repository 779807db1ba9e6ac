/// Backends open their vendor's library with `dlopen`, and bind its functions by name.
#pragma once

#include <dlfcn.h>

#include <string>

namespace nock::detail {

/// A vendor's library, opened at run time so that one binary works with and without it. It is never
/// closed.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name)
      : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (!handle_) problem_ = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread
  }

  explicit operator bool() const noexcept { return handle_ != nullptr; }
  /// Returns why the library did not open.
  [[nodiscard]] const std::string& problem() const noexcept { return problem_; }

  template <class Function>
  void bind(Function& function, const char* symbol) noexcept {
    function = reinterpret_cast<Function>(dlsym(handle_, symbol));
    if (!function) missing_ = symbol;
  }
  /// Returns a symbol that `bind` did not find, or null.
  [[nodiscard]] const char* missing() const noexcept { return missing_; }

 private:
  void* handle_;
  std::string problem_;
  const char* missing_ = nullptr;
};

}  // namespace nock::detail

// These macros declare and bind each entry in a list of a vendor's functions. The vendor's header
// may turn a name into a versioned one, and the member and the lookup then both get that name.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NOCK_DECLARE_FUNCTION(function) decltype(&::function) function;
#define NOCK_QUOTE(symbol) #symbol
#define NOCK_BIND_FUNCTION(function) library.bind(functions.function, NOCK_QUOTE(function));
