#include <thread>

#include "nock/sim.hpp"
#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

class ExchangeOffer : public OnDevice {
 protected:
  /// Checks that a dry run moves nothing and tells the truth, and that a refusal gives the reason.
  Column expect_route(const Column& column, const Accepts& accepts, Route route, Reason reason,
                      Options options = {}) {
    const Stats start = stats();
    const Receipt told = column.dry_run(accepts, options);
    EXPECT_EQ(stats().json(), start.json());
    const Column offered = column.offer(accepts, {}, options);
    for (const Receipt& receipt : {told, offered.receipt()}) {
      EXPECT_STREQ(name(receipt.route), name(route));
      EXPECT_STREQ(name(receipt.reason), name(reason));
    }
    EXPECT_EQ(consume(offered), consume(column));
    if (told.zero_copy) return offered;
    options.copy = Copy::never;
    EXPECT_THAT([&] { return column.offer(accepts, {}, options); },
                testing::Throws<CopyRequired>(testing::Property(&CopyRequired::reason, reason)));
    return offered;
  }

  static const void* values_of(const Column& column) {
    Exported exported;
    column.export_to(nullptr, &exported.array);
    return exported.array.array.buffers[1];
  }
};

TEST_P(ExchangeOffer, DataThatIsAcceptableIsShared) {
  const Column column = column_of(counting(8)).to(device);
  for (const Accepts& accepts :
       {Accepts{}, {{"cpu", GetParam()}}, {{"metal", device.name()}}, {.alignment = 64}}) {
    EXPECT_EQ(values_of(expect_route(column, accepts, Route::share, Reason::none)),
              values_of(column));
  }
}

TEST_P(ExchangeOffer, PinnedMemoryStandsInOnlyIfItWillDo) {
  const Column column = column_of(counting(8)).to(pinned());
  const Column as_cpu =
      expect_route(column, {.devices = {"cpu"}, .pinned = true}, Route::relabel, Reason::none);
  EXPECT_EQ(as_cpu.device(), Device::cpu());
  EXPECT_EQ(values_of(as_cpu), values_of(column));
  EXPECT_EQ(
      expect_route(column, {.devices = {GetParam()}, .pinned = true}, Route::share, Reason::none)
          .device(),
      pinned());
  expect_route(column, {{"cpu"}}, Route::copy_on_device, Reason::different_device);
  expect_route(column, {{GetParam()}}, Route::upload, Reason::different_device);
  EXPECT_TRUE(column.to(Device::cpu()).receipt().zero_copy);
}

TEST_P(ExchangeOffer, AConsumerThatCannotWaitCostsAHostWaitAndNoCopy) {
  const Stream stream{device};
  runtime->stall(stream);
  const Column column = column_of(counting(8)).to(pinned()).to(device, stream);
  const std::jthread later{[&] {
    std::this_thread::sleep_for(100ms);
    runtime->resume(stream);
  }};
  const Column offered =
      expect_route(column, {.waits_on_events = false}, Route::wait_then_share, Reason::cannot_wait);
  EXPECT_EQ(offered.receipt().host_waits, 1);
  Exported exported;
  offered.export_to(nullptr, &exported.array);
  EXPECT_EQ(exported.array.sync_event, nullptr);
  expect_route(column, {.waits_on_events = false}, Route::share, Reason::none);
}

TEST_P(ExchangeOffer, TheCheapestListedDeviceIsChosen) {
  const Column column = column_of(counting(8)).to(device);
  sim::isolate(Device::named("sim:1"));
  expect_route(column, {{"sim:1"}}, Route::copy_through_host, Reason::different_device);
  expect_route(column, {{"sim:1", "cpu"}}, Route::download, Reason::different_device);
  expect_route(column, {.device_arrays = false}, Route::cpu_array, Reason::different_device);
  expect_route(column_of(counting(8)), {.device_arrays = false}, Route::cpu_array, Reason::none);
  EXPECT_THAT([&] { return column.offer({{"metal"}}); },
              throws<DeviceUnavailable>("no backend for 'metal'"));
  EXPECT_THAT([&] { return column.offer({{"gpu", GetParam()}}); },
              throws<InvalidArgument>("no device called 'gpu'"));
  EXPECT_THAT([&] { return column.offer({.alignment = 24}); },
              throws<InvalidArgument>("power of two"));
}

TEST_P(ExchangeOffer, MisalignedBuffersAndOffsetsAreCopiedOnTheDevice) {
  const Column column = column_of(counting(8)).to(device);
  column.synchronize();
  const auto* second = static_cast<const int64_t*>(values_of(column)) + 1;
  const Column shifted = Column::wrap({"l", 7, {nullptr, second}}, device, {}, {});
  expect_route(shifted, {.alignment = 8}, Route::share, Reason::none);
  const Column aligned =
      expect_route(shifted, {.alignment = 16}, Route::copy_on_device, Reason::misaligned);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(values_of(aligned)) % 64, 0);
  expect_route(column.slice(1, 3), {.offsets = false}, Route::copy_on_device, Reason::misaligned);
}

TEST_P(ExchangeOffer, OnlyTheColumnsThatNeedItAreConverted) {
  const Batch batch = batch_of({counting(2), strings({"a", "b"}, "U").named("text")}).to(device);
  const Batch offered = batch.offer({}, {}, {.layouts = {.large_strings = false}});
  EXPECT_EQ(offered.receipt().detail, "column 'text' from large_string to string");
  EXPECT_EQ(offered.receipt().bytes_on_device, 128);
  EXPECT_EQ(values_of(offered.column(0)), values_of(batch.column(0)));
  EXPECT_EQ(consume(offered), consume(batch));
}

