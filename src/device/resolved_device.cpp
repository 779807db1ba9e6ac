#include "device/resolved_device.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "base/strings.hpp"
#include "device/callbacks.hpp"
#include "device/fallback_warning.hpp"

namespace nock {
namespace detail {
namespace {

constexpr int64_t max_index = 127;

/// The names of the Arrow specification's device types, indexed by number.
constexpr auto type_names = std::to_array<std::string_view>(
    {"", "cpu", "cuda", "cuda_host", "opencl", "", "", "vulkan", "metal", "vpi", "rocm",
     "rocm_host", "ext_dev", "cuda_managed", "oneapi", "webgpu", "hexagon"});

const DeviceKind* kind_of(Device device) noexcept {
  for (const DeviceKind& kind : device_kinds) {
    // Anybody may use EXT_DEV, so only a range of its ids is ours.
    const bool ours = kind.type != ARROW_DEVICE_EXT_DEV ||
                      (device.id() >= kind.first_id && device.id() <= kind.first_id + max_index);
    if (kind.type == device.type() && ours) return &kind;
  }
  return nullptr;
}

const DeviceKind& kind_named(std::string_view name) {
  std::string known = "'auto'";
  for (const DeviceKind& kind : device_kinds) {
    if (kind.name == name) return kind;
  }
  if (!name.empty() && std::ranges::find(type_names, name) != type_names.end()) {
    throw DeviceUnavailable{str_cat("nock has no backend for ", quote(name))};
  }
  for (const DeviceKind& kind : device_kinds) known += ", " + quote(kind.name);
  throw InvalidArgument{
      str_cat("there is no device called ", quote(name), "; the names are ", known)};
}

void require_present(const DeviceKind& kind, int64_t index) {
  const int count = kind.platform().count();
  if (index >= 0 && index < count) return;
  throw DeviceUnavailable{str_cat(kind.name, ":", index, " does not exist: this process sees ",
                                  count, " of that kind")};
}

Device parse_device(std::string_view name) {
  const auto colon = name.find(':');
  const DeviceKind& kind = kind_named(name.substr(0, colon));
  int index = 0;
  if (colon == std::string_view::npos) {
    index = kind.platform().current();
  } else {
    const auto [end, error] = std::from_chars(name.begin() + colon + 1, name.end(), index);
    if (error != std::errc{} || end != name.end() || index < 0) {
      throw InvalidArgument{str_cat("the device ", quote(name), " needs an index, as in 'cuda:0'")};
    }
  }
  require_present(kind, index);
  return {kind.type, kind.first_id + index};
}

void add_candidates(std::string_view name, std::vector<std::string_view>& out) {
  if (name != "auto") return out.push_back(name);
  for (const DeviceKind& kind : device_kinds) {
    if (kind.is_tried_by_auto) out.push_back(kind.name);
  }
  out.emplace_back("cpu");
}

/// Tries one device after another, and keeps the reasons for those that it passes over.
struct DeviceSearch {
  /// Returns the device called `name` if it can be used. A GPU's name without an index stands for
  /// the current GPU, and then for the others.
  std::optional<Device> find(std::string_view name) {
    try {
      const DeviceKind& kind = kind_named(name.substr(0, name.find(':')));
      saw_gpu = saw_gpu || kind.platform().has_gpu();
      const Device preferred = parse_device(name);
      if (is_usable(kind, preferred)) return preferred;
      if (name != kind.name || !kind.is_tried_by_auto) return std::nullopt;
      for (int index = 0; index < kind.platform().count(); ++index) {
        const Device other{kind.type, kind.first_id + index};
        if (other != preferred && is_usable(kind, other)) return other;
      }
    } catch (const DeviceUnavailable& error) {
      pass_over(error);
    }
    return std::nullopt;
  }

  bool is_usable(const DeviceKind& kind, Device device) {
    try {
      kind.platform().require_usable(static_cast<int>(device.id() - kind.first_id));
      return true;
    } catch (const DeviceUnavailable& error) {
      pass_over(error);
      return false;
    }
  }

  void pass_over(const DeviceUnavailable& error) {
    reasons += str_cat(reasons.empty() ? "" : "; ", error.what());
  }

