/// Import trusts nothing: each broken rule is named, and the input is released once.
#include "device/resolved_device.hpp"
#include "nock/sim.hpp"
#include "nock/typed_buffer.hpp"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

using CDataImport = LeakChecked;

HostArray trips() {
  const HostArray stops{"+l", 2, {{}, integers({0, 1, 3}, 4)}, {counting(3).named("item")}};
  return record_batch({stops.named("stops"), strings({"a", std::nullopt}).named("note")});
}

struct Breakage {
  const char* expected;
  void (*apply)(ArrowSchema& root_schema, ArrowArray& root);
};

ArrowArray& item(ArrowArray& root) { return *root.children[0]->children[0]; }
ArrowSchema& item(ArrowSchema& root) { return *root.children[0]->children[0]; }

void expect_refusal(
    const HostArray& source, const std::string& expected,
    const std::function<void(Exported&)>& edit = [](Exported&) {}) {
  std::atomic<int> releases = 0;
  Exported exported{source, &releases};
  edit(exported);
  EXPECT_THAT([&] { exported.import<Column>(); }, throws<InvalidArray>(expected));
  EXPECT_EQ(releases, 1) << expected;
  EXPECT_EQ(exported.schema.release, nullptr);
}

TEST_F(CDataImport, ABrokenStructIsNamedByItsColumnPath) {
  using S = ArrowSchema;
  using A = ArrowArray;
  const auto breakages = std::to_array<Breakage>({
      {"column 'stops.item': its length is -1", [](S&, A& a) { item(a).length = -1; }},
      {"column 'stops.item': its offset is -1", [](S&, A& a) { item(a).offset = -1; }},
      {"overflows 64 bits", [](S&, A& a) { item(a).offset = INT64_MAX; }},
      {"the size of buffer 1 overflows", [](S&, A& a) { item(a).length = INT64_MAX / 4; }},
      {"its null count is 4, but its length is 3", [](S&, A& a) { item(a).null_count = 4; }},
      {"it has no validity bitmap", [](S&, A& a) { item(a).null_count = 1; }},
      {"needs 2 buffers, but it has 1", [](S&, A& a) { item(a).n_buffers = 1; }},
      {"its list of buffers is null", [](S&, A& a) { item(a).buffers = nullptr; }},
      {"buffer 1 is null, but must hold 24 bytes", [](S&, A& a) { item(a).buffers[1] = nullptr; }},
      {"'stops.item': its array was already released", [](S&, A& a) { item(a).release = nullptr; }},
      {"column 'note': its array is null", [](S&, A& a) { a.children[1] = nullptr; }},
      {"it has 1 children, but its schema has 2", [](S&, A& a) { a.n_children = 1; }},
      {"its list of children is null", [](S&, A& a) { a.children = nullptr; }},
      {"its length is 2, but its parent needs 3", [](S&, A& a) { a.offset = 1; }},
      {"has a dictionary, but its schema has none", [](S&, A& a) { item(a).dictionary = &a; }},
      {"it has 2 children, but its schema has 0", [](S&, A& a) { item(a) = a; }},
      {"its format string is null", [](S& s, A&) { item(s).format = nullptr; }},
      {"'\\x1b[2J' is not an Arrow format", [](S& s, A&) { item(s).format = "\x1b[2J"; }},
      {"its schema was already released", [](S& s, A&) { item(s).release = nullptr; }},
      {"column '#1': its schema is null", [](S& s, A&) { s.children[1] = nullptr; }},
      {"needs 1 children, but its schema has 0", [](S& s, A&) { s.children[0]->n_children = 0; }},
      {"more than 1000000 nodes", [](S& s, A&) { s.n_children = INT64_MAX; }},
      {"has a cycle", [](S& s, A&) { s.children[0]->children[0] = s.children[0]; }},
      {"has a cycle", [](S& s, A&) { item(s).dictionary = &item(s); }},
      {"codes must be integers", [](S& s, A&) { s.children[1]->dictionary = &item(s); }},
      {"a map's child must be a struct", [](S& s, A&) { s.children[0]->format = "+m"; }},
      {"run ends must be int16", [](S& s, A&) { s.format = "+r"; }},
      {"negative count or length", [](S& s, A&) { s.metadata = "\1\0\0\0\xff\xff\xff\xff"; }},
  });
  for (const Breakage& each : breakages) {
    // Having just seen the sound schema must not make nock overlook the damage.
    column_of(trips());
    expect_refusal(trips(), each.expected,
                   [&](Exported& e) { each.apply(e.schema, e.array.array); });
  }
}