TEST_P(ExchangeOffer, ASchemaRenamesForFreeAndCastsNothing) {
  const Batch batch = batch_of({strings({"a", std::nullopt}).named("old")}).to(device);
  const auto as = [&](HostArray column) {
    Exported target{record_batch({std::move(column)})};
    return batch.to({}, {}, {.copy = Copy::never, .schema = &target.schema});
  };
  EXPECT_THAT(as({.format = "u", .name = "new"}).column_names(), testing::ElementsAre("new"));
  EXPECT_THAT([&] { as({"z"}); },
              throws<Unsupported>("column 'old' is string and cannot become binary"));
  EXPECT_THAT([&] { as({.format = "u", .flags = 0}); },
              throws<Unsupported>("column 'old' has nulls"));
}

/// Picks another layout for each node that has several.
HostArray other_layouts(HostArray type, RandomArrays& random, bool is_run_ends = false) {
  static const std::vector<std::vector<std::string>> families{
      {"u", "U", "vu"}, {"z", "Z", "vz"}, {"+l", "+L", "+vl", "+vL"}};
  const auto pick = [&](const std::vector<std::string>& family) {
    return family[random.between(0, std::ssize(family) - 1)];
  };
  for (const auto& family : families) {
    if (std::ranges::count(family, type.format) > 0) type.format = pick(family);
  }
  if (is_run_ends) type.format = pick({"s", "i", "l"});
  if (!type.dictionary.empty()) type.format = pick({"c", "S", "i", "L"});
  for (HostArray& child : type.children)
    child = other_layouts(child, random, type.format == "+r" && &child == type.children.data());
  for (HostArray& values : type.dictionary) values = other_layouts(values, random);
  return type;
}

TEST_P(ExchangeOffer, AnyLayoutConvertsToAnyOtherOfTheSameValues) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray type = random.type();
    const HostArray source = random.array(type, random.between(2, 30));
    const Exported target{other_layouts(type, random)};
    const Options options{.schema = &target.schema};
    const Rows expected = read_rows(source);
    const Column there = column_of(source).to(device);
    for (const Column& converted :
         {column_of(source).to(device, {}, options), there.to({}, {}, options),
          Column::join(std::array{there.slice(0, 1), there.slice(1, 99)}, Device::cpu(), {},
                       options)}) {
      ASSERT_EQ(converted.format(), target.schema.format);
      ASSERT_EQ(consume(converted.to({}, {}, {.validate = Validate::full})), expected);
    }
  }
}

TEST_P(ExchangeOffer, TheCudfPresetMendsWhatTheSameLayoutsAlonePassOn) {
  const Column column =
      column_of({"+l", 2, {bitmap({false, true}), integers({0, 2, 3}, 4)}, {counting(3)}})
          .to(device);
  const Options same_layouts{.layouts = {false, true, false, false, false}};
  EXPECT_TRUE(column.to({}, {}, same_layouts).receipt().zero_copy);
  const Column mended = column.to({}, {}, {.layouts = Layouts::cudf()});
  EXPECT_THAT(mended.receipt().detail, testing::HasSubstr("has nulls that are not empty"));
  EXPECT_EQ(consume(mended), consume(column));
  Exported exported;
  mended.export_to(nullptr, &exported.array);
  EXPECT_EQ(exported.array.array.children[0]->length, 1);
}

TEST_P(ExchangeOffer, WhatDoesNotFitANarrowerLayoutIsRefused) {
  const Column huge =
      column_of({"+L", 1, {{}, integers({0, 3'000'000'000}, 8)}, {{"n", 3'000'000'000}}});
  EXPECT_THAT([&] { return huge.to(device, {}, {.layouts = {.large_lists = false}}); },
              throws<Unsupported>("offsets would reach 3000000000"));
  const Exported narrow{{.format = "c", .dictionary = {{"l"}}}};
  const Column codes = column_of({"i", 1, {{}, integers({199}, 4)}, {}, {counting(200)}});
  EXPECT_THAT([&] { return codes.to(device, {}, {.schema = &narrow.schema}); },
              throws<Unsupported>("codes would reach 199"));
}

TEST_P(ExchangeOffer, BorrowedMemoryIsCopiedAndReturnedWithinTheCall) {
  const Stream stream{device};
  const Column lender = column_of(counting(8)).to(device);
  lender.wait(stream);
  int releases = 0;
  const auto borrow = [&](Copy copy) {
    return Column::wrap({"l", 8, {nullptr, values_of(lender)}}, device, stream, [&] { ++releases; },
                        {.copy = copy, .borrowed = true});
  };
  const Column own = borrow(Copy::when_needed);
  EXPECT_EQ(releases, 1);
  EXPECT_EQ(own.receipt().reason, Reason::borrowed);
  EXPECT_NE(values_of(own), values_of(lender));
  EXPECT_EQ(consume(own), read_rows(counting(8)));
  EXPECT_THAT([&] { borrow(Copy::never); }, throws<CopyRequired>("borrowed"));
  trim();
  EXPECT_EQ(releases, 2);
}

NOCK_TEST_ON(ExchangeOffer, late_work | kernels);

class ExchangeManaged : public ExchangeOffer {};

TEST_P(ExchangeManaged, ItStandsInForTheGpuOrTheCpu) {
  const Column column = column_of(counting(8)).to(device);
  for (const char* name : {"cuda", "cpu"}) {
    const Column offered =
        expect_route(column, {.devices = {name}, .managed = true}, Route::relabel, Reason::none);
    EXPECT_EQ(offered.device(), Device::named(name));
    EXPECT_EQ(values_of(offered), values_of(column));
  }
  expect_route(column, {{"cuda"}}, Route::copy_on_device, Reason::different_device);
}

NOCK_TEST_ON(ExchangeManaged, is_managed);

}  // namespace
}  // namespace nock::test
