#include "sim/sim_backend.hpp"

#include <cstring>

#include "base/strings.hpp"
#include "nock/sim.hpp"
#include "sim/sim_memory.hpp"

namespace nock::detail {
namespace {

constexpr int64_t memory_bytes = 16 * gib;

SimMemory& memory() { return immortal<SimMemory>(); }

class SimPlatform final : public Platform {
 public:
  int count() override {
    if (visible_.empty()) throw DeviceUnavailable{"NOCK_SIM_VISIBLE_DEVICES names no device"};
    return static_cast<int>(visible_.size());
  }
  int current() override { return 0; }
  bool is_listed(int /*index*/) override { return false; }
  DeviceIdentity identity(int index) override {
    return {static_cast<std::byte>(visible_.at(index))};
  }

  Backend& backend(int index) override {
    const Lock lock{mutex_};
    Backend*& backend = backends_.at(static_cast<std::size_t>(index));
    const Device device{ARROW_DEVICE_EXT_DEV, sim::first_device_id + index};
    if (!backend) backend = &Backend::start(std::make_unique<SimBackend>(device, true));
    return *backend;
  }

 private:
  /// Returns the visible devices. As with `CUDA_VISIBLE_DEVICES`, they are numbered in the order
  /// given.
  static std::string visible_devices() {
    const std::string_view given = setting("NOCK_SIM_VISIBLE_DEVICES");
    std::string visible;
    for (const char each : given.empty() ? "01" : given) {
      if ((each == '0' || each == '1') && visible.find(each) == std::string::npos) visible += each;
    }
    return visible;
  }

  std::string visible_ = visible_devices();
  std::mutex mutex_;
  std::array<Backend*, 2> backends_{};
};

}  // namespace

Platform& sim_platform() { return immortal<SimPlatform>(); }

SimBackend::SimBackend(Device device, bool is_primary)
    : Backend(device, device.name() + (is_primary ? "" : " (another context)")),
      is_primary_(is_primary) {}

bool SimBackend::has_peer(Backend& other) {
  const auto* peer = dynamic_cast<const SimBackend*>(&other);
  return peer && peer != this && is_primary_ && peer->is_primary_ && !is_isolated_ &&
         !peer->is_isolated_;
}

void SimBackend::enable_peer(Backend& other) {
  begin_call("enable_peer");
  peer_ = &other;
}

SimStreams& SimBackend::begin_call(const char* operation, SourceLine where) {
  require_alive();
  if (calls_until_failure_ >= 0 && calls_until_failure_.fetch_sub(1) == 0) {
    throw DeviceError{str_cat(operation, " on ", name(), " failed, as planned"), 1, where};
  }
  return streams_;
}

void SimBackend::lose(const char* how) {
  const DeviceLost loss{str_cat(name(), " was ", how), 1};
  streams_.between_work([&] { mark_lost(loss); });
}

bool SimBackend::repair() noexcept {
  forget_loss();
  is_isolated_ = false;

  return calls_until_failure_.exchange(-1) >= 0;
}

int64_t SimBackend::capacity(Space /*space*/) { return memory_bytes; }

std::byte* SimBackend::allocate(Space space, int64_t bytes) {
  begin_call("allocate");
  return bytes > memory_bytes ? nullptr : memory().allocate(*this, space, bytes);
}

void SimBackend::free(Space /*space*/, std::byte* address, int64_t /*bytes*/) {
  begin_call("free").between_work([&] {
    if (!memory().free(address))
      throw DeviceError{str_cat(address_text(address), " is no allocation")};
  });
}

PointerAttributes SimBackend::locate(const void* address) {
  begin_call("locate");
  return memory().locate(address);
}

bool SimBackend::is_capturing(StreamHandle stream) {
  begin_call("is_capturing");
  return stream && stream == captured_;
}

void SimBackend::record(EventHandle event, StreamHandle stream) {
  begin_call("record").record(event, stream);
  if (stream == captured_) captured_ = nullptr;
}

void SimBackend::record_all(EventHandle event) {
  begin_call("record_all").record_all(event);
  captured_ = nullptr;
}

std::uint64_t SimBackend::stream_id(StreamHandle stream) {
  begin_call("stream_id");
  return std::max<std::uint64_t>(reinterpret_cast<std::uintptr_t>(stream), 2);
}

int64_t SimBackend::page_bytes() { return 4 * kib; }

std::byte* SimBackend::reserve(int64_t bytes) {
  begin_call("reserve");
  return memory().reserve(bytes);
}

void SimBackend::unreserve(std::byte* /*addresses*/, int64_t /*bytes*/) { begin_call("unreserve"); }

bool SimBackend::map(std::byte* writable, std::byte* read_only, int64_t bytes) {
  begin_call("map");
  return bytes <= memory_bytes && memory().map(*this, writable, read_only, bytes);
}

void SimBackend::unmap(std::byte* mapping, int64_t bytes) { free(Space::device, mapping, bytes); }

std::byte* SimBackend::translate(const void* address, int64_t bytes, bool writes) {
  if (!address && bytes == 0) return nullptr;
  if (std::byte* real = memory().translate(*this, peer_, address, bytes, writes)) return real;
  throw IllegalAccess{str_cat("illegal access to ", size_text(bytes), " at ", address_text(address),
                              " on ", name())};
}

void SimBackend::copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) {
  enqueue("copy", stream, [=, this] {
    std::memcpy(writable(to, bytes), readable(from, bytes), static_cast<std::size_t>(bytes));
  });
}

void SimBackend::launch(const KernelLaunch& launch, StreamHandle stream) {
  ++launches_;
  const std::vector args(launch.args.begin(), launch.args.end());
  enqueue(launch.kernel.name, stream, [this, launch, args] {
    KernelLaunch queued = launch;
    queued.args = args;
    for (int64_t block = 0; block < queued.grid.blocks; ++block)
      run_block_on_host(queued, block, {this});
  });
}

}  // namespace nock::detail
