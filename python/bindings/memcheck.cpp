/// This file binds checked mode, and defines the allocator hooks for PyTorch and CuPy.

#include "bindings.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

void* allocate_for(const char* what, std::size_t bytes, int gpu) {
  return allocate(bytes, {.name = what, .device = Device{ARROW_DEVICE_CUDA, gpu}},
                  SourceLine::unknown());
}

/// Returns the innermost Python line outside installed packages, or else the innermost of all.
std::string python_site() {
  const GilIfPossible gil;
  if (!gil) return {};
  const nb::error_scope exception_in_flight;
  std::string innermost;
  auto frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame.is_valid() && !frame.is_none(); frame = frame.attr("f_back")) {
    const nb::object file = frame.attr("f_code").attr("co_filename");
    const nb::bytes path{file.attr("encode")("utf-8", "backslashreplace")};
    const int line = PyFrame_GetLineNumber(reinterpret_cast<PyFrameObject*>(frame.ptr()));
    std::string site = path.c_str() + (":" + std::to_string(line));
    if (site.find("-packages/") == std::string::npos) return site;
    if (innermost.empty()) innermost = std::move(site);
  }
  return innermost;
}

}  // namespace

void bind_memcheck(nb::module_& module) {
  memcheck::set_site_hook(python_site);
  module.def("memcheck_mode", [] { return name(memcheck::mode()); });
  module.def(
      "memcheck_set_mode",
      [](const std::string& mode) { memcheck::set_mode(memcheck::mode_named(mode)); }, "mode"_a);
  module.def(
      "memcheck_verify",
      [](std::optional<double> timeout) {
        const Patience patience = as_patience(timeout);
        without_gil([&] { memcheck::verify(patience); });
      },
      "timeout"_a = nb::none());
  module.def("memcheck_live", [] {
    nb::list lines;
    for (const std::string& line : memcheck::live()) lines.append(to_python_str(line));
    return lines;
  });
  module.def(
      "cupy_allocate",
      [](std::size_t bytes, int gpu) {
        return reinterpret_cast<std::uintptr_t>(
            without_gil([&] { return allocate_for("CuPy array", bytes, gpu); }));
      },
      "nbytes"_a, "gpu"_a);
  module.def(
      "cupy_free",
      [](std::uintptr_t address, int /*gpu*/) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        without_gil([&] { deallocate(reinterpret_cast<void*>(address), SourceLine::unknown()); });
      },
      "address"_a, "gpu"_a);
}

}  // namespace nock::python

// PyTorch finds these by name. It does not check for null, but passes an exception on to Python.
extern "C" {

NOCK_API void* nock_torch_allocate(std::size_t bytes, int gpu, void* /*stream*/) {
  return nock::python::allocate_for("PyTorch tensor", bytes, gpu);
}

NOCK_API void nock_torch_free(void* address, std::size_t /*bytes*/, int /*gpu*/, void* /*stream*/) {
  nock::deallocate(address, nock::SourceLine::unknown());
}
}
