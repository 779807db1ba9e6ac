/// Does what only C++ can, for tests/python/device/test_drivers.py, which gives it the mock driver.
/// The argument names a function here.
#include <cuda.h>
#include <dlfcn.h>

#include <chrono>
#include <cstddef>
#include <exception>
#include <iostream>
#include <string_view>

#include "base/process.hpp"
#include "device/resolved_device.hpp"
#include "nock/cuda/launch.hpp"
#include "nock/log.hpp"

namespace {

using nock::Device;

template <class Function>
Function* from_mock(const char* name) {
  void* mock =
      dlopen(nock::detail::setting("NOCK_TEST_DRIVER").data(), RTLD_NOW);  // NOLINT(*-data-usage)
  return reinterpret_cast<Function*>(dlsym(mock, name));
}

void choose_twice() { std::cout << Device::best().name() << ' ' << Device::best().name() << '\n'; }

void choose_with_a_log() {
  nock::set_log_callback([](nock::LogLevel level, std::string_view message) {
    if (level == nock::LogLevel::warning) std::cout << message << '\n';
  });
  choose_twice();
}

/// Has the last GPU write to a block of the first GPU's pool.
void use_the_pool() {
  using nock::detail::ResolvedDevice;
  auto* pool = ResolvedDevice::of(Device::named("cuda:0")).backend->driver_pool();
  if (!pool) {
    std::cout << "no pool\n";
    return;
  }
  auto& writer = *ResolvedDevice::of(Device::named("cuda:1")).backend;
  const auto pooled_bytes = from_mock<std::size_t()>("mock_pooled_bytes");
  std::byte* block = pool->take(1000);
  writer.copy(block, writer.allocate(nock::Memory::device, 1000), 1000, nullptr);
  std::cout << writer.locate(block).owner->name() << ' ' << pooled_bytes() << ' ';
  pool->give_back(block, 1000);
  std::cout << pooled_bytes() << ' ' << (pool->take(1LL << 60) ? "granted" : "full") << '\n';
}

void finish_a_stalled_device() {
  using namespace std::chrono_literals;
  const auto finish = [](auto time) {
    std::cout << (nock::finish_device(time).ok() ? "finished" : "pending") << '\n';
  };
  finish(20s);
  static volatile cuuint32_t flag = 0;
  from_mock<decltype(cuStreamWaitValue32)>("cuStreamWaitValue32_v2")(
      nullptr, reinterpret_cast<CUdeviceptr>(&flag), 1, 0);
  finish(20ms);
  flag = 1;
  finish(20s);
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string_view name = count > 1 ? arguments[1] : "";
  if (name == "choose_twice") choose_twice();
  if (name == "choose_with_a_log") choose_with_a_log();
  if (name == "use_the_pool") use_the_pool();
  if (name == "finish_a_stalled_device") finish_a_stalled_device();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
