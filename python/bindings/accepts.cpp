/// This file binds `nock.Accepts`.
#include "bindings.hpp"

namespace nock::python {
namespace {

/// Returns the call that makes `consumer`, without the arguments that have their defaults.
nb::str accepts_repr(const ConsumerSpec& consumer) {
  const auto& [accepts, layouts] = consumer;
  nb::list parts;
  const auto add = [&](const char* name, const auto& value, const auto& usual) {
    if (value != usual) parts.append(nb::str("{}={!r}").format(name, value));
  };
  add("devices", accepts.devices, std::vector<std::string>{});
  add("device_arrays", accepts.device_arrays, true);
  add("waits_on_events", accepts.waits_on_events, true);
  add("pinned", accepts.pinned, false);
  add("managed", accepts.managed, false);
  add("alignment", accepts.alignment, 1);
  add("offsets", accepts.offsets, true);
  add("views", layouts.views, true);
  add("large_strings", layouts.large_strings, true);
  add("list_views", layouts.list_views, true);
  add("large_lists", layouts.large_lists, true);
  add("unsigned_codes", layouts.unsigned_codes, true);
  return nb::str("nock.Accepts({})").format(nb::str(", ").attr("join")(parts));
}

}  // namespace

void bind_accepts(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<ConsumerSpec>(module, "Accepts", wrapped_init())
      .def(
          "__init__",
          [](ConsumerSpec* self, nb::handle devices, bool device_arrays, bool waits_on_events,
             bool pinned, bool managed, int alignment, bool offsets, bool views, bool large_strings,
             bool list_views, bool large_lists, bool unsigned_codes) {
            new (self) ConsumerSpec{
                {devices.is_none() ? std::vector<std::string>{} : device_names(devices),
                 device_arrays, waits_on_events, pinned, managed, alignment, offsets},
                {views, large_strings, list_views, large_lists, unsigned_codes}};
          },
          "devices"_a = nb::none(), nb::kw_only(), "device_arrays"_a = true,
          "waits_on_events"_a = true, "pinned"_a = false, "managed"_a = false, "alignment"_a = 1,
          "offsets"_a = true, "views"_a = true, "large_strings"_a = true, "list_views"_a = true,
          "large_lists"_a = true, "unsigned_codes"_a = true)
      .def("__repr__", accepts_repr);
}

}  // namespace nock::python
