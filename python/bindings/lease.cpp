/// `Batch.lease`. Closing the lease, or dropping it, puts the data back into the same `Batch`.
#include "dlpack.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

class BatchLease {
 public:
  BatchLease(nb::handle batch, const StreamRef& stream, Copy copy)
      : owner_(nb::borrow(batch)),
        batch_(nb::cast<Batch&>(batch)),
        lease_(batch_.lease(stream, copy)) {}
  BatchLease(const BatchLease&) = delete;
  BatchLease& operator=(const BatchLease&) = delete;
  ~BatchLease() {  // NOLINT(bugprone-exception-escape): only if Python is out of memory
    const nb::error_scope exception_in_flight;
    try {
      close();
    } catch (const Error& error) {
      set_error(error, "Error");
      PyErr_WriteUnraisable(owner_.ptr());
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(owner_);
    }
  }

  /// Calls into the lease release the GIL, and it is for one thread at a time.
  template <class Action>
  auto use(const Action& action) {
    if (std::exchange(busy_, true)) throw Leased{"another thread is using the lease"};
    const std::unique_ptr<bool, void (*)(bool*)> reset{&busy_, [](bool* busy) { *busy = false; }};
    return action(lease_);
  }

  void close() {
    if (closed_) return;
    batch_ = use([](Lease& lease) { return without_gil([&] { return lease.close(); }); });
    closed_ = true;
  }

  [[nodiscard]] std::int64_t index_of(nb::handle key) const {
    if (nb::isinstance<nb::int_>(key)) {
      const auto index = nb::cast<std::int64_t>(key);
      return index < 0 ? index + batch_.num_columns() : index;
    }
    if (!nb::isinstance<nb::str>(key)) wrong_type("a column is chosen by name or position", key);
    return naming_columns([&] { return batch_.index_of(nb::cast<std::string>(key)); });
  }
  [[nodiscard]] Device device() const noexcept { return batch_.device(); }
  [[nodiscard]] const Receipt& receipt() const noexcept { return lease_.receipt(); }

 private:
  nb::object owner_;
  Batch& batch_;
  Lease lease_;
  bool busy_ = false;
  bool closed_ = false;
};

/// A part of a leased column, until a consumer makes a tensor of it.
struct Writable {
  nb::object lease;
  std::int64_t column;
  Lease::Part part;

  [[nodiscard]] BatchLease& open() const { return nb::cast<BatchLease&>(lease); }
};

/// A lease's tensors, made to hold its Python object, which could not close before they have gone.
struct HoldingTensors {
  Lease& lease;
  std::shared_ptr<const nb::object> owner;

  template <class... Arguments>
  [[nodiscard]] auto* to_dlpack(const Arguments&... arguments) const {
    return holding(lease.to_dlpack(arguments...));
  }
  template <class... Arguments>
  [[nodiscard]] auto* to_legacy_dlpack(const Arguments&... arguments) const {
    return holding(lease.to_legacy_dlpack(arguments...));
  }

  template <class Managed>
  Managed* holding(Managed* tensor) const {
    struct Holder {
      Managed outer;
      std::shared_ptr<const nb::object> owner;
      std::unique_ptr<Managed, void (*)(Managed*)> inner;  // Last, so that it goes first.
    };
    decltype(Holder::inner) inner{tensor, tensor->deleter};
    auto* holder = new Holder{*tensor, owner, std::move(inner)};
    holder->outer.manager_ctx = holder;
    holder->outer.deleter = [](Managed* self) { delete static_cast<Holder*>(self->manager_ctx); };
    return &holder->outer;
  }
};

template <Lease::Part Part>
Writable part_of(nb::handle lease, nb::handle key) {
  return {nb::borrow(lease), nb::cast<BatchLease&>(lease).index_of(key), Part};
}

nb::object dlpack(const Writable& self, nb::handle stream, const std::optional<Pair>& max_version,
                  const std::optional<Pair>& dl_device, std::optional<bool> copy) {
  const Device device = self.open().device();
  if (copy == true || (dl_device && *dl_device != device.dlpack())) {
    throw nb::buffer_error("writes to a copy would be lost, so a lease's tensor stays where it is");
  }
  const auto consumer = consumer_for(device, stream);
  return self.open().use([&](Lease& lease) {
    const HoldingTensors tensors{lease, keep(self.lease)};
    return export_tensor(max_version, tensors, self.column, self.part, consumer);
  });
}

}  // namespace

void bind_lease(nb::module_& module, nb::class_<Batch>& batch) {
  nb::class_<Writable>(module, "Writable", "A leased column or bitmap, for any `from_dlpack`.")
      .def("__dlpack__", dlpack, NOCK_DLPACK_KEYWORDS)
      .def("__dlpack_device__", [](const Writable& self) { return self.open().device().dlpack(); });

  nb::class_<BatchLease>(module, "Lease", "The sole right to write a batch's fixed-width columns.")
      .def_prop_ro(
          "receipt", [](const BatchLease& self) { return self.receipt(); },
          "Whether the lease is on a copy, and why.")
      .def("__getitem__", part_of<Lease::Part::values>, "key"_a)
      .def("validity", part_of<Lease::Part::validity>, "key"_a,
           "A column's bitmap as bytes: bit i is 1 if row i is valid.")
      .def("close", &BatchLease::close, "Give the data back to the batch. No tensor may be alive.")
      .def("__enter__", [](nb::object self) { return self; })
      .def("__exit__", [](BatchLease& self, const nb::args& /*exception*/) { self.close(); });

  // This keeps the GIL, so that no other thread sees the batch change.
  batch.def(
      "lease",
      [](nb::handle self, nb::handle stream, std::optional<bool> copy) {
        return new BatchLease{self, as_stream(stream), as_copy(copy)};
      },
      "stream"_a = nb::none(), nb::kw_only(), "copy"_a = nb::none(), nb::rv_policy::take_ownership,
      "Write in place if nobody else holds the memory and their work has drained, or else to a "
      "copy.");
}

}  // namespace nock::python
