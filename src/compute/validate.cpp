#include "compute/validate.hpp"

#include <algorithm>

#include "base/job.hpp"
#include "compute/validation_plan.hpp"
#include "telemetry/trace.hpp"
#include "transfer/array_source.hpp"
#include "transfer/without_kernels.hpp"

namespace nock::detail {
namespace {

void check_on_host(const ValidationPlan& plan) {
  const std::vector<Check> tiles = plan.tiles(plan.tables().data());
  std::vector<CheckResult> results(tiles.size());
  parallel_for(std::ssize(tiles), [&](int64_t i) { results[i] = run_check(tiles[i]); });
  plan.throw_if_invalid(results);
}

void check_on_device(const ValidationPlan& plan, const BoundStream& bound, ArraySource& source,
                     HostWait& wait) {
  // Every row may look into a table, which it should not have to do across the link.
  const int64_t table_bytes = std::ssize(plan.tables());
  const BlockPtr tables =
      table_bytes == 0 ? nullptr
                       : Pool::of(*bound.backend, Space::device).allocate(table_bytes, &bound);
  const std::vector<Check> tiles = plan.tiles(tables ? tables->data() : nullptr);
  if (tiles.empty()) return;
  const auto pinned_tables = source.scratch().take<std::byte>(table_bytes);
  const auto pinned_tiles = source.scratch().take<Check>(std::ssize(tiles));
  const auto results = source.scratch().take<CheckResult>(std::ssize(tiles));
  std::ranges::copy(plan.tables(), pinned_tables.begin());
  std::ranges::copy(tiles, pinned_tiles.begin());

  KeepAlive& work = source.keep_alive();
  work.add(tables);
  if (tables) bound.backend->copy(tables->data(), pinned_tables.data(), table_bytes, bound.handle);
  bound.backend->kernels()->run_checks(pinned_tiles.data(), std::ssize(tiles), results.data(),
                                       bound.handle);
  const EventPtr event = bound.record();
  work.ends_with(event);
  event->synchronize(wait);
  plan.throw_if_invalid(results);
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
  const ValidationPlan plan{*data.field, data.array, source};
  if (on_host) {
    source.synchronize(wait);
    return check_on_host(plan);
  }
  check_on_device(plan, BoundStream::after(data.ready, *data.location.backend, stream), source,
                  wait);
}

}  // namespace nock::detail
