#include "nock/dlpack_abi.h"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

class ExchangeLease : public OnDevice {
 protected:
  Batch sample() {
    return batch_of({counting(3).named("n"), strings({"a", "b", "c"}).named("s")})
        .to(device, {}, {Copy::always});
  }
  void write(const Stream& stream, Lease::Writable memory, const Bytes& bytes) {
    ASSERT_EQ(memory.bytes, std::ssize(bytes));
    if (runtime) return runtime->queue_write(stream, memory.data, bytes);
    std::ranges::copy(bytes, static_cast<std::byte*>(memory.data));
  }
  /// Writes 7, 8, 9 through a lease, and returns the lease's reason.
  std::string overwrite(Batch& batch) {
    const Stream stream{device};
    Lease lease = batch.lease(stream);
    write(stream, lease.writable(0), counting(3, 7).buffers[1]);
    batch = lease.close();
    EXPECT_EQ(consume(batch.column(0)), (Rows{"7", "8", "9"}));
    EXPECT_EQ(lease.receipt().zero_copy, lease.receipt().reason == Reason::none);
    return name(lease.receipt().reason);
  }
};

TEST_P(ExchangeLease, TheSoleHolderWritesInPlace) {
  Batch batch = sample();
  const Stats start = stats();
  EXPECT_EQ(overwrite(batch), "none");
  EXPECT_EQ(stats().bytes_on_device + stats().bytes_on_host,
            start.bytes_on_device + start.bytes_on_host);
  EXPECT_EQ(consume(batch.column(1)), (Rows{"'a'", "'b'", "'c'"}));
}

TEST_P(ExchangeLease, AnyOtherHolderKeepsTheOldValues) {
  for (const auto hold :
       {+[](const Batch& b) { return b; }, +[](const Batch& b) { return b.slice(0, 9); }}) {
    Batch batch = sample();
    const Batch other = hold(batch);
    EXPECT_THAT([&] { return batch.lease({}, Copy::never); }, throws<CopyRequired>("shared"));
    EXPECT_EQ(overwrite(batch), "shared");
    EXPECT_EQ(consume(other.column(0)), (Rows{"0", "1", "2"}));
  }
  Batch batch = sample();
  Exported exported;
  batch.column(0).export_to(&exported.schema, &exported.array);
  EXPECT_EQ(overwrite(batch), "shared");
  EXPECT_EQ(consume(exported), (Rows{"0", "1", "2"}));
}

TEST_P(ExchangeLease, TwoColumnsOfOneBufferAreSetApart) {
  Batch batch = sample().select({"n", "n"});
  EXPECT_EQ(overwrite(batch), "shared");
  EXPECT_EQ(consume(batch.column(1)), (Rows{"0", "1", "2"}));
}

TEST_P(ExchangeLease, ForeignMemoryAndAddressesGivenOutAreAlwaysCopied) {
  Exported exported;
  sample().export_to(&exported.schema, &exported.array);
  auto imported = exported.import<Batch>();
  EXPECT_EQ(overwrite(imported), "foreign");
  Batch batch = sample();
  std::ignore = batch.column(0).address();
  EXPECT_EQ(overwrite(batch), "foreign");
}

TEST_P(ExchangeLease, WhileItIsOpenTheBatchGivesNothingOut) {
  Batch batch = sample();
  Lease lease = batch.lease();
  ArrowDeviceArray array{};
  EXPECT_THROW(batch.export_to(nullptr, &array), Leased);
  EXPECT_THROW(std::ignore = batch.column(0), Leased);
  EXPECT_THROW(std::ignore = batch.slice(0, 1), Leased);
  EXPECT_THROW(std::ignore = batch.to(Device::cpu()), Leased);
  EXPECT_THROW(std::ignore = batch.lease(), Leased);
  EXPECT_THROW(Reader<Batch>::of({batch}), Leased);
  EXPECT_EQ(batch.num_rows(), 3);
  EXPECT_THAT([&] { lease.writable(1); }, throws<Unsupported>("column 's' cannot be written"));
}

