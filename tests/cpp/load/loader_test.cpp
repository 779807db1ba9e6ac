#include <thread>

#include "nock/sim.hpp"
#include "support/fixture.hpp"
#include "support/host_stream.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

class Load : public OnDevice {
 protected:
  Reader<Batch> read(HostStream& source, const LoadOptions& options) {
    ArrowArrayStream stream = source.open();
    return Loader{device, options}.read(&stream);
  }

  Rows rest_of(Reader<Batch>& reader) {
    Rows rows;
    while (const auto batch = reader.next())
      std::ranges::copy(consume(*batch), std::back_inserter(rows));
    return rows;
  }

  static Rows first_rows(int64_t count) { return read_rows(record_batch({counting(count)})); }
};

TEST_P(Load, AnyTypeSurvivesCuttingAndShuffling) {
  for (unsigned seed = 0; seed < affordable(100); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray type = random.type();
    Rows expected;
    std::vector<Batch> chunks;
    for (int left = 3; left > 0; --left) {
      const HostArray chunk = random.array(type, random.between(0, 20));
      std::ranges::copy(read_rows(record_batch({chunk})), std::back_inserter(expected));
      chunks.push_back(batch_of({chunk}));
    }
    ArrowArrayStream stream{};
    Reader<Batch>::of(chunks).export_to(&stream);
    const bool shuffle = seed % 2 == 0;
    auto reader =
        Loader{device, {.rows = random.between(1, 25), .shuffle = shuffle, .window = 30}}.read(
            &stream);
    const Rows loaded = rest_of(reader);
    ASSERT_TRUE(shuffle ? std::ranges::is_permutation(loaded, expected) : loaded == expected);
  }
}

TEST_P(Load, ASourcesErrorFollowsItsRowsAndIsRepeated) {
  HostStream source{.chunks = 2, .error = ENOSPC};
  auto reader = read(source, {.rows = 5});
  EXPECT_EQ(reader.next().value().num_rows(), 5);
  EXPECT_EQ(reader.next().value().num_rows(), 3);
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT([&] { reader.next(); }, throws<ProducerError>("the disk is full"));
}

TEST_P(Load, DroppingTheReaderAtAnyMomentReleasesEverythingOnce) {
  for (unsigned round = 0; round < affordable(100); ++round) {
    HostStream source{.chunks = 1000};
    {
      auto reader =
          read(source, {.rows = 3, .prefetch = static_cast<int>(round % 3), .max_bytes = 4096});
      for (unsigned i = 0; i < round % 5; ++i) reader.next();
    }
    ASSERT_EQ(std::tuple(source.releases.load(), source.chunk_releases.load()),
              std::tuple(1, source.made.load()));
    ASSERT_LT(source.made, 20);
  }
}

TEST_P(Load, PassesOfOneLoaderRunSideBySide) {
  const Loader loader{device, {.rows = 7}};
  std::array<HostStream, 2> sources{{{.chunks = 20}, {.chunks = 20}}};
  ArrowArrayStream idle = sources[0].open();
  ArrowArrayStream busy = sources[1].open();
  auto unread = loader.read(&idle);
  auto reader = loader.read(&busy);
  EXPECT_EQ(rest_of(reader), first_rows(80));
  EXPECT_EQ(rest_of(unread), first_rows(80));
}

NOCK_TEST_ON(Load, own_memory);

class LoadOnSim : public Load {};

TEST_P(LoadOnSim, OnlyTheConsumersThreadCollects) {
  skip_when_checked();
  HostStream source{.chunks = 50};
  std::optional<Reader<Batch>> reader;
  {
    Exported exported;
    column_of(counting(4)).to(device).export_to(nullptr, &exported.array);
  }
  reader = read(source, {.prefetch = 40});
  while (source.made < 40) std::this_thread::yield();
  EXPECT_EQ(stats().collections, before.collections);
  reader->next();
  EXPECT_EQ(stats().collections, before.collections + 1);
}

TEST_P(LoadOnSim, ABatchThatFindsNoMemoryIsThereForARetry) {
  skip_when_checked();
  HostStream source{.chunks = 2};
  set_pool_limits(device, {.cap = 0});
  auto reader = read(source, {});
  EXPECT_THROW(reader.next(), OutOfMemory);
  set_pool_limits(device, {});
  EXPECT_EQ(rest_of(reader), first_rows(8));
}

TEST_P(LoadOnSim, AFailureAtAnyCallIsSeenAndLeaksNothing) {
  for (int64_t after = 0; after < 60; ++after) {
    HostStream source{.chunks = 3};
    int64_t rows = 0;
    try {
      sim::fail_call(device, after);
      for (auto reader = read(source, {}); const auto batch = reader.next();)
        rows += batch->num_rows();
      EXPECT_EQ(rows, 12);
    } catch (const DeviceError& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("as planned"));
    }
    sim::repair(device);
    take_reported_errors();
    trim();
    ASSERT_EQ(std::tuple(stats().reserved_bytes, source.chunk_releases.load()),
              std::tuple(0, source.made.load()))
        << after;
  }
}

NOCK_TEST_ON(LoadOnSim, sim_controls);

}  // namespace
}  // namespace nock::test
