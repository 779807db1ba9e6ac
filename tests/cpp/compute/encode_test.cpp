/// The Python tests compare codes with PyArrow's and with another MurmurHash3.
#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

class Encode : public OnDevice {};

TEST_P(Encode, AValueGetsItsPositionOrTheUnknownCode) {
  const std::vector<HostArray> types{
      {"u"}, {"Z"}, {"vu"}, {"c"}, {"l"}, {"w:3"}, {.format = "s", .dictionary = {{"vu"}}}};
  for (unsigned seed = 0; seed < affordable(70); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray source = random.array(types[seed % types.size()], seed < 7 ? 5000 : 60);
    const Rows rows = read_rows(source);
    // The vocabulary has the distinct values of the first rows.
    Rows known;
    std::vector<int64_t> positions;
    for (int64_t row = 0; row < 30; ++row) {
      if (rows[row] == "null" || std::ranges::count(known, rows[row]) > 0) continue;
      known.push_back(rows[row]);
      positions.push_back(row);
    }
    if (known.empty()) continue;
    const Column chosen = column_of({"l", std::ssize(positions), {{}, integers(positions, 8)}});
    Column values = column_of(source).take(chosen);
    if (const auto dictionary = values.dictionary())
      values = dictionary->take(Column::from_dlpack(values.codes().to_dlpack()));

    Rows expected;
    for (const std::string& row : std::span{rows}.subspan(3)) {
      const auto code = std::ranges::find(known, row) - known.begin();
      expected.push_back(row == "null" ? row : std::to_string(code));
    }
    const Column there = column_of(source).to(device).slice(3, source.length);
    ASSERT_TRUE(consume(there.encode(Vocabulary{values})) == expected);
  }
}

TEST_P(Encode, ListsGetTheHashesThatTheCpuGives) {
  for (unsigned seed = 0; seed < affordable(40); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray inner{.format = seed % 2 == 0 ? "+vl" : "+w:2", .children = {{"u"}}};
    const Column here = column_of(random.array({.format = "+l", .children = {inner}}, 50));
    const Rows all = consume(here.encode(Hash{1000, seed}).to(device));
    ASSERT_EQ(consume(here.to(device).slice(7, 20).encode(Hash{1000, seed})),
              Rows(all.begin() + 7, all.begin() + 27));
  }
}

TEST_P(Encode, ARowThatLeavesItsBuffersIsRefused) {
  const HostArray offsets{"u", 2, {{}, integers({0, 1 << 30, 3}, 4), bytes_of("abc")}};
  const HostArray codes{"c", 2, {{}, integers({0, 1}, 1)}, {}, {strings({"a"})}};
  EXPECT_THAT([&] { return column_of(offsets).to(device).encode(Hash{9}); },
              throws<InvalidArray>("outside its buffers"));
  EXPECT_THAT([&] { return column_of(codes).to(device).encode(Hash{9}); },
              throws<InvalidArray>("a code outside its dictionary"));
}

NOCK_TEST_ON(Encode, every_device);

class EncodeLate : public OnDevice {};

TEST_P(EncodeLate, ItsSourceAndItsVocabularyOutliveAQueuedEncode) {
  std::optional<Column> source = column_of(counting(1024, 9)).to(device);
  std::optional<Vocabulary> vocabulary{column_of(counting(256, 8))};
  source->encode(*vocabulary).synchronize();
  const Stream stalled{device};
  runtime->stall(stalled);
  const Column codes = source->encode(*vocabulary, stalled);
  EXPECT_EQ(codes.receipt().host_waits, 0);
  source.reset();
  vocabulary.reset();
  // Each of these would reuse the memory of one of those two. As a table, negative numbers are
  // empty slots, in which a search ends.
  const std::array others{column_of(counting(1024, -2048)).to(device),
                          column_of(counting(1024, -1024)).to(device)};
  for (const Column& other : others) other.synchronize();
  runtime->resume(stalled);
  EXPECT_EQ(consume(codes).front(), "1");
}

NOCK_TEST_ON(EncodeLate, late_work | kernels);

}  // namespace
}  // namespace nock::test
