#include "compute/validate.hpp"

#include <algorithm>

#include "base/job.hpp"
#include "compute/validation_plan.hpp"
#include "telemetry/trace.hpp"
#include "transfer/array_source.hpp"
#include "transfer/without_kernels.hpp"

namespace nock::detail {
namespace {

void check_on_host(const Rulebook& rules) {
  const std::vector<Rule> tiles = rules.tiles(rules.tables().data());
  std::vector<Finding> findings(tiles.size());
  parallel_for(std::ssize(tiles), [&](int64_t i) { findings[i] = run_rule(tiles[i]); });
  rules.judge(findings);
}

void check_on_device(const Rulebook& rules, const BoundStream& bound, ArraySource& source,
                     HostWait& wait) {
  // Every row may look into a table, which it should not have to do across the link.
  const int64_t table_bytes = std::ssize(rules.tables());
  const BlockPtr tables =
      table_bytes == 0 ? nullptr
                       : Pool::of(*bound.backend, Space::device).allocate(table_bytes, &bound);
  const std::vector<Rule> tiles = rules.tiles(tables ? tables->data() : nullptr);
  if (tiles.empty()) return;
  const auto pinned_tables = source.scratch().take<std::byte>(table_bytes);
  const auto pinned_tiles = source.scratch().take<Rule>(std::ssize(tiles));
  const auto findings = source.scratch().take<Finding>(std::ssize(tiles));
  std::ranges::copy(rules.tables(), pinned_tables.begin());
  std::ranges::copy(tiles, pinned_tiles.begin());

  KeepAlive& work = source.keep_alive();
  work.add(tables);
  if (tables) bound.backend->copy(tables->data(), pinned_tables.data(), table_bytes, bound.handle);
  bound.backend->kernels()->run_rules(pinned_tiles.data(), std::ssize(tiles), findings.data(),
                                      bound.handle);
  const EventPtr event = bound.record();
  work.ends_with(event);
  event->synchronize(wait);
  rules.judge(findings);
}

}  // namespace

void validate_contents(const DeviceArray& data, const StreamRef& stream) {
  const TraceRange range{"nock: validate"};
  data.probe();
  const bool on_host = is_host(data.location.space);
  const std::array chunks{&data};
  ArraySource source{chunks, data.location, !on_host && data.location.can_compute()};
  HostWait wait{"the contents to be validated"};
  if (!on_host && !data.location.can_compute()) {
    source.synchronize(wait);
    const Path path{.name = data.field->name};
    return validate_contents({data.field, mirror_on_host(*data.field, data.array, source, path),
                              ResolvedDevice::cpu(), nullptr},
                             {});
  }
  const Rulebook rules{*data.field, data.array, source};
  if (on_host) {
    source.synchronize(wait);
    return check_on_host(rules);
  }
  check_on_device(rules, BoundStream::after(data.ready, *data.location.backend, stream), source,
                  wait);
}

}  // namespace nock::detail
