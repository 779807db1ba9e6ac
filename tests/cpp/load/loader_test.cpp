#include <list>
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

  Rows rows_of(const Device& to, const LoadOptions& options, const std::vector<Batch>& chunks) {
    Rows rows;
    for (auto reader = Loader{to, options}.read(Reader<Batch>::of(chunks));
         const auto batch = reader.next();)
      std::ranges::copy(consume(batch->to(device)), std::back_inserter(rows));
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

TEST_P(Load, TheOrderIsTheSameWhereverTheSourceLiesAndWhoeverShuffles) {
  for (unsigned seed = 0; seed < affordable(30); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray type = random.type();
    std::vector<Batch> here;
    std::vector<Batch> there;
    for (int left = 3; left > 0; --left) {
      here.push_back(batch_of({random.array(type, random.between(3, 30))}).slice(2, 30));
      there.push_back(here.back().to(device).slice(0, 30));
    }
    LoadOptions options{.rows = random.between(1, 25),
                        .remainder = static_cast<Remainder>(seed % 3),
                        .shuffle = seed % 4 != 0,
                        .window = 40,
                        .seed = seed};
    const Rows expected = rows_of(Device::cpu(), options, here);
    ASSERT_EQ(rows_of(device, options, here), expected);
    ASSERT_EQ(rows_of(device, options, there), expected);
    options.max_bytes = 1 << 20;
    ASSERT_EQ(rows_of(device, options, here), expected);
  }
}

TEST_P(Load, AChunkThatIsNotOfTheDeclaredTypeIsRefused) {
  Exported declared{record_batch({counting(1).named("n")})};
  auto reader = Loader{device}.read(&declared.schema, [] { return batch_of({strings({"x"})}); });
  EXPECT_THAT([&] { reader.next(); },
              throws<InvalidArray>("column 'n': a chunk has the type string, but the source's"));
}

TEST_P(Load, APassThatLeavesOutWindowsShufflesTheRestAlike) {
  const Loader loader{device, {.rows = 5, .shuffle = true, .window = 10}};
  const auto from_window = [&](int64_t window) {
    Exported declared{record_batch({counting(0)})};
    std::optional rest{batch_of({counting(47)}).slice(10 * window, 47)};
    auto reader = loader.read(&declared.schema, [&] { return std::exchange(rest, std::nullopt); },
                              1, {}, {.first_window = static_cast<std::uint64_t>(window)});
    return rest_of(reader);
  };
  const Rows all = from_window(0);
  EXPECT_EQ(from_window(3), Rows(all.begin() + 30, all.end()));
}

TEST_P(Load, ACacheReadsItsSourceOnceAndEachEpochHasItsOwnOrder) {
  // A cache on the CPU keeps the source's own chunks.
  std::list<HostStream> sources;
  const Loader loader{device, {.rows = 7, .shuffle = true, .cache = true}};
  const auto epoch = [&](std::uint64_t number, int64_t expected_chunks) {
    HostStream& source = sources.emplace_back();
    source.chunks = 20;
    ArrowArrayStream stream = source.open();
    auto reader = loader.read(&stream, number);
    const Rows rows = rest_of(reader);
    EXPECT_EQ(source.made, expected_chunks);
    return rows;
  };
  const Rows first = epoch(0, 20);
  EXPECT_TRUE(std::ranges::is_permutation(first, first_rows(80)));
  EXPECT_EQ(epoch(0, 0), first);
  EXPECT_NE(epoch(1, 0), first);
}

TEST_P(Load, ACacheOfManyNarrowColumnsHasTheRowsOfOneOnTheCpu) {
  for (unsigned seed = 0; seed < affordable(20); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const std::array formats{"c", "S", "i", "l", "g"};
    std::vector types{random.type()};
    for (int64_t left = random.between(8, 18); left > 0; --left)
      types.push_back({formats.at(random.between(0, std::ssize(formats) - 1))});
    std::swap(types.front(), types.at(random.between(0, 8)));
    std::vector<Batch> chunks;
    for (int left = 3; left > 0; --left) {
      std::vector<HostArray> columns;
      columns.reserve(types.size());
      for (const HostArray& type : types) columns.push_back(random.array(type, 30));
      chunks.push_back(batch_of(columns).slice(2, random.between(1, 28)));
    }
    const LoadOptions options{.rows = random.between(1, 25),
                              .remainder = static_cast<Remainder>(seed % 3),
                              .shuffle = true,
                              .cache = true};
    ASSERT_EQ(rows_of(device, options, chunks), rows_of(Device::cpu(), options, chunks));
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
      auto reader = read(source, {.rows = 3,
                                  .prefetch = static_cast<int>(round % 3),
                                  .max_bytes = round % 4 == 3 ? 1 << 30 : 4096,
                                  .shuffle = round % 2 == 1,
                                  .window = 6});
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

class LoadLate : public Load {};

TEST_P(LoadLate, AShuffleWaitsForAChunkThatIsStillBeingWritten) {
  const Batch source = batch_of({counting(512)}).to(pinned());
  const Loader loader{device, {.shuffle = true}};
  std::ignore = loader.read(Reader<Batch>::of({source})).next();
  // The late copy goes to memory that held other values.
  trim();
  column_of(counting(512, 999)).to(device).synchronize();
  const Stream stalled{device};
  runtime->stall(stalled);
  auto reader = loader.read(Reader<Batch>::of({source.to(device, stalled)}));
  std::this_thread::sleep_for(100ms);
  runtime->resume(stalled);
  EXPECT_TRUE(std::ranges::is_permutation(rest_of(reader), first_rows(512)));
}

NOCK_TEST_ON(LoadLate, late_work | kernels);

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

TEST_P(LoadOnSim, AWindowThatFindsNoMemoryIsShuffledByTheHost) {
  skip_when_checked();
  const LoadOptions options{.rows = 16, .prefetch = 0, .shuffle = true};
  std::array<HostStream, 2> sources{{{.chunks = 200}, {.chunks = 200}}};
  auto reader = read(sources[0], options);
  const Rows expected = rest_of(reader);
  reader = Reader<Batch>::of({batch_of({})});
  trim();
  set_pool_limits(device, {.cap = 2048});
  reader = read(sources[1], options);
  const Receipt receipt = reader.next().value().receipt();
  EXPECT_EQ(receipt.reason, Reason::no_room);
  EXPECT_THAT(receipt.detail, testing::HasSubstr("a cap of 2048"));
  EXPECT_EQ(rest_of(reader), Rows(expected.begin() + 16, expected.end()));
  set_pool_limits(device, {});
}

TEST_P(LoadOnSim, AFailureAtAnyCallOfAnyStageIsSeenAndLeaksNothing) {
  for (int kind = 0; kind < 4; ++kind) {
    bool has_failed = true;
    for (unsigned after = 0; has_failed && after < affordable(400); ++after) {
      HostStream source{.chunks = 3, .columns = kind == 3 ? 8U : 1U};
      int64_t rows = 0;
      try {
        LoadOptions options{.rows = 4, .shuffle = kind > 0, .window = 8, .cache = kind >= 2};
        if (kind == 1 || kind == 2) options.categories.emplace("", column_of(counting(5)));
        sim::fail_call(device, after);
        for (auto reader = read(source, options); const auto batch = reader.next();)
          rows += batch->num_rows();
        EXPECT_EQ(rows, 12);
      } catch (const DeviceError& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("as planned"));
      }
      has_failed = !sim::repair(device);
      take_reported_errors();
      trim();
      ASSERT_EQ(std::tuple(stats().reserved_bytes, source.chunk_releases.load()),
                std::tuple(0, source.made.load()))
          << kind << ' ' << after;
    }
  }
}

NOCK_TEST_ON(LoadOnSim, sim_controls);

}  // namespace
}  // namespace nock::test
