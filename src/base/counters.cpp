#include "base/counters.hpp"

#include <array>
#include <atomic>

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
    {"double_releases", &Stats::double_releases},
});

constinit Stats process_totals;
constinit thread_local Stats thread_totals;

}  // namespace

void detail::count(Counter counter, int64_t amount) noexcept {
  std::atomic_ref{process_totals.*counter}.fetch_add(amount, std::memory_order_relaxed);
  thread_totals.*counter += amount;
}

detail::Meter::Meter() noexcept : start_(thread_totals) {}

void detail::Meter::add_to(Receipt& receipt) const noexcept {
  const Stats& now = thread_totals;
  receipt.bytes_to_device += now.bytes_to_device - start_.bytes_to_device;
  receipt.bytes_to_host += now.bytes_to_host - start_.bytes_to_host;
  receipt.bytes_on_device += now.bytes_on_device - start_.bytes_on_device;
  receipt.bytes_on_host += now.bytes_on_host - start_.bytes_on_host;
  receipt.host_waits += now.host_waits - start_.host_waits;
}

Stats stats() noexcept {
  Stats out;
  for (const auto& [name, counter] : named_counters) {
    out.*counter = std::atomic_ref{process_totals.*counter}.load(std::memory_order_relaxed);
  }
  return out;
}

std::vector<std::pair<std::string_view, std::int64_t>> Stats::items() const {
  std::vector<std::pair<std::string_view, std::int64_t>> out;
  out.reserve(named_counters.size());
  for (const auto& [name, counter] : named_counters) out.emplace_back(name, this->*counter);
  return out;
}

const char* name(Reason reason) noexcept {
  constexpr std::array<const char*, reason_count> names{
      "none",           "different_device", "device_unavailable",
      "copy_requested", "chunks_joined",    "widened"};
  const auto index = static_cast<std::size_t>(reason);
  return index < names.size() ? names[index] : "unknown";
}

}  // namespace nock
