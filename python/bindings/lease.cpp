/// This file binds `Batch.lease`. Closing the lease puts the data back into the same `Batch`.
#include "dlpack.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

/// Closing a lease may wait or invalidate a graph capture, so a destructor must not do it. A lease
/// that is dropped while open is stored in this attribute, and the batch's next use closes it.
constexpr const char* dropped_attribute = "_dropped_lease";

struct DroppedLease {
  explicit DroppedLease(Lease open) : lease(std::move(open)) { ++count; }
  DroppedLease(const DroppedLease&) = delete;
  DroppedLease& operator=(const DroppedLease&) = delete;
  ~DroppedLease() { --count; }

  static inline int count = 0;
  Lease lease;
};

/// Keeps the GIL while the batch changes, so that no other thread sees it half changed.
Lease open_lease(Batch& batch, const StreamRef& stream, Copy copy) {
  close_dropped_lease(batch);
  // The host makes the copy of pinned memory and would wait, so wait here without the GIL.
  if (is_pinned(batch.device()) && copy != Copy::never) {
    const Event ready = batch.ready();
    without_gil([&] { ready.synchronize(); });
  }
  return batch.lease(stream, copy);
}

class BatchLease {
 public:
  BatchLease(nb::handle batch, Lease lease)
      : owner_(nb::borrow(batch)), batch_(nb::cast<Batch&>(batch)), lease_(std::move(lease)) {}
  BatchLease(const BatchLease&) = delete;
  BatchLease& operator=(const BatchLease&) = delete;
  ~BatchLease() {  // NOLINT(bugprone-exception-escape): only if the process is out of memory
    if (closed_) return;
    const nb::error_scope exception_in_flight;
    auto dropped = std::make_unique<DroppedLease>(std::move(lease_));
    owner_.attr(dropped_attribute) = nb::capsule{
        dropped.release(), [](void* held) noexcept { delete static_cast<DroppedLease*>(held); }};
  }

  /// Runs `action` on the lease. That may release the GIL, so a second thread is refused.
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
    if (std::int64_t index = 0; PyIndex_Check(key.ptr()) != 0 && nb::try_cast(key, index))
      return index < 0 ? index + batch_.num_columns() : index;
    if (!nb::isinstance<nb::str>(key))
      throw_type_error("a column is chosen by name or position", key);
    return with_key_errors([&] { return batch_.index_of(nb::cast<std::string>(key)); });
  }
  [[nodiscard]] bool is_closed() const noexcept { return closed_; }
  [[nodiscard]] Device device() const noexcept { return batch_.device(); }
  [[nodiscard]] const Receipt& receipt() const noexcept { return lease_.receipt(); }

 private:
  nb::object owner_;
  Batch& batch_;
  Lease lease_;
  bool busy_ = false;
  bool closed_ = false;
};

/// The values or the validity bitmap of a leased column, which a consumer can make a tensor of.
struct Writable {
  nb::object lease;
  std::int64_t column;
  Lease::Part part;

  [[nodiscard]] BatchLease& open() const { return nb::cast<BatchLease&>(lease); }
};

template <Lease::Part Part>
Writable part_of(nb::handle lease, nb::handle key) {
  return {nb::borrow(lease), nb::cast<BatchLease&>(lease).index_of(key), Part};
}

nb::object dlpack(const Writable& self, nb::handle stream,
                  const std::optional<IntPair>& max_version, nb::handle dl_device,
                  std::optional<bool> copy) {
  const DlpackRequest request{self.open().device(), stream, max_version, dl_device};
  if (copy == true || request.device != self.open().device()) {
    throw nb::buffer_error("writes to a copy would be lost, so a lease's tensor stays where it is");
  }
  return self.open().use([&](Lease& lease) {
    return export_tensor(request, lease, self.column, self.part, request.consumer);
  });
}

}  // namespace

Batch close_dropped_lease(const Batch& batch) {
  if (DroppedLease::count == 0) return batch;
  const nb::object owner = nb::find(batch);
  if (owner && nb::hasattr(owner, dropped_attribute)) {
    const auto dropped = nb::cast<nb::capsule>(owner.attr(dropped_attribute));
    nb::delattr(owner, dropped_attribute);
    // If this fails, the lease is dropped again.
    BatchLease{owner, std::move(static_cast<DroppedLease*>(dropped.data())->lease)}.close();
  }
  return batch;
}

void bind_lease(nb::module_& module, nb::class_<Batch>& batch) {
  nb::class_<Writable>(module, "Writable")
      .def("__dlpack__", dlpack, NOCK_DLPACK_KEYWORDS)
      .def("__dlpack_device__", [](const Writable& self) { return self.open().device().dlpack(); });

  nb::class_<BatchLease>(module, "Lease")
      .def_prop_ro("receipt", [](const BatchLease& self) { return self.receipt(); })
      .def("__getitem__", part_of<Lease::Part::values>, "key"_a)
      .def("validity", part_of<Lease::Part::validity>, "key"_a)
      .def("close", &BatchLease::close)
      .def("__repr__",
           [](const BatchLease& self) {
             return nb::str("<nock.Lease: {}, on {}>")
                 .format(self.is_closed() ? "closed" : "open", self.device().name());
           })
      .def("__enter__", [](nb::object self) { return self; })
      .def("__exit__", [](BatchLease& self, const nb::args& /*exception*/) { self.close(); });

  batch.def(
      "lease",
      [](nb::handle self, nb::handle stream, std::optional<bool> copy) {
        return new BatchLease{self,
                              open_lease(nb::cast<Batch&>(self), as_stream(stream), as_copy(copy))};
      },
      "stream"_a = nb::none(), nb::kw_only(), "copy"_a = nb::none(), nb::rv_policy::take_ownership);
}

}  // namespace nock::python
