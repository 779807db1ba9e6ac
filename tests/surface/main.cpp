/// With no argument this program uses what runs on the CPU and the simulator. With "cuda" or
/// "vulkan" it uses that part, and skips if there is no such device.
#include <array>
#include <cstdlib>
#include <iostream>

#include "nock/nock.hpp"
#include "surface.hpp"

namespace surface {

void expect(bool holds, const char* file, int line) {
  if (holds) return;
  std::cerr << file << ':' << line << ": the public API behaves differently here\n";
  std::abort();
}

nock::Column numbers() {
  static constexpr std::array<std::int64_t, 3> values{1, 2, 3};
  return nock::Column::wrap({"l", 3, {nullptr, values.data()}, "n"}, nock::Device::cpu(), {}, {});
}

nock::Batch table() { return nock::Batch::from_columns({{"n", numbers()}}); }

bool has_numbers(const nock::Column& column) { return nock::compare(column, numbers()).equal(); }

}  // namespace surface

int main(int argc, char** argv) {
  using namespace surface;
  const std::string part = argc > 1 ? argv[1] : "";
  if (part.empty()) {
    for (const auto use : {use_devices, use_errors, use_options, use_data, use_tensors, use_readers,
                           use_memory, use_telemetry, use_compute})
      use();
    return 0;
  }
  try {
    nock::Device::named(part);
  } catch (const nock::DeviceUnavailable& error) {
    std::cout << error.what() << '\n';
    return NOCK_TEST_SKIPPED;
  }
#ifdef NOCK_TEST_CUDA
  if (part == "cuda") use_cuda();
#endif
#ifdef NOCK_TEST_VULKAN
  if (part == "vulkan") use_vulkan();
#endif
}
