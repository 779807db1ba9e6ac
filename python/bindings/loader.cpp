/// This file binds the C++ `Loader` for `nock.load`, over a Python iterator of record batches.
#include "nock/loader.hpp"

#include "arguments.hpp"
#include "bindings.hpp"
#include "capsules.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

/// Returns the next batch of a Python function. Only a Python thread may call this.
std::optional<Batch> pull_batch(nb::handle pull) {
  const GilIfPossible gil;
  if (!gil) throw ProducerError{"the source cannot be read, since Python is exiting", ECANCELED};
  try {
    // The main thread would destroy these too, but it may be blocked for a long time.
    PythonOwned::dispose_pending();
    const nb::object batch = call(pull);
    if (batch.is_none()) return std::nullopt;
    return close_dropped_lease(nb::cast<const Batch&>(batch));
  } catch (const nb::python_error& error) {
    throw ProducerError{std::string{"the source failed: "} + nb::repr(error.value()).c_str(), EIO};
  }
}

/// One pass over a source. A thread may close it while another waits for its next batch.
struct Pass {
  [[nodiscard]] std::shared_ptr<Reader<Batch>> open() const {
    if (!reader) throw InvalidArgument{"the loader has been closed"};
    return reader;
  }

  [[nodiscard]] std::optional<Batch> next() const {
    auto batch = without_gil([own = open()] { return own->next(); });
    PythonOwned::dispose_pending();
    return batch;
  }

  void close() {
    auto own = std::exchange(reader, nullptr);
    without_gil([&] { own.reset(); });
    PythonOwned::dispose_pending();
  }

  template <class Stream, class... Options>
  nb::object export_to(const Options&... options) {
    const NewCapsule<Stream> stream;
    std::move(*open()).export_to(stream.value, options...);
    reader.reset();
    return stream.object;
  }

  std::shared_ptr<Reader<Batch>> reader;
};

/// Starts a pass. `start(work)` must run `work()` on a Python thread, since it calls `pull()`.
Pass read(const Loader& loader, nb::handle schema, nb::handle pull, std::uint64_t epoch,
          nb::handle start, std::optional<std::int64_t> window, std::uint64_t first_window,
          bool always_copy) {
  const nb::object capsule = call(schema.attr("__arrow_c_schema__"));
  return {std::make_shared<Reader<Batch>>(loader.read(
      adopt_struct<ArrowSchema>(capsule), [kept = keep_alive(pull)] { return pull_batch(*kept); },
      epoch,
      [&](const std::function<void()>& work) {
        call(start, nb::make_tuple(nb::cpp_function([work] { without_gil(work); })));
      },
      {window, first_window, always_copy}))};
}

Pass read_device_stream(nb::handle source) {
  const nb::object capsule = call(source.attr("__arrow_c_device_stream__"));
  auto* stream = adopt_struct<ArrowDeviceArrayStream>(capsule);
  return {
      std::make_shared<Reader<Batch>>(without_gil([&] { return Reader<Batch>::import(stream); }))};
}

}  // namespace

void bind_loader(nb::module_& module) {
  nb::class_<Pass>(module, "Pass", nb::is_weak_referenceable())
      .def("next", &Pass::next)
      .def("close", &Pass::close)
      .def("__arrow_c_schema__",
           [](const Pass& self) {
             const NewCapsule<ArrowSchema> schema;
             self.open()->export_schema(schema.value);
             return schema.object;
           })
      .def("export_stream", [](Pass& self) { return self.export_to<ArrowArrayStream>(); })
      .def("export_device_stream", [](Pass& self, bool sync) {
        return self.export_to<ArrowDeviceArrayStream>(ExportOptions{!sync});
      });

  nb::class_<Loader>(module, "Pipeline", wrapped_init())
      .def(
          "__init__",
          [](Loader* self, nb::handle device, std::optional<std::int64_t> rows, int prefetch,
             std::optional<std::int64_t> max_bytes, int remainder, bool shuffle,
             std::optional<std::int64_t> window, std::uint64_t seed,
             std::map<std::string, Column> categories, bool is_shard,
             std::map<std::string, Encoder> encoders, bool cache, nb::handle stream,
             const std::string& release) {
            const Destination destination = as_destination(device);
            const LoadOptions options{rows,
                                      {},
                                      prefetch,
                                      max_bytes,
                                      static_cast<Remainder>(remainder),
                                      shuffle,
                                      window,
                                      seed,
                                      std::move(categories),
                                      is_shard,
                                      std::move(encoders),
                                      cache,
                                      as_stream(stream),
                                      as_release(release, stream)};
            without_gil([&] { new (self) Loader{destination, options}; });
          },
          "device"_a.none(), "rows"_a.none(), "prefetch"_a, "max_bytes"_a.none(), "remainder"_a,
          "shuffle"_a, "window"_a.none(), "seed"_a, "categories"_a, "is_shard"_a, "encoders"_a,
          "cache"_a, "stream"_a.none(), "release"_a)
      .def("read", read, "schema"_a, "pull"_a, "epoch"_a, "start"_a, "window"_a = nb::none(),
           "first_window"_a = 0, "always_copy"_a = false)
      .def("stage_seconds", detail::stage_seconds);

  module.def(
      "chosen_device",
      [](nb::handle device) { return as_destination(device).device().value_or(Device::cpu()); },
      "device"_a.none());
  module.def("as_decoded_on_host", [](const Batch& batch, nb::handle why) {
    return detail::after_step({.reason = Reason::no_decoder, .detail = utf8_of(why)}, batch);
  });
  module.def("read_device_stream", read_device_stream);
  module.def("rows_left", [](std::uint64_t seed, std::uint64_t epoch, std::uint64_t window,
                             std::int64_t rows, std::int64_t taken) {
    const auto bitmap =
        without_gil([&] { return detail::rows_left(seed, epoch, window, rows, taken); });
    return nb::bytes{bitmap.data(), bitmap.size()};
  });
}

}  // namespace nock::python
