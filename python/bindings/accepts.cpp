/// This file binds `nock.Accepts`.
#include "bindings.hpp"

namespace nock::python {

void bind_accepts(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<ConsumerSpec>(module, "Accepts",
                           "What a consumer can take, for `offer` and `dry_run`.")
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
          "large_lists"_a = true, "unsigned_codes"_a = true);
}

}  // namespace nock::python
