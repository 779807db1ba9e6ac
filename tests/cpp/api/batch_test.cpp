#include "support/fixture.hpp"

namespace nock::test {
namespace {

class ApiBatch : public OnDevice {
 protected:
  Batch sample() {
    return batch_of({counting(3).named("id"), strings({"a", std::nullopt, "ccc"}).named("text")})
        .to(device);
  }
};

TEST_P(ApiBatch, ColumnsAreFoundByNameAndPosition) {
  const Batch batch = sample();
  EXPECT_THAT(batch.column_names(), testing::ElementsAre("id", "text"));
  EXPECT_EQ(consume(batch.column("text")), consume(batch.column(1)));
  EXPECT_EQ(consume(batch.select({"text", "id"}).slice(2, 99)), Rows{"{'ccc',2,}"});
  EXPECT_THAT([&] { return batch.column("nope"); },
              throws<InvalidArgument>("no column called 'nope'"));
  EXPECT_THAT([&] { return batch.select({"id", "id"}).column("id"); },
              throws<InvalidArgument>("several"));
  EXPECT_THROW(std::ignore = batch.column(2), InvalidArgument);
  EXPECT_THROW(std::ignore = batch.slice(-1, 1), InvalidArgument);
}

TEST_P(ApiBatch, SizeFollowsTheRowsInView) {
  EXPECT_EQ(sample().nbytes(), 24 + 1 + 16 + 4);
  EXPECT_EQ(sample().column("id").slice(1, 1).nbytes(), 8);
}

TEST_P(ApiBatch, WithoutColumnsItKeepsItsLength) {
  EXPECT_EQ(sample().select({}).to(device, {}, {Copy::always}).to(Device::cpu()).num_rows(), 3);
}

TEST_P(ApiBatch, IsAssembledFromColumnsOfOneLength) {
  const Column a = column_of(counting(2)).to(device);
  const Column b = column_of(counting(2, 5)).to(device);
  EXPECT_EQ(consume(Batch::from_columns({{"a", a}, {"b", b}})), (Rows{"{0,5,}", "{1,6,}"}));
  EXPECT_THAT([&] { Batch::from_columns({{"a", a}, {"b", b.slice(0, 1)}}); },
              throws<InvalidArgument>("column 'b' has 1 rows, but 'a' has 2"));
}

TEST_P(ApiBatch, ChunksOfDifferentTypesAreNotJoined) {
  EXPECT_THAT([&] { Batch::join(std::array{sample(), sample().select({"id"})}); },
              throws<InvalidArgument>("chunk 1 differs"));
}

NOCK_TEST_ON(ApiBatch, own_memory);

}  // namespace
}  // namespace nock::test
