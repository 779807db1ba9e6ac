#include "device/launch_log.hpp"

#include "base/strings.hpp"
#include "nock/sim.hpp"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string at_line(int number) { return "at launch_log_test.cpp:" + std::to_string(number); }

class DebugLaunchLog : public LeakChecked {};

TEST_F(DebugLaunchLog, AFaultListsTheKernelsSinceEachStreamsCheckpoint) {
  const Stream stream{Device::named("sim")};
  const Stream other{stream.device()};
  DeviceBuffer<std::byte> memory{8, {.device = stream.device()}};
  Bytes bytes(8);
  const int first = __LINE__ + 1;
  sim::queue_write(stream, memory.data(), bytes);
  sim::queue_write(other, memory.data(), bytes);
  stream.synchronize();
  sim::stall(stream);
  for (int i = 0; i < 1000; ++i) sim::queue_read(stream, memory.data(), bytes);
  sim::queue_write(stream, nullptr, bytes);
  sim::resume(stream);
  EXPECT_THAT([&] { stream.synchronize(); },
              testing::ThrowsMessage<DeviceLost>(AllOf(
                  Not(HasSubstr(at_line(first))), HasSubstr("queue_write " + at_line(first + 1)),
                  HasSubstr("queue_read " + at_line(first + 4)),
                  HasSubstr("queue_write " + at_line(first + 5)))));
}

TEST(DebugLaunchSync, WithNockSyncOnlyTheGuiltyLaunchIsNamed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const int guilty = __LINE__ + 7;
  const auto body = [](const char* variable) {
    setenv(variable, "1", 1);  // NOLINT(concurrency-mt-unsafe)
    const Stream stream{Device::named("sim")};
    DeviceBuffer<std::byte> memory{8, {.device = stream.device()}};
    try {
      sim::queue_write(stream, memory.data(), Bytes(8));
      sim::queue_write(stream, nullptr, Bytes(8));
    } catch (const DeviceLost&) {
      Status::of_current_exception().or_exit();
    }
  };
  for (const char* variable : {"NOCK_SYNC", "CUDA_LAUNCH_BLOCKING"}) {
    EXPECT_EXIT(body(variable), testing::ExitedWithCode(1),
                "checkpoint:\n  queue_write " + at_line(guilty) + "\n$");
  }
}

TEST_F(DebugLaunchLog, ALongListSaysThatItIsCutShort) {
  const int context = 0;
  for (int i = 0; i < 100; ++i) detail::note_launch(&context, {"kernel", {"a.cu", i}, nullptr});
  EXPECT_THAT(detail::suspects(&context),
              AllOf(HasSubstr("(earlier ones)"), HasSubstr("a.cu:99"), Not(HasSubstr("a.cu:0"))));
  detail::Checkpoint::on_stream(&context, nullptr).passed();
  EXPECT_EQ(detail::suspects(&context), "");
}

TEST(DebugLaunchText, TheFirstArgumentEndsAtItsOwnComma) {
  EXPECT_EQ(detail::first_argument("scale<float, 4>, {1, 2}, x"), "scale<float, 4>");
  EXPECT_EQ(detail::first_argument("f(a < b, p->c), {.bytes = 1}"), "f(a < b, p->c)");
  EXPECT_EQ(detail::first_argument("n < 4 ? a : b, {}"), "n < 4 ? a : b");
}

}  // namespace
}  // namespace nock::test