TEST_F(CDataImport, ASchemaThatIsNearlyTheLastOneIsNotTakenForIt) {
  const auto after_import = [](const char* name, int64_t flags, const std::string& metadata) {
    Exported source{counting(1).named(name)};
    const Bytes exact = bytes_of(metadata);
    source.schema.flags = flags;
    source.schema.metadata = exact.empty() ? nullptr : reinterpret_cast<const char*>(exact.data());
    Exported out;
    source.import<Column>().export_schema(&out.schema);
    EXPECT_STREQ(out.schema.name, name);
    EXPECT_EQ(out.schema.flags, flags);
    EXPECT_EQ(out.schema.metadata ? std::string(out.schema.metadata, metadata.size()) : "none",
              metadata.empty() ? "none" : metadata);
  };
  using namespace std::string_literals;
  after_import("ab", 0, "");
  after_import("a", 0, "");
  after_import("a", 2, "");
  after_import("a", 2, "\1\0\0\0\1\0\0\0k\1\0\0\0v"s);
  after_import("a", 2, "\1\0\0\0\1\0\0\0k\1\0\0\0w"s);
  after_import("a", 2, "\0\0\0\0"s);
  after_import("a", 2, "");
}

TEST_F(CDataImport, TheDeviceFieldsAreCheckedToo) {
  expect_refusal(trips(), "5 is not an Arrow device type",
                 [](Exported& e) { e.array.device_type = 5; });
  expect_refusal(trips(), "on the CPU has no event", [](Exported& e) { e.array.sync_event = &e; });
}

