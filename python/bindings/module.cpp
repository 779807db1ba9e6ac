/// This file defines the extension module `nock._core`. Its docstrings are in `_core.pyi`.
#include "bindings.hpp"
#include "nock/nock.h"

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  using namespace nock::python;
  // The C++ API has no stable ABI, so the module can run only on the library that it was built
  // with.
  if (nock_abi_version() != NOCK_ABI_VERSION) {
    throw nb::import_error(
        "this process has already loaded another version of libnock.so.0; import nock first, or "
        "link the other code to this package's library");
  }
  // Consumers may rightly hold batches until the process ends.
  nb::set_leak_warnings(false);
  attach_to_interpreter();
  bind_errors();
  bind_warnings();
  bind_runtime(module);
  bind_sim(module);
  bind_accepts(module);
  bind_data(module);
  bind_import(module);
  bind_loader(module);
  bind_memcheck(module);
  bind_compare(module);
  bind_audit(module);
  bind_share(module);
  apply_stub(module);
}
