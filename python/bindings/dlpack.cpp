#include "dlpack.hpp"

#include "nock/dlpack_abi.h"

namespace nock::python {
namespace {

bool is_left_out(nb::handle keyword) noexcept { return keyword.ptr() == Py_Ellipsis; }

Device requested_device(Device source, nb::handle dl_device) {
  if (is_left_out(dl_device) || dl_device.is_none()) return source;
  IntPair place;
  if (!nb::try_cast(dl_device, place))
    throw_type_error("dl_device must be a pair of a device type and an id", dl_device);
  return place == source.dlpack() ? source : Device{place.first, place.second};
}

/// Interprets the `stream` argument of `__dlpack__`. For -1, which skips ordering, it is empty.
std::optional<StreamRef> consumer_stream(Device device, nb::handle stream) {
  if (is_left_out(stream) || stream.is_none()) {
    // Without a default stream the host may read it, so the data must be ready on return.
    const auto usual = default_stream(device);
    return usual ? as_stream(nb::int_(*usual)) : StreamRef{};
  }
  if (stream.equal(nb::int_(-1))) return std::nullopt;
  if (device.type() == ARROW_DEVICE_ROCM || device.type() == ARROW_DEVICE_ROCM_HOST) {
    if (stream.equal(nb::int_(1)) || stream.equal(nb::int_(2))) {
      throw InvalidArgument{"DLPack has no streams 1 and 2 on ROCm; the default stream is 0"};
    }
  } else if (stream.equal(nb::int_(0))) {
    throw InvalidArgument{"DLPack forbids stream 0; the legacy default stream is 1"};
  }
  if (device == Device::cpu()) throw InvalidArgument{"a tensor on the CPU takes no stream"};
  return as_stream(stream);
}

/// Returns the plain device that pinned or managed memory can pass for.
std::optional<DLDevice> plain_label(Device device) {
  if (is_pinned(device)) return DLDevice{kDLCPU, 0};
  if (device.type() != ARROW_DEVICE_CUDA_MANAGED) return std::nullopt;
  return DLDevice{kDLCUDA, static_cast<std::int32_t>(device.id())};
}

}  // namespace

std::optional<std::uintptr_t> default_stream(Device device) noexcept {
  if (device.type() == ARROW_DEVICE_ROCM) return 0;
  if (device.type() == ARROW_DEVICE_CUDA || device.type() == ARROW_DEVICE_EXT_DEV) return 1;
  return std::nullopt;
}

bool is_pinned(Device device) { return device.name().find("_host") != std::string::npos; }

DlpackRequest::DlpackRequest(Device source, nb::handle stream,
                             const std::optional<IntPair>& max_version, nb::handle dl_device)
    : device(requested_device(source, dl_device)),
      // A consumer that asks for the CPU may still name a stream of the device that it leaves.
      consumer(consumer_stream(device == Device::cpu() ? source : device, stream)),
      is_versioned(max_version && max_version->first >= 1) {
  // PyTorch refuses the pinned and managed types, and NumPy refuses CUDA's. Their requests differ
  // only in that NumPy spells out dl_device=None. CuPy and JAX always pass a stream, or None.
  if (is_versioned && is_left_out(stream) && is_left_out(dl_device)) label = plain_label(source);
  // No stream orders these consumers' reads, so the host waits.
  if (label || device == Device::cpu()) consumer = StreamRef{};
}

}  // namespace nock::python
