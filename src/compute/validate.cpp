#include "compute/validate.hpp"

#include "compute/host_fallback.hpp"
#include "compute/validation_plan.hpp"
#include "exec/context.hpp"
#include "transfer/array_source.hpp"

namespace nock::detail {

void validate_contents(const DeviceArray& data, const StreamRef& stream) {
  constexpr const char* what = "the contents to be validated";
  data.probe();
  if (HostFallback::is_needed(data.location))
    return validate_contents(HostFallback{data}.mirror(what), {});
  const std::array chunks{&data};
  ArraySource source{chunks, data.location, false};
  const ValidationPlan plan{*data.field, data.array, source};
  ExecContext context{data, stream, "nock: validate"};
  context.keep(data.array);
  // Every row may look into a table, so the tables are staged to spare those reads the link.
  const std::vector<Check> checks =
      plan.tiles(context.stage(context.scratch().copy_of(plan.tables())));
  if (checks.empty()) return;
  const auto results = context.scratch().take<CheckResult>(std::ssize(checks));
  context.launch(
      CheckArgs{context.scratch().copy_of(checks).data(), std::ssize(checks), results.data()});
  synchronize(context.finish(), what);
  plan.throw_if_invalid(results);
}

}  // namespace nock::detail
