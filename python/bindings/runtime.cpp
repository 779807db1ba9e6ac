/// This file binds devices, receipts, counters and the controls of the memory pools.

#include "bindings.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

nb::object reason_of(const Receipt& receipt) {
  if (receipt.reason == Reason::none) return nb::none();
  return nb::str(name(receipt.reason));
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device", wrapped_init())
      .def(
          "__init__", [](Device* self, nb::handle name) { new (self) Device{as_device(name)}; },
          "name"_a)
      .def_prop_ro("type", &Device::type)
      .def_prop_ro("id", &Device::id)
      .def_prop_ro(
          "properties",
          [](Device self) {
            nb::dict all;
            for (const auto& [name, value] : without_gil([&] { return self.properties(); }))
              all[to_python_str(name)] = to_python_str(value);
            return all;
          })
      .def("__str__", &Device::name)
      .def("__repr__", [](Device self) { return "nock.Device('" + self.name() + "')"; })
      .def("__hash__", [](Device self) { return nb::hash(nb::str(self.name().c_str())); })
      .def(
          "__eq__", [](Device self, Device other) { return self == other; }, nb::is_operator())
      .def(
          "__eq__", [](Device self, const std::string& name) { return self.name() == name; },
          nb::is_operator());
  module.def("devices", [] { return without_gil(Device::available); });
}

void bind_receipt(nb::module_& module) {
  nb::class_<Receipt>(module, "Receipt")
      .def_ro("zero_copy", &Receipt::zero_copy)
      .def_ro("bytes_to_device", &Receipt::bytes_to_device)
      .def_ro("bytes_to_host", &Receipt::bytes_to_host)
      .def_ro("bytes_on_device", &Receipt::bytes_on_device)
      .def_ro("bytes_on_host", &Receipt::bytes_on_host)
      .def_ro("host_waits", &Receipt::host_waits)
      .def_prop_ro("route", [](const Receipt& self) { return name(self.route); })
      .def_prop_ro("reason", reason_of)
      .def_prop_ro("detail", [](const Receipt& self) { return to_python_str(self.detail); })
      .def("__str__", [](nb::handle self) { return display("receipt_text", self); })
      .def("__repr__", [](nb::handle self) { return display("receipt_repr", self); });
}

/// Wraps `HoldCollections` as a context manager.
struct HoldCollectionsBlock {
  std::optional<HoldCollections> held;
};

void bind_memory(nb::module_& module) {
  module.def(
      "trim",
      [](std::optional<double> timeout) {
        const Patience patience = as_patience(timeout);
        PythonOwned::dispose_pending();
        without_gil([&] { trim(patience); });
      },
      "timeout"_a = nb::none());
  module.def(
      "set_pool_limits",
      [](nb::handle device, std::optional<std::int64_t> cap, std::optional<std::int64_t> retain) {
        const Device where = as_device(device);
        without_gil([&] { set_pool_limits(where, {cap, retain}); });
      },
      "device"_a, nb::kw_only(), "cap"_a = nb::none(), "retain"_a = nb::none());
  module.def(
      "set_quarantine_limits",
      [](nb::handle device, std::optional<std::int64_t> own,
         std::optional<std::int64_t> producers) {
        const Device where = as_device(device);
        without_gil([&] { set_quarantine_limits(where, {own, producers}); });
      },
      "device"_a, nb::kw_only(), "own"_a = nb::none(), "producers"_a = nb::none());
  module.def(
      "set_out_of_memory_hook",
      [](const std::optional<nb::callable>& hook) {
        if (!hook) return set_out_of_memory_hook({});
        set_out_of_memory_hook([kept = keep_alive(*hook)](Device device, std::int64_t bytes) {
          if (const GilIfPossible gil; gil) call(*kept, nb::make_tuple(device, bytes));
        });
      },
      "hook"_a.none());
  module.def("set_copy_threads", set_copy_threads, "threads"_a);
  nb::class_<HoldCollectionsBlock>(module, "hold_collections", wrapped_init())
      .def(nb::init<>())
      .def("__enter__",
           [](HoldCollectionsBlock& self) { without_gil([&] { self.held.emplace(); }); })
      .def("__exit__",
           [](HoldCollectionsBlock& self, const nb::args& /*exception*/) { self.held.reset(); });
}

/// Calls the log callback when it is destroyed, which happens on a Python thread.
struct LogLine final : PythonOwned {
  LogLine(std::shared_ptr<const nb::object> callback, LogLevel level, std::string_view message)
      : callback(std::move(callback)), level(level), message(message) {}
  LogLine(const LogLine&) = delete;
  LogLine& operator=(const LogLine&) = delete;
  ~LogLine() override {  // NOLINT(bugprone-exception-escape): only if Python is out of memory
    try {
      // The levels map to INFO, WARNING and ERROR of the logging module.
      call(*callback, nb::make_tuple(10 + (10 * static_cast<int>(level)), to_python_str(message)));
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(*callback);
    }
  }

  std::shared_ptr<const nb::object> callback;
  LogLevel level;
  std::string message;
};

void bind_telemetry(nb::module_& module) {
  module.def("stats", [] {
    nb::dict counters;
    for (const auto& [name, value] : stats().items()) counters[to_python_str(name)] = value;
    return counters;
  });
  module.def("exports", [] {
    const ExportReport report = exports();
    nb::dict lists;
    lists["live"] = report.live;
    lists["released_twice"] = report.released_twice;
    return lists;
  });
  module.def(
      "set_log_callback",
      [](const std::optional<nb::callable>& callback) {
        if (!callback) return set_log_callback({});
        set_log_callback([kept = keep_alive(*callback)](LogLevel level, std::string_view message) {
          PythonOwned::dispose(new LogLine{kept, level, message});
        });
      },
      "callback"_a.none());
}

}  // namespace

void bind_runtime(nb::module_& module) {
  bind_device(module);
  bind_receipt(module);
  bind_memory(module);
  bind_telemetry(module);
}

}  // namespace nock::python