  std::string reasons;
  bool saw_gpu = false;
};

}  // namespace

bool is_known_device_type(ArrowDeviceType type) noexcept {
  return type > 0 && type < std::ssize(type_names) &&
         !type_names[static_cast<std::size_t>(type)].empty();
}

void require_device_name(std::string_view name) {
  try {
    if (name != "auto") kind_named(name.substr(0, name.find(':')));
  } catch (const DeviceUnavailable&) {  // NOLINT(bugprone-empty-catch): it can still be passed on
  }
}

DeviceIdentity identity_of(Device device) {
  const DeviceKind& kind = *kind_of(device);
  return kind.platform().identity(static_cast<int>(device.id() - kind.first_id));
}

Device device_with(ArrowDeviceType type, const DeviceIdentity& identity) {
  for (const DeviceKind& kind : device_kinds) {
    if (kind.type != type || kind.space != Space::device) continue;
    for (int index = 0; index < kind.platform().count(); ++index) {
      if (kind.platform().identity(index) == identity) return {type, kind.first_id + index};
    }
  }
  throw DeviceUnavailable{
      "the batch is on a GPU that this process does not see; look at CUDA_VISIBLE_DEVICES, or send "
      "its bytes instead, as pickle.dumps(batch) gives them"};
}

ResolvedDevice ResolvedDevice::of(Device device) {
  const DeviceKind* kind = kind_of(device);
  if (!kind) return {.device = device};
  // The specification leaves the id of pinned and managed memory open, and some producers use -1.
  const bool unnumbered = device.id() == -1 && kind->space != Space::device;
  const int64_t index = unnumbered ? kind->platform().current() : device.id() - kind->first_id;
  require_present(*kind, index);
  Backend& backend = kind->platform().backend(static_cast<int>(index));
  return {{kind->type, kind->first_id + index}, &backend, kind->space};
}

ResolvedDevice ResolvedDevice::of_import(Device device) {
  if (device.type() != ARROW_DEVICE_EXT_DEV && callbacks_for(device.type()))
    return {.device = device};
  try {
    return of(device);
  } catch (const DeviceUnavailable&) {
    // Most builds lack the optional backends, and can still pass their arrays on.
    if (!kind_of(device)->is_optional) throw;
    return {.device = device};
  }
}

Backend& ResolvedDevice::require_backend() const {
  if (backend) return *backend;
  require_callbacks(device);
  throw Unsupported{str_cat("nock has no backend for ", device.name(),
                            ", and its callbacks can only ",
                            "wait on the host and read; copy the data to another device first")};
}

}  // namespace detail

Device Device::named(std::string_view name) {
  return name == "auto" ? best() : detail::parse_device(name);
}

Device Device::best() { return Destination::first_of({"auto"}).device().value_or(cpu()); }

std::vector<Device> Device::available() {
  std::vector<Device> found;
  // Several kinds share a platform, whose answer may be slow.
  std::map<std::pair<detail::Platform*, int>, bool> listed;
  for (const detail::DeviceKind& kind : detail::device_kinds) {
    try {
      detail::Platform& platform = kind.platform();
      for (int index = 0; index < platform.count(); ++index) {
        const auto [answer, is_new] = listed.try_emplace({&platform, index});
        if (is_new) answer->second = platform.is_listed(index);
        if (answer->second) found.emplace_back(kind.type, kind.first_id + index);
      }
    } catch (const DeviceUnavailable&) {  // NOLINT(bugprone-empty-catch): `named` tells why
    }
  }
  return found;
}

std::vector<std::pair<std::string, std::string>> Device::properties() const {
  const auto location = detail::ResolvedDevice::of(*this);
  auto all = location.require_backend().properties();
  all.emplace_back("memory", detail::size_text(location.backend->capacity(location.space)));
  return all;
}

std::string Device::name() const {
  if (type_ == ARROW_DEVICE_CPU) return "cpu";
  if (const auto* kind = detail::kind_of(*this)) {
    return detail::str_cat(kind->name, ":", id_ - kind->first_id);
  }
  if (!detail::is_known_device_type(type_)) return detail::str_cat("type_", type_, ":", id_);
  return detail::str_cat(detail::type_names[static_cast<std::size_t>(type_)], ":", id_);
}

Destination Destination::first_of(const std::vector<std::string>& names) {
  if (names.empty()) throw InvalidArgument{"the list of devices is empty"};
  std::vector<std::string_view> candidates;
  for (const std::string& name : names) detail::add_candidates(name, candidates);
  if (candidates.size() == 1) {
    const Device device = detail::parse_device(candidates.front());
    // An optional backend's build may not support this GPU, which shows only when it starts.
    if (detail::kind_of(device)->is_optional) detail::ResolvedDevice::of(device);
    return device;
  }
  detail::DeviceSearch search;
  for (const std::string_view name : candidates) {
    Destination result;
    result.device_ = search.find(name);
    if (!result.device_) continue;
    if (search.saw_gpu && result.device_ == Device::cpu())
      detail::warn_of_cpu_fallback(search.reasons);
    result.passed_over_ = std::move(search.reasons);
    return result;
  }
  throw DeviceUnavailable{"none of the devices can be used: " + search.reasons};
}

}  // namespace nock
