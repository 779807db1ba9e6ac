/// This file defines the extension module `nock._core`. Its docstrings are in `_core.pyi`.
#include "bindings.hpp"

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  using namespace nock::python;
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
