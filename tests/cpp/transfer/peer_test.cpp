#include "nock/sim.hpp"
#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

/// These tests copy between the first two devices of a kind.
class TransferPeer : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    try {
      other = Device::named(GetParam() + ":1");
    } catch (const DeviceUnavailable& error) {
      GTEST_SKIP() << error.what();
    }
    if (original_mode() == memcheck::Mode::guard) GTEST_SKIP() << "it hides memory from peers";
  }

  Device other;
};

TEST_P(TransferPeer, AnySliceOfAnyArrayArrives) {
  for (unsigned seed = 0; seed < affordable(100); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray source = random.array(random.type(), 30);
    const int64_t first = random.between(0, 3);
    const Column moved = column_of(source).to(device).slice(first, 30).to(other);
    ASSERT_EQ(moved.device(), other);
    ASSERT_EQ(consume(moved), read_rows(source.sliced(first, 30 - first)));
  }
}

NOCK_TEST_ON(TransferPeer, peers);

class TransferSimPeer : public TransferPeer {
 protected:
  Column source() { return column_of(counting(8)).to(device); }
};

TEST_P(TransferSimPeer, NoByteVisitsTheHost) {
  const Receipt receipt = source().to(other).receipt();
  EXPECT_EQ(receipt.route, Route::peer_copy);
  EXPECT_EQ(receipt.reason, Reason::different_device);
  EXPECT_EQ(std::tuple(receipt.bytes_to_host, receipt.bytes_to_device, receipt.bytes_on_device),
            std::tuple(0, 0, 64));
}

TEST_P(TransferSimPeer, WithoutAccessItGoesThroughTheHostAndSaysWhy) {
  sim::isolate(other);
  const Column moved = source().to(other);
  EXPECT_EQ(moved.receipt().route, Route::copy_through_host);
  EXPECT_EQ(
      moved.receipt().detail,
      "from sim:0 to sim:1 through the host, since sim:0 cannot write to the memory of sim:1");
  EXPECT_EQ(consume(moved), read_rows(counting(8)));
}

TEST_P(TransferSimPeer, GuardModeGoesThroughTheHost) {
  choose_mode(memcheck::Mode::guard);
  EXPECT_THAT(source().to(other).receipt().detail, testing::HasSubstr("guard mode"));
}

TEST_P(TransferSimPeer, AFailureAtAnyCallLosesNothing) {
  const Column column = source();
  for (const Device failing : {device, other}) {
    for (int64_t after = 0;; ++after) {
      trim();
      sim::fail_call(failing, after);
      std::optional<Column> moved;
      try {
        moved = column.to(other);
      } catch (const DeviceError& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("as planned"));
      }
      const bool has_not_failed = sim::repair(failing);
      if (moved) {
        EXPECT_EQ(consume(*moved), read_rows(counting(8)));
      }
      if (has_not_failed) break;
    }
  }
}

NOCK_TEST_ON(TransferSimPeer, sim_controls);

}  // namespace
}  // namespace nock::test
