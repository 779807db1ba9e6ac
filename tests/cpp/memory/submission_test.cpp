#include "memory/submission.hpp"

#include "support/fixture.hpp"

namespace nock::test {

namespace {

using detail::Submission;

class MemorySubmission : public OnDevice {
 protected:
  /// Queues a copy from scratch to a kept block, behind a stall. Nothing else holds either.
  void queue_copy(Submission& work, const Stream& stream) {
    const auto table = work.scratch().take<std::byte>(64);
    std::ranges::fill(table, std::byte{});
    std::byte* target = work.temporary(64);
    runtime->stall(stream);
    work.copy(target, table.data(), 64);
  }

  detail::BoundStream bound(const Stream& stream) {
    return {detail::ResolvedDevice::of(device).backend, stream.native()};
  }

  void expect_held_until_resumed(const Stream& stream) {
    EXPECT_THROW(trim(20ms), Timeout);
    EXPECT_EQ(stats().live_bytes, before.live_bytes);
    EXPECT_GT(stats().quarantined_bytes, 16 * detail::kib);
    runtime->resume(stream);
    trim();
    EXPECT_EQ(stats().quarantined_bytes, 0);
  }
};

TEST_P(MemorySubmission, ItsTablesAndBuffersOutliveItsWork) {
  const Stream stream{device};
  {
    Submission work{bound(stream)};
    queue_copy(work, stream);
    work.finish();
  }
  expect_held_until_resumed(stream);
}

TEST_P(MemorySubmission, WorkThatAnErrorCutsShortIsStillWaitedFor) {
  const Stream stream{device};
  {
    Submission work{bound(stream)};
    queue_copy(work, stream);
  }
  expect_held_until_resumed(stream);
}

NOCK_TEST_ON(MemorySubmission, late_work);

}  // namespace

}  // namespace nock::test
