#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "nock/nock.hpp"
#include "support/consumer.hpp"
#include "support/host_array.hpp"
#include "support/runtime.hpp"

namespace nock::test {

using namespace std::chrono_literals;

/// Fails a test that leaves memory, imports or exports behind, or reports an error.
class LeakChecked : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;
  /// The errors that went to the handler, which the test thereby expects.
  std::vector<std::string> take_reported_errors();
  /// Skips the test without that device, or fails it if NOCK_REQUIRE names it, as in "vulkan,rocm".
  /// For CUDA, so does NOCK_REQUIRE_GPU.
  static void require(const std::string& device_name);
  static void do_without(const std::string& kind, const char* why);
  /// For this test alone. Its deliberate faults would trouble compute-sanitizer, so it skips there.
  static void choose_mode(memcheck::Mode mode);
  /// For a test of the pools themselves, or of a batch's place in them.
  static void skip_when_checked();
  /// A fatal CUDA error lasts as long as its process. `variable` is set to 1 there.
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
/// compute-sanitizer runs one kernel at a time, and reports every call that fails.
void skip_under_sanitizer();
/// Fewer where each allocation goes to the driver, or each access to a sanitizer.
unsigned affordable(unsigned rounds);
/// `NOCK_MEMCHECK` as the process started with it.
memcheck::Mode original_mode();

/// A test that runs once for each of some devices.
class OnDevice : public LeakChecked, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] Device pinned() const;
  /// What an independent consumer reads from an export of the data, wherever it is.
  template <class Chunk>
  Rows consume(const Chunk& chunk) {
    Exported exported;
    chunk.export_to(&exported.schema, &exported.array);
    return consume(exported);
  }
  Rows consume(const Exported& exported);

  Device device;
  /// Null for the CPU.
  std::unique_ptr<Runtime> runtime;
};

template <class Error>
auto throws(const std::string& part) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(part));
}

}  // namespace nock::test

#define NOCK_TEST_ON(Suite, ...)                                    \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), \
                           [](const auto& each) { return each.param; })
