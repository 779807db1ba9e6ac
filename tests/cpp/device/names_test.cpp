#include "nock/sim.hpp"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

using DeviceNames = LeakChecked;

TEST_F(DeviceNames, AutoNeverPicksTheSimulator) {
  EXPECT_NE(Device::best().type(), ARROW_DEVICE_EXT_DEV);
  EXPECT_THAT(Device::available(), testing::Not(testing::Contains(Device::named("sim"))));
}

TEST_F(DeviceNames, AMissingDeviceSaysWhy) {
  EXPECT_THAT([] { Device::named("sim:2"); }, throws<DeviceUnavailable>("this process sees 2"));
  EXPECT_THAT([] { Device::named("metal"); }, throws<DeviceUnavailable>("no backend for 'metal'"));
  EXPECT_THAT([] { Device::named("gpu"); }, throws<InvalidArgument>("the names are 'auto', 'cpu'"));
  EXPECT_THAT([] { Device::named("sim:x"); }, throws<InvalidArgument>("needs an index"));
}

TEST_F(DeviceNames, AListFallsBackAndTheReceiptSaysSo) {
  const Column column = column_of(counting(3)).to(Destination::first_of({"sim:7", "sim:1", "cpu"}));
  EXPECT_EQ(column.device().name(), "sim:1");
  EXPECT_EQ(column.receipt().reason, Reason::device_unavailable);
  EXPECT_THAT(column.receipt().detail, testing::HasSubstr("sim:7 does not exist"));
}

TEST_F(DeviceNames, AStreamOfAnotherDeviceIsRefused) {
  const Stream other{Device::named("sim:1")};
  EXPECT_THAT([&] { return column_of(counting(3)).to(Device::named("sim"), other); },
              throws<InvalidArgument>("the stream belongs to sim:1"));
}

TEST_F(DeviceNames, AFailedCallNamesTheOperationTheDeviceAndTheLine) {
  const Stream stream{Device::named("sim")};
  sim::fail_call(stream.device(), 0);
  EXPECT_THAT([&] { Stream{stream.device()}; },
              testing::ThrowsMessage<DeviceError>(testing::ContainsRegex(
                  R"(create_stream on sim:0 .*\[sim_backend.hpp:[0-9]+\])")));
}

TEST_F(DeviceNames, AnErrorInADestructorReachesTheHandler) {
  {
    const Stream stream{Device::named("sim")};
    sim::fail_call(stream.device(), 0);
  }
  EXPECT_THAT(take_reported_errors(), testing::ElementsAre(testing::HasSubstr("destroy_stream")));
  EXPECT_EQ(stats().release_errors, before.release_errors + 1);
}

TEST(DeviceSimulator, TheHostCannotReadItsMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto peek = [] {
    Exported exported;
    column_of(counting(3)).to(Device::named("sim")).export_to(nullptr, &exported.array);
    return *static_cast<const volatile char*>(exported.array.array.buffers[1]);
  };
  EXPECT_DEATH(peek(), "");
}

}  // namespace
}  // namespace nock::test
