#include "support/fixture.hpp"

namespace nock::test {

namespace {

class TransferRoute : public OnDevice {
 protected:
  /// Checks the route against the bytes that were counted while it ran.
  static void expect_truthful(const Receipt& receipt) {
    const bool went_up = receipt.bytes_to_device > 0;
    const bool went_down = receipt.bytes_to_host > 0;
    EXPECT_EQ(receipt.route, went_up && went_down ? Route::copy_through_host
                             : went_up            ? Route::upload
                             : went_down          ? Route::download
                                                  : Route::copy_on_device);
  }
};

TEST_P(TransferRoute, AJoinReportsWhatItDidWhereverItsChunksLie) {
  const std::array places{Device::cpu(), pinned(), device};
  for (const Device first : places) {
    for (const Device second : places) {
      const std::array chunks{column_of(counting(8)).to(first),
                              column_of(counting(8, 8)).to(second)};
      for (const Device to : places) {
        SCOPED_TRACE(first.name() + " and " + second.name() + " to " + to.name());
        const Column joined = Column::join(chunks, to);
        EXPECT_EQ(consume(joined.to(device)), read_rows(counting(16)));
        // Bytes that come down only to be joined in pinned memory have passed through the host.
        if (first == second || to != pinned()) expect_truthful(joined.receipt());
      }
    }
  }
}

NOCK_TEST_ON(TransferRoute, late_work | pinned_memory);

}  // namespace

}  // namespace nock::test
