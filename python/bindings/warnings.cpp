/// This file turns the library's warning about a fallback to the CPU into a Python warning.
#include "bindings.hpp"
#include "nock/device.hpp"

namespace nock::python {

void bind_warnings() {
  detail::set_fallback_warning_handler([](const char* message) {
    const GilIfPossible gil;
    if (!gil) return false;
    call(nb::module_::import_("warnings").attr("warn"),
         nb::make_tuple(to_python_str(message), nb::handle{PyExc_RuntimeWarning}));
    return true;
  });
}

}  // namespace nock::python
