#include "nock/sim.hpp"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

using Telemetry = LeakChecked;
using testing::HasSubstr;
using testing::Pair;

TEST_F(Telemetry, CopiesTimeoutsAndLossesAreCountedAndLogged) {
  std::vector<std::pair<LogLevel, std::string>> lines;
  set_log_callback(
      [&](LogLevel level, std::string_view message) { lines.emplace_back(level, message); });
  const Stream stream{Device::named("sim")};
  sim::stall(stream);
  const Column column = column_of(counting(8)).to(stream.device(), stream);
  EXPECT_THROW(column.synchronize(5ms), Timeout);
  sim::lose(stream.device());
  set_log_callback({});
  EXPECT_THAT(lines, testing::ElementsAre(
                         Pair(LogLevel::info, "upload (different_device): from cpu to sim:0"),
                         Pair(LogLevel::warning, HasSubstr("timed out")),
                         Pair(LogLevel::error, HasSubstr("sim:0 was lost"))));

  const Stats now = stats();
  const auto reason = static_cast<std::size_t>(Reason::different_device);
  EXPECT_EQ(now.fallbacks.at(reason), before.fallbacks.at(reason) + 1);
  EXPECT_EQ(now.bytes_to_device, before.bytes_to_device + 64);
  EXPECT_EQ(now.host_waits, before.host_waits + 1);
  EXPECT_GE(now.host_wait_ns, before.host_wait_ns + 5'000'000);
  EXPECT_THAT(now.json(), HasSubstr("\"timeouts\": " + std::to_string(before.timeouts + 1) + ","));
}

TEST_F(Telemetry, ALogCallbackThatThrowsIsReportedAndHarmsNoCall) {
  set_log_callback([](LogLevel, std::string_view) { throw std::runtime_error{"full"}; });
  EXPECT_EQ(column_of(counting(8)).to(Device::named("sim")).length(), 8);
  set_log_callback({});
  EXPECT_THAT(take_reported_errors(), testing::ElementsAre("full"));
}

}  // namespace
}  // namespace nock::test