TEST_P(ExchangeLease, ItCannotCloseWhileATensorIsAlive) {
  Batch batch = sample();
  Lease lease = batch.lease();
  DLManagedTensorVersioned* tensor = lease.to_dlpack(0);
  EXPECT_EQ(tensor->flags, 0);
  EXPECT_THAT([&] { return lease.close(); }, throws<Leased>("1 of its tensors is alive"));
  tensor->deleter(tensor);
  batch = lease.close();
  EXPECT_THAT([&] { lease.writable(0); }, throws<InvalidArgument>("closed"));
}

TEST_P(ExchangeLease, ClosingRecountsNulls) {
  const Stream stream{device};
  HostArray gaps = counting(12);
  gaps.buffers[0] =
      bitmap({true, true, true, false, true, true, true, true, true, true, true, true});
  Batch batch = batch_of({counting(12), gaps}).to(device, {}, {Copy::always}).slice(2, 3);
  Lease lease = batch.lease(stream, Copy::never);
  write(stream, lease.writable(0, Lease::Part::validity), bitmap({false, true, false}));
  lease.writable(1, Lease::Part::validity);
  write(stream, lease.writable(1), counting(3, 7).buffers[1]);
  batch = lease.close();
  Exported exported;
  EXPECT_EQ(batch.export_to(&exported.schema, &exported.array).host_waits, 0);
  EXPECT_EQ(exported.array.array.children[0]->null_count, 2);
  EXPECT_EQ(consume(exported), (Rows{"{null,7,}", "{3,null,}", "{null,9,}"}));
}

NOCK_TEST_ON(ExchangeLease, own_memory);

class ExchangeLeaseOrder : public ExchangeLease {};

TEST_P(ExchangeLeaseOrder, AFormerConsumersPendingKernelForcesACopy) {
  skip_under_sanitizer();
  const Stream consumer{device};
  Batch batch = sample();
  DLManagedTensor* tensor = batch.column(0).to_legacy_dlpack();
  runtime->stall(consumer);
  const auto seen = runtime->queue_read(consumer, tensor->dl_tensor.data, 24);
  tensor->deleter(tensor);
  EXPECT_EQ(overwrite(batch), "in_use");
  runtime->resume(consumer);
  consumer.synchronize();
  EXPECT_TRUE(std::ranges::equal(seen, counting(3).buffers[1]));
  EXPECT_EQ(overwrite(batch), "none");
}

TEST_P(ExchangeLeaseOrder, WritesFollowAQueuedCopyOfTheOldValues) {
  const Stream reader{device};
  const Stream writer{device};
  Batch batch = sample();
  runtime->stall(reader);
  const Column old = batch.column(0).to({}, reader, {Copy::always});
  Lease lease = batch.lease(writer, Copy::never);
  write(writer, lease.writable(0), counting(3, 7).buffers[1]);
  batch = lease.close();
  EXPECT_THROW(batch.synchronize(50ms), Timeout);
  runtime->resume(reader);
  EXPECT_EQ(consume(old), (Rows{"0", "1", "2"}));
}

TEST_P(ExchangeLeaseOrder, TheNewEventCoversWritesOnAnyStream) {
  const Stream own{device};
  const Stream other{device};
  for (const Stream& writer : {own, other}) {
    Batch batch = sample();
    runtime->stall(writer);
    Lease lease = batch.lease(own);
    DLManagedTensorVersioned* tensor = lease.to_dlpack(0, Lease::Part::values, writer);
    write(writer, {tensor->dl_tensor.data, 24}, counting(3, 7).buffers[1]);
    tensor->deleter(tensor);
    const Column copy = lease.close().column(0).to({}, {}, {Copy::always});
    EXPECT_THROW(copy.synchronize(50ms), Timeout);
    runtime->resume(writer);
    EXPECT_EQ(consume(copy), (Rows{"7", "8", "9"}));
  }
}

NOCK_TEST_ON(ExchangeLeaseOrder, late_work | idle_query);

}  // namespace
}  // namespace nock::test
