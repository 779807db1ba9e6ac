#include "cdata/export_registry.hpp"

#include <atomic>
#include <map>

#include "base/process.hpp"
#include "base/strings.hpp"
#include "nock/error.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/error_handler.hpp"

namespace nock {
namespace detail {
namespace {

struct Ledger {
  static constexpr std::size_t most_faults_listed = 100;

  ForkSafeMutex mutex;
  std::map<ExportId, std::shared_ptr<Export>> open;
  std::vector<std::string> released_twice;
};

std::string label(ExportId id) { return id >> 63U != 0 ? "" : text(" #", id); }

}  // namespace

ExportId new_export_id() noexcept {
  static constinit std::atomic<ExportId> next = 1;
  return next.fetch_add(1, std::memory_order_relaxed);
}

void open_export(ExportId id, std::shared_ptr<Export> held) {
  auto& ledger = immortal<Ledger>();
  const Lock lock{ledger.mutex};
  ledger.open[id].swap(held);
  count(&Stats::live_exports);
}

std::shared_ptr<Export> find_export(ExportId id) noexcept {
  auto& ledger = immortal<Ledger>();
  const Lock lock{ledger.mutex};
  const auto found = ledger.open.find(id);
  return found == ledger.open.end() ? nullptr : found->second;
}

bool close_export(ExportId id) noexcept {
  auto& ledger = immortal<Ledger>();
  decltype(ledger.open)::node_type closed;  // Destroyed after the lock is gone.
  const Lock lock{ledger.mutex};
  closed = ledger.open.extract(id);
  if (closed) count(&Stats::live_exports, -1);
  return !closed.empty();
}

void note_double_release(const char* kind, ExportId id) noexcept {
  count(&Stats::double_releases);
  reporting_errors([&] {
    const std::string what = text(kind, label(id));
    auto& ledger = immortal<Ledger>();
    if (const Lock lock{ledger.mutex}; ledger.released_twice.size() < Ledger::most_faults_listed) {
      ledger.released_twice.push_back(what);
    }
    throw InvalidArgument{text("a consumer released ", what, " twice; the second had no effect")};
  });
}

}  // namespace detail

ExportReport exports() {
  auto& ledger = detail::immortal<detail::Ledger>();
  ExportReport report;
  const detail::Lock lock{ledger.mutex};
  for (const auto& [id, held] : ledger.open)
    report.live.push_back(held->describe() + detail::label(id));
  report.released_twice = ledger.released_twice;
  return report;
}

}  // namespace nock
