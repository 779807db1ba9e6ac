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

struct ExportRegistry {
  static constexpr std::size_t max_faults_listed = 100;

  ForkSafeMutex mutex;
  std::map<ExportId, std::shared_ptr<Export>> open;
  std::vector<std::string> released_twice;
};

std::string label(ExportId id) { return id >> 63U != 0 ? "" : str_cat(" #", id); }

}  // namespace

ExportId new_export_id() noexcept {
  static constinit std::atomic<ExportId> next = 1;
  return next.fetch_add(1, std::memory_order_relaxed);
}

void open_export(ExportId id, std::shared_ptr<Export> held) {
  auto& registry = immortal<ExportRegistry>();
  const Lock lock{registry.mutex};
  registry.open[id].swap(held);
  count(&Stats::live_exports);
}

std::shared_ptr<Export> find_export(ExportId id) noexcept {
  auto& registry = immortal<ExportRegistry>();
  const Lock lock{registry.mutex};
  const auto found = registry.open.find(id);
  return found == registry.open.end() ? nullptr : found->second;
}

bool close_export(ExportId id) noexcept {
  auto& registry = immortal<ExportRegistry>();
  decltype(registry.open)::node_type closed;  // Destroyed after the lock is gone.
  const Lock lock{registry.mutex};
  closed = registry.open.extract(id);
  if (closed) count(&Stats::live_exports, -1);
  return !closed.empty();
}

void note_double_release(const char* kind, ExportId id) noexcept {
  count(&Stats::double_releases);
  reporting_errors([&] {
    const std::string what = str_cat(kind, label(id));
    auto& registry = immortal<ExportRegistry>();
    if (const Lock lock{registry.mutex};
        registry.released_twice.size() < ExportRegistry::max_faults_listed) {
      registry.released_twice.push_back(what);
    }
    throw InvalidArgument{
        str_cat("a consumer released ", what, " twice; the second had no effect")};
  });
}

}  // namespace detail

ExportReport exports() {
  auto& registry = detail::immortal<detail::ExportRegistry>();
  ExportReport report;
  const detail::Lock lock{registry.mutex};
  for (const auto& [id, held] : registry.open)
    report.live.push_back(held->describe() + detail::label(id));
  report.released_twice = registry.released_twice;
  return report;
}

}  // namespace nock