TEST_F(CDataImport, ChildrenMustCoverTheirParents) {
  expect_refusal({"+w:2", 2, {{}}, {counting(3)}}, "its parent needs 4");
  expect_refusal({"+us:0", 2, {Bytes(2)}, {counting(1)}}, "its parent needs 2");
  expect_refusal({"+r", 2, {}, {counting(2, 1), counting(1)}}, "its parent needs 2");
  expect_refusal({"+r", 40'000, {}, {{"s", 1, {{}, Bytes(2)}}, counting(1)}},
                 "more than its run ends can count");
  expect_refusal({"vu", 1, {{}, Bytes(16), Bytes(4), integers({-4}, 8)}}, "data buffer 0 is -4");
}

TEST_F(CDataImport, ReleasedOrMissingStructsAreRefused) {
  Exported exported{trips()};
  exported.import<Batch>();
  EXPECT_THAT([&] { exported.import<Batch>(); }, throws<InvalidArray>("already released"));
  EXPECT_THROW(Batch::import(nullptr, static_cast<ArrowArray*>(nullptr)), InvalidArray);
}

TEST_F(CDataImport, NestingIsAllowedToSixtyFour) {
  HostArray nested = counting(1);
  for (int depth = 0; depth < 64; ++depth) nested = record_batch({nested});
  EXPECT_EQ(column_of(nested).to(Device::named("sim")).length(), 1);
  expect_refusal(record_batch({nested}), "nested more than 64 deep");
}

TEST_F(CDataImport, WhatPeersReallySendIsAccepted) {
  Exported root_with_offset{record_batch({counting(5)}).sliced(2, 2)};
  std::ranges::fill(root_with_offset.array.reserved, -1);
  root_with_offset.array.device_id = 0;
  Exported again;
  root_with_offset.import<Batch>().export_to(&again.schema, &again.array);
  EXPECT_EQ(read_rows(again.schema, again.array.array), (Rows{"{2,}", "{3,}"}));
  EXPECT_EQ(again.array.array.offset, 0);
  EXPECT_EQ(again.array.array.children[0]->length, 2);
  EXPECT_EQ(again.array.array.children[0]->null_count, 0);

  // Older producers export a leading buffer.
  EXPECT_EQ(column_of({"n", 3, {{}}}).null_count(), 3);
  EXPECT_EQ(column_of({"+us:0", 1, {{}, Bytes(1)}, {counting(1)}}).nbytes(), 9);
}

class CDataDeviceImport : public OnDevice {
 protected:
  /// Exports an upload, edits it, and expects the import to refuse it.
  void expect_refusal(const std::string& expected,
                      const std::function<void(ArrowDeviceArray&)>& edit) {
    Exported exported;
    batch_of({counting(4).named("n")}).to(device).export_to(&exported.schema, &exported.array);
    edit(exported.array);
    EXPECT_THAT([&] { exported.import<Batch>(); }, throws<InvalidArray>(expected));
    EXPECT_EQ(stats().live_exports, 0);
  }
};

TEST_P(CDataDeviceImport, EachBufferMustLieWhereItIsDeclared) {
  const Bytes on_host(32);
  expect_refusal("column 'n': buffer 1 at",
                 [&](auto& a) { a.array.children[0]->buffers[1] = on_host.data(); });
  expect_refusal("ordinary host memory",
                 [&](auto& a) { a.array.children[0]->buffers[1] = on_host.data(); });
  expect_refusal("but it is device memory", [&](auto& a) {
    a.device_type = pinned().type();
    a.device_id = pinned().id();
  });
  expect_refusal("but its allocation ends after",
                 [](auto& a) { a.array.children[0]->length = 1'000'000'000; });
  void* no_event = nullptr;
  expect_refusal("points to null", [&](auto& a) { a.sync_event = static_cast<void*>(&no_event); });
}

TEST_P(CDataDeviceImport, ItReadsNothingAndWaitsForNothing) {
  const Stream stream{device};
  const Batch source = batch_of({strings({"a", std::nullopt}), strings({"b", "c"})}).to(pinned());
  runtime->stall(stream);
  Exported exported;
  source.to(device, stream).export_to(&exported.schema, &exported.array);
  exported.array.array.children[0]->null_count = -1;
  const auto batch = exported.import<Batch>();
  EXPECT_EQ(stats().host_waits, before.host_waits);
  EXPECT_EQ(stats().bytes_to_host, before.bytes_to_host);
  EXPECT_FALSE(batch.ready().done());
  runtime->resume(stream);
  EXPECT_EQ(batch.column(0).null_count(), 1);
}

TEST_P(CDataDeviceImport, ViewSizesMayLieOnEitherSide) {
  const HostArray text = strings({"longer than twelve", ""});
  Exported target{{"vu"}};
  const Column views = column_of(text).to(device, {}, {.schema = &target.schema});
  Exported sizes;
  column_of(counting(1, 18)).to(device).export_to(nullptr, &sizes.array, {.consumer_waits = false});
  const std::int64_t pageable = 18;
  for (const void* where : {sizes.array.array.buffers[1], static_cast<const void*>(&pageable)}) {
    Exported exported;
    views.export_to(&exported.schema, &exported.array);
    // nock's own copies are pinned, so that the host and the device can both read them.
    const Stream stream{device};
    const auto on_device = runtime->queue_read(stream, exported.array.array.buffers[3], 8);
    stream.synchronize();
    EXPECT_EQ(on_device[0], std::byte{18});
    EXPECT_EQ(*static_cast<const std::int64_t*>(exported.array.array.buffers[3]), 18);
    exported.array.array.buffers[3] = where;
    EXPECT_EQ(
        consume(exported.import<Column>().to(Device::cpu(), {}, {.validate = Validate::full})),
        read_rows(text));
  }
}

TEST_P(CDataDeviceImport, PinnedViewSizesAreNotReadBeforeTheirEvent) {
  const Exported target{{"vu"}};
  Exported views;
  column_of(strings({"longer than twelve"}))
      .to(device, {}, {.schema = &target.schema})
      .export_to(nullptr, &views.array, {false});
  PinnedBuffer<std::byte> sizes{8, {.device = device}};
  std::ranges::fill(sizes.span(), std::byte{});
  const Column final_sizes = column_of(counting(1, 18)).to(device);
  const void* const* buffers = views.array.array.buffers;
  const Stream stream{device};
  const auto wrap = [&](const void* where) {
    return Column::wrap({"vu", 1, {nullptr, buffers[1], buffers[2], where}}, device, stream, {});
  };
  std::byte* late = sizes.data();
  const auto* right = static_cast<const std::byte*>(final_sizes.address());
  runtime->stall(stream);
  detail::ResolvedDevice::of(device).backend->copy(late, right, 8, stream.native());
  const Column column = wrap(late);
  runtime->resume(stream);
  EXPECT_EQ(consume(column.to(Device::cpu())), Rows{"'longer than twelve'"});
  EXPECT_THAT([&] { wrap(reinterpret_cast<const void*>(8192)); },
              throws<InvalidArray>("has been freed"));
}

NOCK_TEST_ON(CDataDeviceImport, late_work);

TEST_F(CDataImport, MemoryOfAnotherGpuIsRefused) {
  Exported exported;
  column_of(counting(4))
      .to(Device::named("sim:1"))
      .export_to(&exported.schema, &exported.array, {false});
  exported.array.device_id = sim::first_device_id;
  EXPECT_THAT([&] { exported.import<Column>(); },
              throws<InvalidArray>("declared to be on sim:0, but it is on sim:1"));
}

TEST_F(CDataImport, PinnedAndManagedMemoryMayComeWithoutAnId) {
  require("cuda");
  if (IsSkipped() || HasFatalFailure()) return;
  for (const char* name : {"cuda_host", "cuda_managed"}) {
    Exported exported;
    column_of(counting(4)).to(Device::named(name)).export_to(&exported.schema, &exported.array);
    EXPECT_EQ(exported.array.device_id, 0);
    exported.array.device_id = -1;
    EXPECT_EQ(exported.import<Column>().device(), Device::named(name));
  }
}

class CDataOpaque : public LeakChecked, public testing::WithParamInterface<ArrowDeviceType> {};

TEST_P(CDataOpaque, ADeviceWithoutABackendIsHeldSelectedAndPassedOn) {
  std::atomic<int> releases = 0;
  int event = 0;
  Exported passed_on;
  {
    Exported foreign{trips(), &releases};
    foreign.array.device_type = GetParam();
    foreign.array.device_id = 30;
    foreign.array.sync_event = &event;
    foreign.array.array.children[1]->buffers[1] =
        reinterpret_cast<const void*>(8);  // It is a handle.
    const auto batch = foreign.import<Batch>();
    const std::string name = batch.device().name();
    EXPECT_THAT([&] { return batch.to(Device::cpu()); },
                throws<Unsupported>("no backend for " + name));
    EXPECT_THAT([&] { return batch.to({}, {}, {.validate = Validate::full}); },
                throws<Unsupported>(name));
    EXPECT_THROW(batch.synchronize(), Unsupported);
    const Batch offered = batch.select({"note"}).slice(1, 1).offer({.devices = {"cpu", name}});
    offered.export_to(&passed_on.schema, &passed_on.array);
  }
  EXPECT_EQ(std::tuple(passed_on.array.device_type, passed_on.array.device_id,
                       passed_on.array.sync_event),
            std::tuple(GetParam(), 30, &event));
  EXPECT_EQ(passed_on.array.array.children[0]->buffers[1], reinterpret_cast<const void*>(8));
  EXPECT_EQ(releases, 0);
  passed_on.array.array.release(&passed_on.array.array);
  EXPECT_EQ(releases, 1);
}

// With the CPU and CUDA's three, these are the specification's fourteen. No backend has that id.
INSTANTIATE_TEST_SUITE_P(Each, CDataOpaque,
                         testing::Values(ARROW_DEVICE_OPENCL, ARROW_DEVICE_VULKAN,
                                         ARROW_DEVICE_METAL, ARROW_DEVICE_VPI, ARROW_DEVICE_ROCM,
                                         ARROW_DEVICE_ROCM_HOST, ARROW_DEVICE_EXT_DEV,
                                         ARROW_DEVICE_ONEAPI, ARROW_DEVICE_WEBGPU,
                                         ARROW_DEVICE_HEXAGON));

}  // namespace
}  // namespace nock::test
