/// Selects the checked mode, from `set_mode` or else from the environment.
#include <algorithm>
#include <array>
#include <atomic>

#include "base/process.hpp"
#include "base/strings.hpp"
#include "nock/error.hpp"
#include "nock/memcheck.hpp"

namespace nock::memcheck {
namespace {

constexpr std::array names{"off", "canary", "guard", "sanitizer"};
constexpr int not_chosen = -1;
constinit std::atomic<int> chosen = not_chosen;

Mode from_environment() {
  const std::string_view given = detail::setting("NOCK_MEMCHECK");
  if (!given.empty()) return mode_named(given);
  return detail::setting("NV_SANITIZER_INJECTION_PORT_BASE").empty() ? Mode::off : Mode::sanitizer;
}

}  // namespace

Mode mode() {
  if (int current = chosen; current == not_chosen) {
    chosen.compare_exchange_strong(current, static_cast<int>(from_environment()));
  }
  return static_cast<Mode>(chosen.load());
}

void set_mode(Mode mode) noexcept { chosen = static_cast<int>(mode); }

const char* name(Mode mode) noexcept { return names[static_cast<std::size_t>(mode)]; }

Mode mode_named(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Mode>(found - names.begin());
  throw InvalidArgument{
      detail::str_cat("there is no NOCK_MEMCHECK mode called ", detail::quote(name),
                      "; the modes are 'off', 'canary', 'guard' and 'sanitizer'")};
}

}  // namespace nock::memcheck
