/// This file binds the recording and the report behind `nock.audit`.
#include "nock/audit.hpp"

#include "arguments.hpp"
#include "bindings.hpp"

namespace nock::python {

void bind_audit(nb::module_& module) {
  nb::class_<AuditReport>(module, "AuditReport")
      .def_prop_ro(
          "copies",
          [](const AuditReport& self) {
            constexpr std::array names{"pageable", "pinned", "device", "managed"};
            nb::list all;
            for (const auto& [from, to, bytes, blocks] : self.copies) {
              all.append(nb::make_tuple(names.at(static_cast<std::size_t>(from)),
                                        names.at(static_cast<std::size_t>(to)), bytes, blocks));
            }
            return all;
          })
      .def_ro("waits", &AuditReport::waits)
      .def_prop_ro("bytes_to_device", &AuditReport::bytes_to_device)
      .def_prop_ro("bytes_to_host", &AuditReport::bytes_to_host)
      .def_prop_ro("bytes_on_device", &AuditReport::bytes_on_device)
      .def("text", &AuditReport::text);

  nb::class_<Audit>(module, "Recording")
      .def("__init__", [](Audit* self) { without_gil([&] { new (self) Audit; }); })
      .def("finish", [](Audit& self) { return without_gil([&] { return self.finish(); }); });
}

}  // namespace nock::python
