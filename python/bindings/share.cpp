/// This file binds the sharing of memory between processes, which `nock._share` builds on.

#include "bindings.hpp"

namespace nock::python {

using namespace nb::literals;

void bind_share(nb::module_& module) {
  nb::class_<Share>(module, "SharedMemory", wrapped_init())
      .def(
          "__init__",
          [](Share* self, const Batch& batch, nb::handle device, nb::handle stream,
             std::optional<bool> copy) {
            const Batch own = close_dropped_lease(batch);
            const Destination destination = as_destination(device);
            const StreamRef stream_ref = as_stream(stream);
            without_gil([&] { new (self) Share{own, destination, stream_ref, as_copy(copy)}; });
          },
          "batch"_a, "device"_a.none(), "stream"_a.none(), "copy"_a.none())
      .def_prop_ro("descriptor",
                   [](const Share& self) {
                     return nb::bytes{self.descriptor().data(), self.descriptor().size()};
                   })
      .def_prop_ro("batch", [](const Share& self) { return self.batch(); })
      .def("keep_until_opened", &Share::keep_until_opened);
  module.def(
      "open_shared",
      [](const nb::bytes& descriptor, std::optional<double> timeout) {
        const std::span bytes{static_cast<const std::byte*>(descriptor.data()), descriptor.size()};
        const Patience patience = as_patience(timeout);
        return without_gil([&] { return open_shared(bytes, patience); });
      },
      "descriptor"_a, "timeout"_a.none());
  module.def("as_serialized", detail::as_serialized, "batch"_a, "why"_a, "nbytes"_a);
  module.def("withdraw_unopened_shares", [] { without_gil(withdraw_unopened_shares); });
  module.def("only_column", detail::only_column, "batch"_a);
}

}  // namespace nock::python
