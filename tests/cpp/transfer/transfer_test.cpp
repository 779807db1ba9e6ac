#include <thread>

#include "nock/sim.hpp"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

constexpr int64_t mib = 1 << 20;

class Transfer : public OnDevice {
 protected:
  /// Returns whether the column, brought to the host, counts up from `first`.
  static bool counts_from(const Column& column, int64_t first) {
    Exported exported;
    column.to(Device::cpu()).export_to(nullptr, &exported.array);
    const ArrowArray& array = exported.array.array;
    const auto* values = static_cast<const int64_t*>(array.buffers[1]) + array.offset;
    return std::all_of(values, values + array.length,
                       [&](int64_t value) { return value == first++; });
  }
};

TEST_P(Transfer, TheReceiptCountsEachDirection) {
  const Batch up = batch_of({counting(8), counting(8)}).to(device);
  EXPECT_FALSE(up.receipt().zero_copy);
  EXPECT_EQ(up.receipt().bytes_to_device, 128);
  EXPECT_EQ(up.receipt().host_waits, 0);
  EXPECT_EQ(up.receipt().reason, Reason::different_device);
  EXPECT_EQ(up.to(device, {}, {Copy::always}).receipt().bytes_on_device, 128);
  EXPECT_EQ(up.to(Device::cpu()).receipt().bytes_to_host, 128);
  EXPECT_TRUE(up.to(device).receipt().zero_copy);
  EXPECT_EQ(up.to(device).receipt().reason, Reason::none);
  EXPECT_THAT([&] { return up.to(Device::cpu(), {}, {Copy::never}); },
              throws<CopyRequired>("different_device"));
}

TEST_P(Transfer, BuffersAreAlignedAndPaddedWithZeros) {
  skip_when_checked();
  Exported exported;
  column_of(strings({"a", std::nullopt, "bcd"}).sliced(1, 2))
      .to(device)
      .export_to(nullptr, &exported.array);
  const Stream stream{device};
  runtime->queue_wait(stream, exported.array.sync_event);
  const std::array expected{Bytes{std::byte{2}}, integers({0, 0, 3}, 4), bytes_of("bcd")};
  for (std::size_t i = 0; i < 3; ++i) {
    const void* buffer = exported.array.array.buffers[i];
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer) % 64, 0);
    const auto actual = runtime->queue_read(stream, buffer, 64);
    stream.synchronize();
    Bytes padded = expected.at(i);
    padded.resize(64);
    EXPECT_THAT(padded, testing::ElementsAreArray(actual.data(), 64));
  }
}

TEST_P(Transfer, ATableLargerThanTheRingPinsNoMoreAndAKeptColumnHoldsOneBlock) {
  constexpr int64_t rows = (5 * mib) + 3;
  std::vector<HostArray> columns;
  columns.reserve(3);
  for (int64_t i = 0; i < 3; ++i) columns.push_back(counting(rows, i * rows));
  std::optional<Batch> batch = batch_of(std::move(columns)).to(device);
  for (int64_t i = 0; i < 3; ++i) EXPECT_TRUE(counts_from(batch->column(i), i * rows));
  for (const int threads : {1, 8, 0}) {
    set_copy_threads(threads);
    EXPECT_TRUE(counts_from(batch->to(Device::cpu()).to(device).column(2), 2 * rows));
  }
  EXPECT_EQ(stats().staging_bytes, 32 * mib);
  const Column kept = batch->column(1);
  batch.reset();
  trim();
  EXPECT_LE(stats().reserved_bytes, 64 * mib);
}

TEST_P(Transfer, ManySmallUploadsGoRoundTheRing) {
  std::vector<Column> columns;
  columns.reserve(700);
  for (int64_t i = 0; i < 700; ++i)
    columns.push_back(column_of(counting(100 + (i % 3 * 9000), i)).to(device));
  for (int64_t i = 0; i < 700; ++i) ASSERT_TRUE(counts_from(columns[i], i));
}

TEST_P(Transfer, APinnedSourceSkipsTheRing) {
  const Column column = column_of(counting(mib)).to(pinned()).to(device);
  EXPECT_EQ(stats().staging_bytes, 0);
  EXPECT_TRUE(counts_from(column, 0));
}

