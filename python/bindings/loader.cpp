/// This file binds the C++ `Loader` for `nock.load`, over a Python iterator of record batches.
#include "nock/loader.hpp"

#include "arguments.hpp"
#include "bindings.hpp"
#include "capsules.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

/// An Arrow stream that pulls its batches from a Python function. Only Python threads read it.
struct PythonStream final : PythonOwned {
  static ArrowArrayStream open(nb::handle schema, nb::handle pull) {
    auto* state = new PythonStream;
    state->schema = nb::borrow(schema);
    state->pull = nb::borrow(pull);
    return {get_schema, get_next, [](ArrowArrayStream* self) { return of(self).error.c_str(); },
            [](ArrowArrayStream* self) {
              self->release = nullptr;
              dispose(&of(self));
            },
            state};
  }

  static PythonStream& of(ArrowArrayStream* stream) noexcept {
    return *static_cast<PythonStream*>(stream->private_data);
  }

  template <class Action>
  // NOLINTNEXTLINE(bugprone-exception-escape): only if the process is out of memory
  static int guarded(ArrowArrayStream* stream, const Action& action) noexcept {
    const GilIfPossible gil;
    if (!gil) return ECANCELED;
    try {
      action(of(stream));
      return 0;
    } catch (const nb::python_error& error) {
      of(stream).error = nb::repr(error.value()).c_str();
    } catch (const std::exception& error) {
      of(stream).error = error.what();
    }
    return EIO;
  }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) noexcept {
    return guarded(stream, [&](PythonStream& self) {
      const nb::object capsule = call(self.schema.attr("__arrow_c_schema__"));
      *out = std::exchange(*adopt_struct<ArrowSchema>(capsule), {});
    });
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) noexcept {
    return guarded(stream, [&](PythonStream& self) {
      // The main thread would destroy these too, but it may be blocked for a long time.
      dispose_pending();
      out->release = nullptr;
      const nb::object batch = call(self.pull);
      if (batch.is_none()) return;
      const nb::object capsules = call(batch.attr("__arrow_c_array__"));
      *out = std::exchange(*adopt_struct<ArrowArray>(capsules[1]), {});
    });
  }

  nb::object schema;
  nb::object pull;
  std::string error;
};

/// One pass over the source. A thread may close it while another waits for its next batch.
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
          nb::handle start) {
  ArrowArrayStream source = PythonStream::open(schema, pull);
  return {std::make_shared<Reader<Batch>>(
      loader.read(&source, epoch, [&](const std::function<void()>& work) {
        call(start, nb::make_tuple(nb::cpp_function([work] { without_gil(work); })));
      }))};
}

}  // namespace

void bind_loader(nb::module_& module) {
  nb::class_<Pass>(module, "Pass", nb::is_weak_referenceable())
      .def("next", &Pass::next)
      .def("close", &Pass::close)
      .def("export_schema",
           [](const Pass& self) {
             const NewCapsule<ArrowSchema> schema;
             self.open()->export_schema(schema.value);
             return schema.object;
           })
      .def("export_stream", [](Pass& self) { return self.export_to<ArrowArrayStream>(); })
      .def("export_device_stream", [](Pass& self, bool sync) {
        return self.export_to<ArrowDeviceArrayStream>(ExportOptions{!sync});
      });

  nb::class_<Loader>(module, "Pipeline")
      .def(
          "__init__",
          [](Loader* self, nb::handle device, std::optional<std::int64_t> rows, int prefetch,
             std::optional<std::int64_t> max_bytes, int remainder, bool shuffle,
             std::optional<std::int64_t> window, std::uint64_t seed,
             std::map<std::string, Column> categories, bool is_shard) {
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
                                      is_shard};
            without_gil([&] { new (self) Loader{destination, options}; });
          },
          "device"_a.none(), "rows"_a.none(), "prefetch"_a, "max_bytes"_a.none(), "remainder"_a,
          "shuffle"_a, "window"_a.none(), "seed"_a, "categories"_a, "is_shard"_a)
      .def("read", read);
}

}  // namespace nock::python
