#include "support/fixture.hpp"

#include <cstdlib>
#include <mutex>
#include <utility>

#include "nock/sim.hpp"

namespace nock::test {
namespace {

#ifdef NOCK_TEST_SANITIZED
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

std::mutex reported_mutex;

}  // namespace

void skip_test(const char* why) {
  [&] { GTEST_SKIP() << why; }();
  // GoogleTest takes this to mean that the result has been recorded.
  throw testing::AssertionException{{testing::TestPartResult::kSkip, nullptr, 0, why}};
}

memcheck::Mode original_mode() {
  static const memcheck::Mode mode = memcheck::mode();
  return mode;
}

void skip_under_sanitizer() {
  if (original_mode() == memcheck::Mode::sanitizer)
    skip_test("it needs kernels side by side, or commits a fault");
}

unsigned affordable(unsigned rounds) {
  return original_mode() == memcheck::Mode::off && !is_sanitized ? rounds : rounds / 5;
}

void LeakChecked::choose_mode(memcheck::Mode mode) {
  skip_under_sanitizer();
  memcheck::set_mode(mode);
}

void LeakChecked::skip_when_checked() {
  if (memcheck::mode() != memcheck::Mode::off) skip_test("checked mode lays memory out otherwise");
}

void LeakChecked::in_own_process(const std::function<void()>& body, const char* variable) {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  const auto run_and_exit = [&] {
    body();
    TearDown();
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::exit(HasFailure() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  if (variable) setenv(variable, "1", 1);
  EXPECT_EXIT(run_and_exit(), testing::ExitedWithCode(0), "");
  if (variable) unsetenv(variable);
  // NOLINTEND(concurrency-mt-unsafe)
}

void LeakChecked::SetUp() {
  memcheck::set_mode(original_mode());
  before = stats();
  set_error_handler([this](const std::exception& error) {
    const std::lock_guard lock{reported_mutex};
    reported_.emplace_back(error.what());
  });
}

void LeakChecked::TearDown() {
  EXPECT_NO_THROW(trim(10s));
  for (const char* name : {"sim:0", "sim:1"}) sim::repair(Device::named(name));
  EXPECT_NO_THROW(memcheck::verify());
  memcheck::set_mode(original_mode());
  set_error_handler({});
  const Stats after = stats();
  EXPECT_THAT(take_reported_errors(), testing::IsEmpty());
  EXPECT_THAT(exports().live, testing::IsEmpty());
  EXPECT_EQ(after.live_imports, before.live_imports);
  EXPECT_EQ(after.live_bytes, 0);
  EXPECT_EQ(after.quarantined_bytes, 0);
  EXPECT_EQ(after.reserved_bytes, 0);
  EXPECT_EQ(after.staging_bytes, 0);
}

std::vector<std::string> LeakChecked::take_reported_errors() {
  const std::lock_guard lock{reported_mutex};
  return std::exchange(reported_, {});
}

void LeakChecked::require(const std::string& device_name) {
  try {
    Device::named(device_name);
  } catch (const DeviceUnavailable& error) {
    do_without(device_name.substr(0, device_name.find('_')), error.what());
  }
}

void LeakChecked::do_without(const std::string& kind, const char* why) {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  const char* required = std::getenv("NOCK_REQUIRE");
  ASSERT_FALSE(required && std::strstr(required, kind.c_str())) << why;
  ASSERT_FALSE(kind == "cuda" && std::getenv("NOCK_REQUIRE_GPU")) << why;
  // NOLINTEND(concurrency-mt-unsafe)
  GTEST_SKIP() << why;
}

void OnDevice::SetUp() {
  LeakChecked::SetUp();
  require(GetParam());
  if (IsSkipped() || HasFatalFailure()) return;
  device = Device::named(GetParam());
  if (GetParam().starts_with("sim")) runtime = sim_runtime();
#ifdef NOCK_TEST_CUDA
  // ROCm is tested through support/hip_on_cuda.cpp.
  if (GetParam().starts_with("cuda") || GetParam().starts_with("rocm")) runtime = cuda_runtime();
#else
  if (GetParam().starts_with("rocm")) GTEST_SKIP() << "the tests reach ROCm only through CUDA";
#endif
#ifdef NOCK_TEST_VULKAN
  if (GetParam() == "vulkan") runtime = vulkan_runtime(device);
#endif
}

void OnDevice::TearDown() {
  if (!GetParam().starts_with("sim")) runtime.reset();
  LeakChecked::TearDown();
}

Device OnDevice::pinned() const {
  if (GetParam() == "vulkan") skip_test("Arrow has no device type for Vulkan's pinned memory");
  return Device::named(GetParam().substr(0, GetParam().find('_')) + "_host");
}

Rows OnDevice::consume(const Exported& exported) {
  if (exported.array.device_type == ARROW_DEVICE_CPU)
    return read_rows(exported.schema, exported.array.array);
  const Stream stream{Device{exported.array.device_type, exported.array.device_id}};
  // A test on a GPU may have sent data on to the simulator.
  const auto simulator =
      exported.array.device_type == ARROW_DEVICE_EXT_DEV ? sim_runtime() : nullptr;
  Runtime* reader = simulator ? simulator.get() : runtime.get();
  reader->queue_wait(stream, exported.array.sync_event);
  return read_rows(exported.schema, exported.array.array,
                   [&](const void* address, std::size_t bytes) {
                     const auto copy = reader->queue_read(stream, address, bytes);
                     stream.synchronize();
                     return copy.data();
                   });
}

}  // namespace nock::test

#ifdef __SANITIZE_THREAD__
/// Checked mode inspects memory without holding its users up, and drops the verdict on a buffer
/// that changed state meanwhile.
extern "C" const char* __tsan_default_suppressions() {
  return "race:checks::pattern\nrace:checks::checksum\nrace:CheckedRegistry::retire\n";
}
#endif
