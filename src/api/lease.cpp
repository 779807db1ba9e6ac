/// The public `Lease`, which forwards to `OpenLease`.
#include "nock/lease.hpp"

#include "api/construct.hpp"
#include "exchange/lease.hpp"
#include "tensor/dlpack.hpp"
#include "tensor/to_tensor.hpp"

namespace nock {
namespace {

detail::DeviceArray part_of(detail::OpenLease& lease, std::int64_t column, Lease::Part part) {
  return part == Lease::Part::values ? lease.values(column) : lease.validity(column);
}

template <class Managed>
Managed* to_tensor(detail::OpenLease& lease, std::int64_t column, Lease::Part part,
                   const std::optional<StreamRef>& consumer) {
  detail::DeviceTensor tensor = detail::view_as_tensor(part_of(lease, column, part));
  lease.order_writer(consumer);
  return detail::export_tensor<Managed>(std::move(tensor), 0, lease.writer_token());
}

}  // namespace

Lease Batch::lease(const StreamRef& stream, Copy copy) {
  Receipt receipt;
  auto lease =
      detail::OpenLease::open(detail::Access::impl_to_replace(*this), stream, copy, receipt);
  return {std::move(lease), std::move(receipt)};
}

Lease::Lease(std::unique_ptr<detail::OpenLease> lease, Receipt receipt) noexcept
    : lease_(std::move(lease)), receipt_(std::move(receipt)) {}
Lease::Lease(Lease&&) noexcept = default;
Lease& Lease::operator=(Lease&&) noexcept = default;
Lease::~Lease() = default;

detail::OpenLease& Lease::open() const {
  if (!lease_) throw InvalidArgument{"the lease is closed"};
  return *lease_;
}

Lease::Writable Lease::writable(std::int64_t column, Part part) {
  const detail::DeviceArray data = part_of(open(), column, part);
  lease_->order_writer(lease_->stream());
  const std::int64_t width = data.field->layout.width;
  return {detail::first_value_to_write(data), data.array.length * width};
}

DLManagedTensorVersioned* Lease::to_dlpack(std::int64_t column, Part part,
                                           const std::optional<StreamRef>& consumer) {
  return to_tensor<DLManagedTensorVersioned>(open(), column, part, consumer);
}

DLManagedTensor* Lease::to_legacy_dlpack(std::int64_t column, Part part,
                                         const std::optional<StreamRef>& consumer) {
  return to_tensor<DLManagedTensor>(open(), column, part, consumer);
}

Batch Lease::close() {
  auto batch = detail::make<Batch>(open().close());
  lease_.reset();
  return batch;
}

}  // namespace nock
