/// The C functions for devices, memory and telemetry, which act on the whole process.
#include <numeric>
#include <utility>

#include "api/c/boundary.hpp"

using namespace nock;
using namespace nock::c;

// NOLINTNEXTLINE(readability-identifier-naming)
struct nock_hold {
  HoldCollections value;
};

namespace {

class CallbackAllocator final : public Allocator {
 public:
  explicit CallbackAllocator(const nock_allocator& callbacks) noexcept : callbacks_(callbacks) {}
  CallbackAllocator(CallbackAllocator&& other) noexcept
      : callbacks_(std::exchange(other.callbacks_, {})) {}
  ~CallbackAllocator() override {
    if (callbacks_.release) callbacks_.release(callbacks_.context);
  }

  void* allocate(int64_t bytes) override { return callbacks_.allocate(callbacks_.context, bytes); }
  void deallocate(void* memory, int64_t bytes) noexcept override {
    callbacks_.deallocate(callbacks_.context, memory, bytes);
  }

 private:
  nock_allocator callbacks_;
};

Device device_named(const char* name) { return Device::named(&required(name, "device")); }

void give_text(const char** out, std::string text) {
  static thread_local std::string latest;
  const char*& result = required(out, "out");
  latest = std::move(text);
  result = latest.c_str();
}

std::optional<int64_t> limit_of(int64_t bytes) noexcept {
  return bytes < 0 ? std::nullopt : std::optional{bytes};
}

}  // namespace

nock_status nock_list_devices(const char** out) {
  return guarded([&] {
    std::string names;
    for (const Device device : Device::available())
      names.append(names.empty() ? "" : ",").append(device.name());
    give_text(out, std::move(names));
  });
}

nock_status nock_set_allocator(const char* device, const nock_allocator* allocator) {
  return guarded([&] {
    if (!allocator) return set_allocator(device_named(device), nullptr);
    const nock_allocator callbacks = read_sized(allocator);
    CallbackAllocator owned{callbacks};
    if (!callbacks.allocate || !callbacks.deallocate)
      throw InvalidArgument{"an allocator needs allocate and deallocate"};
    set_allocator(device_named(device), std::make_shared<CallbackAllocator>(std::move(owned)));
  });
}

nock_status nock_set_pool_limits(const char* device, int64_t cap, int64_t retain) {
  return guarded([&] { set_pool_limits(device_named(device), {limit_of(cap), limit_of(retain)}); });
}

nock_status nock_set_quarantine_limits(const char* device, int64_t own, int64_t producers) {
  return guarded(
      [&] { set_quarantine_limits(device_named(device), {limit_of(own), limit_of(producers)}); });
}

nock_status nock_trim(double seconds) {
  return guarded([&] { trim(patience_of(seconds)); });
}

nock_status nock_allocate(size_t bytes, const char* name, const nock_options* options, void** out) {
  return guarded([&] {
    void*& result = required(out, "out");
    const Request request{options};
    // No line of this file is of any use in a report, so the report shows the stack instead.
    result =
        allocate(bytes, {name ? name : "", request.stream, request.destination.device(), true, 16},
                 SourceLine::unknown());
  });
}

nock_status nock_deallocate(void* memory) {
  return guarded([&] { deallocate(memory, SourceLine::unknown()); });
}

nock_status nock_verify_memory(double seconds) {
  return guarded([&] { memcheck::verify(patience_of(seconds)); });
}

nock_status nock_hold_collections(nock_hold** out) {
  return guarded([&] {
    nock_hold*& result = required(out, "out");
    result = new nock_hold;
  });
}

void nock_hold_release(nock_hold* hold) { delete hold; }

nock_status nock_get_stats(nock_stats* out) {
  return guarded([&] {
    const Stats now = stats();
    SizedOutput{&required(out, "out")}.write(
        {0,
         now.bytes_to_device,
         now.bytes_to_host,
         now.bytes_on_device,
         now.bytes_on_host,
         now.host_waits,
         now.host_wait_ns,
         now.timeouts,
         now.device_losses,
         now.release_errors,
         now.live_bytes,
         now.quarantined_bytes,
         now.reserved_bytes,
         now.staging_bytes,
         now.pool_hits,
         now.pool_misses,
         now.collections,
         now.live_imports,
         now.live_exports,
         now.double_releases,
         std::reduce(now.fallbacks.begin(), now.fallbacks.end())});
  });
}

nock_status nock_stats_json(const char** out) {
  return guarded([&] { give_text(out, stats().json()); });
}

nock_status nock_list_exports(const char** out) {
  return guarded([&] {
    const ExportReport report = exports();
    std::string lines;
    for (const std::string& each : report.live) lines += "live: " + each + "\n";
    for (const std::string& each : report.released_twice) lines += "released twice: " + each + "\n";
    give_text(out, std::move(lines));
  });
}

nock_status nock_set_log_callback(void (*callback)(void*, int32_t, const char*), void* context) {
  return guarded([&] {
    if (!callback) return set_log_callback({});
    set_log_callback([=](LogLevel level, std::string_view message) {
      callback(context, static_cast<int32_t>(level), std::string{message}.c_str());
    });
  });
}
