#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

constexpr unsigned seeds = 250;

class TransferProperty : public OnDevice {};

Rows part(const Rows& rows, int64_t first, int64_t length) {
  return {rows.begin() + first, rows.begin() + first + length};
}

TEST_P(TransferProperty, AnyArrayAndAnySliceOfItSurviveEachDirection) {
  for (unsigned seed = 0; seed < affordable(seeds); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray source = random.array(random.type(), random.between(0, 40));
    const Rows expected = read_rows(source);
    const Column there = column_of(source).to(device, {}, {Copy::always});
    ASSERT_EQ(consume(there), expected);
    ASSERT_EQ(consume(there.to(Device::cpu(), {}, {Copy::always})), expected);

    const int64_t first = random.between(0, source.length);
    const int64_t length = random.between(0, source.length - first);
    Exported foreign;
    there.slice(first, length).export_to(&foreign.schema, &foreign.array);
    for (const Column& slice : {there.slice(first, length), foreign.import<Column>()}) {
      ASSERT_EQ(consume(slice.to(device, {}, {Copy::always})), part(expected, first, length));
      ASSERT_EQ(consume(slice.to(Device::cpu())), part(expected, first, length));
    }
  }
}

TEST_P(TransferProperty, ChunksJoinFromTheHostAndOnTheDevice) {
  for (unsigned seed = 0; seed < affordable(seeds); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed + seeds};
    const HostArray type = random.type();
    Rows expected;
    std::vector<Column> on_host;
    std::vector<Column> there;
    for (int64_t left = random.between(2, 4); left > 0; --left) {
      const HostArray chunk = random.array(type, random.between(3, 20));
      const int64_t first = random.between(0, 3);
      for (const auto& row : read_rows(chunk.sliced(first, chunk.length - first)))
        expected.push_back(row);
      on_host.push_back(column_of(chunk).slice(first, chunk.length));
      there.push_back(column_of(chunk).to(device).slice(first, chunk.length));
    }
    ASSERT_EQ(consume(Column::join(on_host, device)), expected);
    ASSERT_EQ(consume(Column::join(there)), expected);
    ASSERT_EQ(consume(Column::join(there, Device::cpu())), expected);
  }
}

TEST_P(TransferProperty, PiecesThatSpanManyTasksAndTilesAgree) {
  for (unsigned seed = 0; seed < affordable(24); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray source = random.array(random.type(1), 20'000);
    const Rows expected = part(read_rows(source), 8, 19'990);
    const Column there =
        column_of(source).slice(3, 20'000).to(device, {}, {Copy::always}).slice(5, 19'990);
    ASSERT_TRUE(consume(there.to(device, {}, {Copy::always})) == expected);
    ASSERT_TRUE(consume(there.to(Device::cpu())) == expected);
  }
}

NOCK_TEST_ON(TransferProperty, every_device);

}  // namespace
}  // namespace nock::test
