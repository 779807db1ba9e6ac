/// A `libcuda.so.1` that passes another driver off as an older one. It has the functions that nock
/// calls, taken from the library at `NOCK_TEST_DRIVER`, except for those in `NOCK_TEST_HIDDEN`.
#include <dlfcn.h>

#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "cuda/driver.hpp"

#define NOCK_ALL_FUNCTIONS(X) \
  NOCK_DRIVER_FUNCTIONS(X) NOCK_DRIVER_POOL_FUNCTIONS(X) X(cuCtxRecordEvent)

namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value ? value : "";
}

std::map<std::string_view, void*> find_functions() {
  void* driver = dlopen(variable("NOCK_TEST_DRIVER").c_str(), RTLD_NOW | RTLD_LOCAL);
  const std::string hidden = " " + variable("NOCK_TEST_HIDDEN") + " ";
  std::map<std::string_view, void*> found;
#define NOCK_NAME(function) NOCK_QUOTE(function),
  for (const char* name : {NOCK_ALL_FUNCTIONS(NOCK_NAME)}) {
    const bool is_hidden = hidden.find(std::string{" "} + name + " ") != std::string::npos;
    found[name] = driver && !is_hidden ? dlsym(driver, name) : nullptr;
  }
  return found;
}

const auto functions = find_functions();

}  // namespace

// `dlsym` returns what the resolver of an indirect function returns, and so null for a hidden one.
// NOLINTBEGIN(bugprone-macro-parentheses, misc-use-internal-linkage, readability-*)
#define NOCK_FORWARD_AS(function, resolver)                                \
  extern "C" decltype(&function) resolver() {                              \
    return reinterpret_cast<decltype(&function)>(functions.at(#function)); \
  }                                                                        \
  extern "C" [[gnu::ifunc(#resolver)]] decltype(function) function;
#define NOCK_FORWARD(function) NOCK_FORWARD_AS(function, resolve_##function)
NOCK_ALL_FUNCTIONS(NOCK_FORWARD)
// NOLINTEND(bugprone-macro-parentheses, misc-use-internal-linkage, readability-*)
