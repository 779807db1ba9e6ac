/// These tests of casts need a stalled stream or a sanitizer. The Python tests compare the values
/// with NumPy.
#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

class TensorCast : public OnDevice {
 protected:
  template <class T>
  std::vector<T> read(const Tensor& tensor) {
    int64_t count = 1;
    for (const int64_t size : tensor.shape()) count *= size;
    std::vector<T> values(count);
    const Stream stream{device};
    if (count == 0) return values;
    const auto bytes = runtime->queue_read(stream, tensor.address(), values.size() * sizeof(T));
    stream.synchronize();
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(values.data()));
    return values;
  }
};

TEST_P(TensorCast, ACastWaitsForItsSource) {
  const Stream stalled{device};
  const Column source = column_of(counting(512, 9)).to(pinned());
  runtime->stall(stalled);
  const Tensor tensor = source.to(device, stalled).to_tensor({DType::float32});
  EXPECT_EQ(tensor.receipt().host_waits, 0);
  EXPECT_THROW(tensor.ready().synchronize(30ms), Timeout);
  runtime->resume(stalled);
  EXPECT_EQ(read<float>(tensor).back(), 520);
}

TEST_P(TensorCast, ASourceOutlivesItsQueuedCast) {
  const Stream stalled{device};
  std::optional<Column> source = column_of(counting(512, 9)).to(device);
  source->synchronize();
  runtime->stall(stalled);
  const Tensor tensor = source->to_tensor({DType::float32}, stalled);
  source.reset();
  column_of(counting(512)).to(device).synchronize();
  runtime->resume(stalled);
  EXPECT_EQ(read<float>(tensor).back(), 520);
}

TEST_P(TensorCast, ListsOutliveTheirQueuedPadding) {
  // The lists are offsets alone, so no buffer of values keeps their memory alive.
  const auto lists = [&](int64_t end) {
    const HostArray empty_rows{"+w:0", end, {{}}, {counting(0)}};
    return column_of({"+L", 1, {{}, integers({0, end}, 8)}, {empty_rows}}).to(device);
  };
  const Stream stalled{device};
  std::optional<Column> source = lists(2);
  source->synchronize();
  runtime->stall(stalled);
  const Padded padded = source->padded({.length = 3, .truncate = true}, stalled);
  EXPECT_EQ(padded.mask.receipt().host_waits, 0);
  source.reset();
  lists(1).synchronize();
  runtime->resume(stalled);
  EXPECT_THAT(read<std::uint8_t>(padded.mask), testing::ElementsAre(1, 1, 0));
}

TEST_P(TensorCast, EveryCellOfAMatrixOfManyTilesIsWritten) {
  constexpr int64_t rows = 700;
  for (const int64_t columns : {1, 20, 40, 41, 97}) {
    std::vector<HostArray> parts{{"+w:3", rows, {{}}, {counting(3 * rows)}}};
    for (int64_t i = 0; i < columns; ++i) parts.push_back(counting(rows, i));
    const Batch batch = batch_of(parts).to(device).slice(1, rows);
    std::vector<double> expected;
    for (int64_t row = 1; row < rows; ++row) {
      for (int64_t i = -3; i < columns; ++i)
        expected.push_back(static_cast<double>(i < 0 ? (3 * row) + i + 3 : row + i));
    }
    EXPECT_TRUE(read<double>(batch.to_matrix({.dtype = DType::float64})) == expected);
    EXPECT_TRUE(
        std::ranges::equal(read<std::int32_t>(batch.to_matrix({.dtype = DType::int32})), expected));
  }
}

TEST_P(TensorCast, AnyColumnGivesTheTensorsThatTheCpuDoesOrItsRefusal) {
  int accepted = 0;
  for (unsigned seed = 0; seed < affordable(300); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const Column here = column_of(random.array(random.type(2), random.between(1, 90)));
    const Column there = here.to(device);
    const auto agree = [&](const auto& make) {
      std::optional<Tensor> expected;
      try {
        expected = make(here);
      } catch (const Unsupported&) {
        EXPECT_THROW(make(there), Unsupported);
        return;
      }
      ++accepted;
      EXPECT_EQ(consume(Column::from_dlpack(make(there).to_dlpack())),
                consume(Column::from_dlpack(expected->to_dlpack())));
    };
    agree([](const Column& it) { return it.to_tensor({.fill = 1}); });
    agree([](const Column& it) { return it.mask(); });
    agree([](const Column& it) { return it.ragged({.fill = 1}).values; });
    agree([](const Column& it) { return it.ragged({.fill = 1}).offsets; });
    agree([](const Column& it) { return it.padded({.fill = 1}).values; });
    agree([](const Column& it) { return it.padded({.length = 2, .truncate = true}).mask; });
  }
  EXPECT_GT(accepted, affordable(300));
}

TEST_P(TensorCast, ListsHaveAnAddressOnlyOnceTheirLengthsAreChecked) {
  const Column lists = column_of({"+l", 2, {{}, integers({0, 2, 4}, 4)}, {counting(4)}}).to(device);
  EXPECT_THAT([&] { return lists.address(); }, throws<Unsupported>("use to_tensor()"));
  EXPECT_THAT(read<int64_t>(lists.to_tensor()), testing::ElementsAre(0, 1, 2, 3));
}

TEST_P(TensorCast, AnExportIsCopiedToTheAlignmentThatItsConsumerNeeds) {
  const Column odd = column_of(counting(9)).to(device).slice(1, 8);
  EXPECT_THAT([&] { return odd.to_dlpack({.copy = Copy::never, .alignment = 16}); },
              throws<CopyRequired>("aligned to 16"));
  const Column copy = Column::from_dlpack(odd.to_dlpack({.alignment = 16}));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(copy.address()) % 16, 0);
  EXPECT_EQ(consume(copy), read_rows(counting(8, 1)));
}

TEST_P(TensorCast, AFailedCastOnTheHostLeavesNothingInQuarantine) {
  skip_when_checked();
  {
    const Column column = column_of(counting(8, 1000)).to(pinned());
    EXPECT_THROW(std::ignore = column.to_tensor({DType::int8}), InvalidArgument);
  }
  EXPECT_EQ(stats().quarantined_bytes, 0);
}

NOCK_TEST_ON(TensorCast, late_work | kernels);

}  // namespace
}  // namespace nock::test
