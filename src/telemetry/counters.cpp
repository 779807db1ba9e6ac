#include "telemetry/counters.hpp"

#include <array>
#include <atomic>

#include "base/strings.hpp"

namespace nock {
namespace {

using detail::Counter;

struct NamedCounter {
  std::string_view name;
  Counter counter;
};

constexpr auto named_counters = std::to_array<NamedCounter>({
    {"bytes_to_device", &Stats::bytes_to_device},
    {"bytes_to_host", &Stats::bytes_to_host},
    {"bytes_on_device", &Stats::bytes_on_device},
    {"bytes_on_host", &Stats::bytes_on_host},
    {"host_waits", &Stats::host_waits},
    {"host_wait_ns", &Stats::host_wait_ns},
    {"timeouts", &Stats::timeouts},
    {"device_losses", &Stats::device_losses},
    {"release_errors", &Stats::release_errors},
    {"live_bytes", &Stats::live_bytes},
    {"quarantined_bytes", &Stats::quarantined_bytes},
    {"reserved_bytes", &Stats::reserved_bytes},
    {"staging_bytes", &Stats::staging_bytes},
    {"pool_hits", &Stats::pool_hits},
    {"pool_misses", &Stats::pool_misses},
    {"collections", &Stats::collections},
    {"live_imports", &Stats::live_imports},
    {"live_exports", &Stats::live_exports},
    {"live_shares", &Stats::live_shares},
    {"double_releases", &Stats::double_releases},
});

constexpr std::array metered{std::pair{&Stats::bytes_to_device, &Receipt::bytes_to_device},
                             std::pair{&Stats::bytes_to_host, &Receipt::bytes_to_host},
                             std::pair{&Stats::bytes_on_device, &Receipt::bytes_on_device},
                             std::pair{&Stats::bytes_on_host, &Receipt::bytes_on_host},
                             std::pair{&Stats::host_waits, &Receipt::host_waits}};

constinit Stats process_totals;
constinit thread_local Stats thread_totals;

}  // namespace

void detail::count(Counter counter, int64_t amount) noexcept {
  std::atomic_ref{process_totals.*counter}.fetch_add(amount, std::memory_order_relaxed);
  thread_totals.*counter += amount;
}

void detail::count(Reason reason) noexcept {
  std::atomic_ref{process_totals.fallbacks[static_cast<std::size_t>(reason)]}.fetch_add(
      1, std::memory_order_relaxed);
}

void detail::count_copy(Memory from, Memory to, int64_t bytes) noexcept {
  const auto is_host = [](Memory kind) {
    return kind == Memory::pageable || kind == Memory::pinned;
  };
  count(is_host(from) ? (is_host(to) ? &Stats::bytes_on_host : &Stats::bytes_to_device)
                      : (is_host(to) ? &Stats::bytes_to_host : &Stats::bytes_on_device),
        bytes);
}

detail::Meter::Meter() noexcept : start_() {
  for (std::size_t i = 0; i < metered.size(); ++i) start_[i] = thread_totals.*metered[i].first;
}

void detail::Meter::read_into(Receipt& receipt) const noexcept {
  for (std::size_t i = 0; i < metered.size(); ++i) {
    receipt.*metered[i].second = thread_totals.*metered[i].first - start_[i];
  }
}

Stats stats() noexcept {
  Stats out;
  for (const auto& [name, counter] : named_counters) {
    out.*counter = std::atomic_ref{process_totals.*counter}.load(std::memory_order_relaxed);
  }
  for (std::size_t i = 0; i < reason_count; ++i) {
    out.fallbacks[i] = std::atomic_ref{process_totals.fallbacks[i]}.load(std::memory_order_relaxed);
  }
  return out;
}

std::vector<std::pair<std::string, std::int64_t>> Stats::items() const {
  std::vector<std::pair<std::string, std::int64_t>> out;
  out.reserve(named_counters.size() + reason_count);
  for (const auto& [name, counter] : named_counters) out.emplace_back(name, this->*counter);
  for (std::size_t i = 1; i < reason_count; ++i) {
    out.emplace_back(detail::str_cat("fallbacks_", name(static_cast<Reason>(i))), fallbacks[i]);
  }
  return out;
}

std::string Stats::json() const {
  std::string out;
  for (const auto& [name, value] : items())
    out += detail::str_cat(out.empty() ? "{" : ", ", "\"", name, "\": ", value);
  return out + "}";
}

}  // namespace nock
