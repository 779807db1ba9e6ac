#include <thread>

#include "device/resolved_device.hpp"
#include "sim/sim_backend.hpp"
#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

Column indices_of(const std::vector<int64_t>& rows, const char* format = "l", int width = 8) {
  return column_of({format, std::ssize(rows), {{}, integers(rows, width)}});
}

class Take : public OnDevice {
 protected:
  void check(RandomArrays& random, const HostArray& source, int64_t count) {
    const Rows all = read_rows(source);
    const int64_t skipped = random.between(0, source.length / 4);
    std::vector<int64_t> rows(count);
    Rows expected;
    for (int64_t& row : rows) {
      row = random.between(0, source.length - skipped - 1);
      expected.push_back(all[skipped + row]);
    }
    const Column taken =
        column_of(source).to(device).slice(skipped, source.length).take(indices_of(rows));
    ASSERT_TRUE(consume(taken) == expected);
    // A copy trusts the result to be packed, and validation reads all that its rows refer to.
    ASSERT_TRUE(consume(taken.to(Device::cpu(), {},
                                 {.copy = Copy::always, .validate = Validate::full})) == expected);
  }
};

TEST_P(Take, AnyRowsOfAnyArrayComeInTheirOrder) {
  for (unsigned seed = 0; seed < affordable(200) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    check(random, random.array(random.type(), random.between(1, 40)), random.between(0, 60));
  }
}

TEST_P(Take, RowsThatSpanManyTilesAgree) {
  for (unsigned seed = 0; seed < affordable(20) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    check(random, random.array(random.type(1), 500), 9000);
  }
}

TEST_P(Take, ARowOfManyPartsIsCopiedWhole) {
  std::string large(2'200'003, 'a');
  for (std::size_t i = 0; i < large.size(); i += 7) large[i] = static_cast<char>('b' + (i % 23));
  const Column source = column_of(strings({"x", large, std::nullopt, "yz"})).to(device);
  EXPECT_TRUE(consume(source.take(indices_of({3, 1, 2, 0, 1}))) ==
              read_rows(strings({"yz", large, std::nullopt, "x", large})));
}

TEST_P(Take, AnIndexOutOfRangeIsNamed) {
  const Column source = column_of(strings({"a", "b", "c"})).to(device);
  std::vector<int64_t> rows(5000, 1);
  rows[4000] = 3;
  rows[4999] = -1;
  EXPECT_THAT([&] { return source.take(indices_of(rows).to(device)); },
              throws<InvalidArgument>("the index 3, at position 4000, is out of range for 3 rows"));
  EXPECT_THAT([&] { return source.take(indices_of({0, -1}, "c", 1)); },
              throws<InvalidArgument>("the index -1, at position 1"));
  EXPECT_THAT([&] { return source.take(indices_of({-1}, "L")); },
              throws<InvalidArgument>("the index 18446744073709551615,"));
  EXPECT_THAT([&] { return source.slice(0, 0).take(indices_of({0})); },
              throws<InvalidArgument>("out of range for 0 rows"));
}

TEST_P(Take, ARowThatLeavesItsBuffersIsRefused) {
  const std::vector<HostArray> broken{
      {"u", 2, {{}, integers({0, 1 << 30, 3}, 4), bytes_of("abc")}},
      {"+l", 2, {{}, integers({0, 9, 3}, 4)}, {counting(3)}},
      {"+l", 2, {{}, integers({0, -4, 3}, 4)}, {strings({"a", "b", "c"})}},
      {"+ud:0", 2, {integers({5, 0}, 1), integers({0, 0}, 4)}, {counting(1)}},
  };
  for (const HostArray& each : broken) {
    SCOPED_TRACE(each.format);
    EXPECT_THROW(std::ignore = column_of(each).to(device).take(indices_of({0, 1})), InvalidArray);
  }
}

NOCK_TEST_ON(Take, every_device);

class TakeLate : public OnDevice {};

TEST_P(TakeLate, ItWaitsForItsSourceAndItsIndices) {
  const Column source = column_of(counting(512, 9)).to(pinned());
  const Column rows = indices_of(std::vector<int64_t>(512, 511)).to(pinned());
  std::ignore = source.to(device).take(rows);
  for (const bool is_source_late : {true, false}) {
    // The late copy goes to memory that held other values.
    trim();
    column_of(counting(512)).to(device).synchronize();
    const Stream stalled{device};
    runtime->stall(stalled);
    const Column late = (is_source_late ? source : rows).to(device, stalled);
    const Column early = (is_source_late ? rows : source).to(device);
    const std::jthread resume{[&] {
      std::this_thread::sleep_for(100ms);
      runtime->resume(stalled);
    }};
    EXPECT_EQ(consume(is_source_late ? late.take(early) : early.take(late)).front(), "520");
  }
}

NOCK_TEST_ON(TakeLate, late_work | kernels);

class TakeOnSim : public OnDevice {
 protected:
  int64_t launches_for(int columns, int64_t rows) {
    const HostArray lists{"+l", 2, {{}, integers({0, 1, 2}, 4)}, {strings({"a", "b"})}};
    std::vector<HostArray> parts(columns, lists);
    parts.insert(parts.end(), columns, counting(2));
    const Batch batch = batch_of(parts).to(device);
    const Column indices = indices_of(std::vector<int64_t>(rows));
    const auto& sim =
        dynamic_cast<detail::SimBackend&>(*detail::ResolvedDevice::of(device).backend);
    const int64_t earlier = sim.launches();
    std::ignore = batch.take(indices);
    return sim.launches() - earlier;
  }
};

TEST_P(TakeOnSim, ItsLaunchesGrowWithNeitherRowsNorColumns) {
  skip_when_checked();
  // Eight do the work, and the others stage their tables.
  EXPECT_EQ(launches_for(1, 3), 22);
  EXPECT_EQ(launches_for(30, 9003), 22);
}

NOCK_TEST_ON(TakeOnSim, sim_controls);

}  // namespace
}  // namespace nock::test
