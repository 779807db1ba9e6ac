/// `Device` names where data is, and `Destination` says where a call should put it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nock/arrow_abi.h"
#include "nock/visibility.h"

namespace nock {

/// A kind of memory on one device, as Arrow labels it.
class NOCK_API Device {
 public:
  /// The default device is the CPU.
  constexpr Device() noexcept = default;
  /// Makes a device of Arrow's type and id, without checking that it exists.
  constexpr Device(ArrowDeviceType type, std::int64_t id) noexcept
      : type_(type), id_(type == ARROW_DEVICE_CPU ? -1 : id) {}

  /// Returns the CPU.
  static constexpr Device cpu() noexcept { return {}; }
  /// Returns the device called "cpu", "cuda", "cuda:1", "cuda_host", "cuda_managed", "rocm",
  /// "rocm_host", "vulkan", "sim", "sim_host" or "auto". A name without an index means the calling
  /// thread's current GPU. Throws `InvalidArgument` for an unknown name, and `DeviceUnavailable`,
  /// with the reason, for a device that cannot be used.
  static Device named(std::string_view name);
  /// Returns the current CUDA or ROCm GPU, or else another that can be used, or else the CPU. This
  /// initialises the GPU. It warns of a fallback to the CPU as `Destination::first_of` does.
  static Device best();
  /// Returns every device that can be used now. Software devices such as "sim" are left out.
  static std::vector<Device> available();

  /// These two return the `device_type` and the `device_id` of an `ArrowDeviceArray`.
  [[nodiscard]] constexpr ArrowDeviceType type() const noexcept { return type_; }
  [[nodiscard]] constexpr std::int64_t id() const noexcept { return id_; }
  /// Returns a name such as "cuda:0".
  [[nodiscard]] std::string name() const;
  /// Returns the device's model, memory, versions and so on, as pairs of a label and a text. Throws
  /// `DeviceUnavailable` if the device cannot be used, and `Unsupported` if it has no backend.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> properties() const;
  /// Returns DLPack's device type and id. Host-visible memory has id 0 there.
  [[nodiscard]] constexpr std::pair<std::int32_t, std::int32_t> dlpack() const noexcept {
    const bool unnumbered = type_ == ARROW_DEVICE_CPU || type_ == ARROW_DEVICE_CUDA_HOST ||
                            type_ == ARROW_DEVICE_CUDA_MANAGED || type_ == ARROW_DEVICE_ROCM_HOST;
    return {type_, unnumbered ? 0 : static_cast<std::int32_t>(id_)};
  }

  friend constexpr bool operator==(Device, Device) noexcept = default;

 private:
  ArrowDeviceType type_ = ARROW_DEVICE_CPU;
  std::int64_t id_ = -1;
};

/// The device that data should go to, and why any preferred devices were passed over.
class NOCK_API Destination {
 public:
  /// The default destination leaves the data where it is.
  Destination() = default;
  Destination(Device device) : device_(device) {}  // NOLINT(*-explicit-constructor)

  /// Picks the first device of `names` that can be used. The receipt of a call that uses the result
  /// says which devices were passed over, and why. In a list of several names, "cuda" and "rocm"
  /// mean the current GPU and then the others.
  ///
  /// The first time that it falls back to the CPU on a machine with a GPU, it sends a warning to
  /// the log callback, or else to stderr. Throws `DeviceUnavailable` if no device can be used, and
  /// `InvalidArgument` for an unknown name or an empty list.
  static Destination first_of(const std::vector<std::string>& names);

  /// Returns the chosen device, or nothing if the data is to stay where it is.
  [[nodiscard]] const std::optional<Device>& device() const noexcept { return device_; }
  /// Returns why `first_of` passed devices over, or an empty string.
  [[nodiscard]] const std::string& passed_over() const noexcept { return passed_over_; }

 private:
  std::optional<Device> device_;
  std::string passed_over_;
};

namespace detail {

/// Lets the Python package give the warning of `first_of` in its own way. `handler` returns false
/// if it could not, and what it throws reaches the caller of `first_of`.
NOCK_API void set_fallback_warning_handler(bool (*handler)(const char* message)) noexcept;

}  // namespace detail

}  // namespace nock
