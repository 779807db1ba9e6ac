/// This header has the fixtures from which the C++ suites derive.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "nock/nock.hpp"
#include "support/consumer.hpp"
#include "support/devices.hpp"
#include "support/host_array.hpp"
#include "support/runtime.hpp"

namespace nock::test {

using namespace std::chrono_literals;

/// This fixture fails a test that leaves memory, imports or exports behind, or reports an error.
class LeakChecked : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;
  /// Returns the errors that went to the handler, which the test thereby expects.
  std::vector<std::string> take_reported_errors();
  /// Skips the test without that device, or fails it if NOCK_REQUIRE names it, as in "vulkan,rocm".
  /// NOCK_REQUIRE_GPU does the same for CUDA.
  static void require(const std::string& device_name);
  static void do_without(const std::string& kind, const char* why);
  /// Sets the checked mode for this test. The test skips under compute-sanitizer, which would
  /// report its deliberate faults.
  static void choose_mode(memcheck::Mode mode);
  /// Skips a test that depends on the pools, which checked mode changes.
  static void skip_when_checked();
  /// Runs `body` in a new process, because a fatal CUDA error lasts as long as its process does.
  /// The environment `variable` is set to 1 there.
  void in_own_process(const std::function<void()>& body, const char* variable = nullptr);

  Stats before;

 private:
  std::vector<std::string> reported_;
};

class OnCuda : public LeakChecked {
 protected:
  void SetUp() override {
    LeakChecked::SetUp();
    require("cuda");
  }
};

/// Ends the running test as skipped, from any depth.
[[noreturn]] void skip_test(const char* why);
/// Skips the test under compute-sanitizer, which runs one kernel at a time and reports every call
/// that fails.
void skip_under_sanitizer();
/// Returns fewer rounds in a checked mode or under a sanitizer, where each round is slow.
unsigned affordable(unsigned rounds);
/// Returns the checked mode in which the process started.
memcheck::Mode original_mode();

/// This fixture runs a test once for each device that `NOCK_TEST_ON` chooses.
class OnDevice : public LeakChecked, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] Device pinned() const;
  /// Returns what an independent consumer reads from an export of the data, wherever it is.
  template <class Chunk>
  Rows consume(const Chunk& chunk) {
    Exported exported;
    chunk.export_to(&exported.schema, &exported.array);
    return consume(exported);
  }
  Rows consume(const Exported& exported);

  Device device;
  /// This is null for the CPU.
  std::unique_ptr<Runtime> runtime;
};

template <class Error>
auto throws(const std::string& part) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(part));
}

}  // namespace nock::test