TEST_P(Transfer, AStalledStreamHoldsUpNoOtherTransfer) {
  const Stream stream{device};
  const Column large = column_of(counting(9 * mib));
  runtime->stall(stream);
  const Column held = large.to(device, stream);
  const Column behind_it = held.to(device, {}, {Copy::always});
  const Batch mixed = Batch::from_columns({{"ready", large.to(device)}, {"held", held}});
  const Column free = large.to(device).to(device, {}, {Copy::always});
  EXPECT_TRUE(counts_from(free, 0));
  EXPECT_FALSE(behind_it.ready().done());
  runtime->resume(stream);
  EXPECT_TRUE(counts_from(behind_it, 0));
}

TEST_P(Transfer, AWholeBatchOfStringsIsCopiedOnTheDeviceWithoutAHostWait) {
  const Batch batch = batch_of({strings({"a", std::nullopt, "bc"})}).to(device);
  EXPECT_EQ(batch.to(device, {}, {Copy::always}).receipt().host_waits, 0);
  EXPECT_EQ(stats().bytes_to_host, before.bytes_to_host);
}

TEST_P(Transfer, ThreadsShareTwoRings) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int64_t t = 0; t < 4; ++t) {
    threads.emplace_back([this, t] {
      for (int i = 0; i < 10; ++i)
        EXPECT_TRUE(counts_from(column_of(counting(100'000, t)).to(device), t));
    });
  }
  threads.clear();
  EXPECT_LE(stats().staging_bytes, 64 * mib);
}

TEST_P(Transfer, AnotherDeviceIsReachedThroughTheHost) {
  sim::isolate(Device::named("sim:1"));
  const Column moved = column_of(counting(8)).to(device).to(Device::named("sim:1"));
  EXPECT_EQ(moved.receipt().bytes_to_host, 64);
  EXPECT_THAT(moved.receipt().detail, testing::HasSubstr("cannot write to the memory of sim:1"));
  EXPECT_EQ(moved.receipt().bytes_to_device, 64);
  EXPECT_TRUE(counts_from(moved, 0));
  const std::array mixed{column_of(counting(8, -8)).to(device), moved, column_of(counting(8, 8))};
  EXPECT_TRUE(counts_from(Column::join(mixed, device), -8));
}

NOCK_TEST_ON(Transfer, late_work);

using TransferOverflow = LeakChecked;

/// Nulls take no memory, so these have billions of elements.
HostArray one_huge_row(const std::string& format, int64_t elements) {
  HostArray out{format, 1, {{}, integers({0, elements}, 4)}, {{"n", elements}}};
  if (format == "+vl") out.buffers = {{}, integers({0}, 4), integers({elements}, 4)};
  if (format == "+m")
    out.children = {{"+s", elements, {{}}, {{"w:0", elements, {{}, {}}}, {"n", elements}}}};
  return out;
}

TEST_F(TransferOverflow, JoinedOffsetsWiden) {
  for (const auto& [format, wide] : {std::pair{"+l", "+L"}, {"+vl", "+vL"}}) {
    const Column chunk = column_of(one_huge_row(format, 2'000'000'000));
    const Column joined = Column::join(std::array{chunk, chunk});
    EXPECT_EQ(joined.format(), wide);
    EXPECT_EQ(joined.receipt().reason, Reason::widened);
    Exported exported;
    joined.export_to(nullptr, &exported.array);
    EXPECT_EQ(static_cast<const int64_t*>(exported.array.array.buffers[1])[1], 2'000'000'000);
    EXPECT_EQ(exported.array.array.children[0]->length, 4'000'000'000);
  }
}

TEST_F(TransferOverflow, AMapHasNoWiderFormatAndSaysSo) {
  const Column chunk = column_of(one_huge_row("+m", 2'000'000'000).named("tags"));
  EXPECT_THAT([&] { Column::join(std::array{chunk, chunk}); },
              throws<Unsupported>("column 'tags': its offsets would reach 4000000000"));
}

TEST_F(TransferOverflow, RunEndsWiden) {
  const Column chunk =
      column_of({"+r", 30'000, {}, {{"s", 1, {{}, integers({30'000}, 2)}}, counting(1)}});
  Exported exported;
  Column::join(std::array{chunk, chunk}).export_to(&exported.schema, &exported.array);
  EXPECT_EQ(read_rows(*exported.schema.children[0], *exported.array.array.children[0]),
            (Rows{"30000", "60000"}));
}

TEST_F(TransferOverflow, LengthsNeverWrap) {
  const Column chunk = column_of({"n", int64_t{1} << 62});
  EXPECT_THAT([&] { Column::join(std::array{chunk, chunk}); }, throws<InvalidArray>("overflows"));
}

}  // namespace
}  // namespace nock::test
