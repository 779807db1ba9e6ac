#include <map>

#include "api/c/through_c.hpp"
#include "device/resolved_device.hpp"
#include "nock/dlpack_abi.h"
#include "support/host_stream.hpp"

namespace nock::test {
namespace {

using testing::HasSubstr;

class ApiC : public ThroughC {
 protected:
  void upload(Handle& out) {
    Exported source{record_batch({counting(4), strings({"a", "b", "c", "d"}, "U")})};
    const nock_options options = to_device();
    ASSERT_OK(nock_import_cpu(&source.schema, &source.array.array, &options, &out.data));
  }
};

TEST_P(ApiC, ABatchGoesUpIsCutAndComesBack) {
  Handle batch;
  Handle slice;
  Handle column;
  Handle back;
  upload(batch);
  auto receipt = sized<nock_receipt>();
  ASSERT_OK(nock_get_receipt(batch.data, &receipt));
  EXPECT_EQ(
      std::tuple(std::string{receipt.route}, std::string{receipt.reason}, receipt.bytes_to_device),
      std::tuple("upload", "different_device", 192));
  ASSERT_OK(nock_slice(batch.data, 1, 2, &slice.data));
  ASSERT_OK(nock_column(slice.data, 0, &column.data));
  auto info = sized<nock_info>();
  ASSERT_OK(nock_get_info(slice.data, &info));
  EXPECT_EQ(std::tuple(info.length, info.columns, info.device_type),
            std::tuple(2, 2, device.type()));
  ASSERT_OK(nock_wait(column.data, Stream{device}.native()));
  ASSERT_OK(nock_synchronize(column.data, -1));
  DLManagedTensorVersioned* tensor = nullptr;
  ASSERT_OK(nock_export_dlpack(column.data, nullptr, &tensor));
  EXPECT_EQ(tensor->dl_tensor.shape[0], 2);
  const char* listed = nullptr;
  ASSERT_OK(nock_list_exports(&listed));
  EXPECT_THAT(listed, HasSubstr("live: tensor of 2 elements"));
  tensor->deleter(tensor);

  auto accepts = sized<nock_accepts>();
  accepts.flags = NOCK_PLAIN_ARRAYS_ONLY;
  auto options = sized<nock_options>();
  options.flags = NOCK_NO_LARGE_STRINGS | NOCK_VALIDATE_FULL;
  ASSERT_OK(nock_dry_run(slice.data, &accepts, &options, &receipt));
  EXPECT_STREQ(receipt.route, "cpu_array");
  ASSERT_OK(nock_offer(slice.data, &accepts, &options, &back.data));
  Exported plain;
  ASSERT_OK(nock_export_cpu(back.data, &plain.schema, &plain.array.array));
  EXPECT_STREQ(plain.schema.children[1]->format, "u");
  EXPECT_EQ(read_rows(plain.schema, plain.array.array), (Rows{"{1,'b',}", "{2,'c',}"}));
}

TEST_P(ApiC, ErrorsAreCodesWithTextAndStillConsumeTheInput) {
  std::atomic<int> releases = 0;
  Handle out;
  const auto import = [&](const nock_options* options) {
    Exported source{record_batch({counting(4)}), &releases};
    const nock_status status = nock_import(&source.schema, &source.array, options, &out.data);
    EXPECT_EQ(source.array.array.release, nullptr);
    return status;
  };
  nock_options options = to_device();
  options.copy = NOCK_COPY_NEVER;
  EXPECT_EQ(import(&options), NOCK_COPY_REQUIRED);
  EXPECT_THAT(nock_last_error(), HasSubstr("different_device"));
  options.size = 0;
  EXPECT_EQ(import(&options), NOCK_INVALID_ARGUMENT);
  options = to_device();
  options.flags = 1U << 20U;
  EXPECT_EQ(import(&options), NOCK_UNSUPPORTED);
  EXPECT_EQ(std::tuple(releases.load(), out.data), std::tuple(3, nullptr));
  EXPECT_EQ(nock_to(nullptr, nullptr, &out.data), NOCK_INVALID_ARGUMENT);
  EXPECT_THAT(nock_last_error(), HasSubstr("'data' is null"));
}

TEST_P(ApiC, OnlyTodaysFlagForCudfRefusesWhatCudfLacks) {
  Handle out;
  const auto import = [&](std::uint32_t flags) {
    Exported source{record_batch({strings({"a"}, "z").named("blob")})};
    nock_options options = to_device();
    options.flags = flags;
    return nock_import(&source.schema, &source.array, &options, &out.data);
  };
  EXPECT_EQ(import(NOCK_FOR_CUDF), NOCK_UNSUPPORTED);
  EXPECT_THAT(nock_last_error(), HasSubstr("column 'blob' is binary, which cuDF lacks"));
  constexpr std::uint32_t in_the_first_release = 16 | 64 | 128 | 256;
  ASSERT_OK(import(in_the_first_release));
}

TEST_P(ApiC, OlderAndNewerStructsAreBothUnderstood) {
  Handle batch;
  Handle older;
  Handle newer;
  upload(batch);
  struct {
    nock_options known;
    int64_t future;
  } grown{{sizeof grown, "cpu", nullptr, nullptr, NOCK_COPY_NEVER, 0}, 0};
  grown.known.size = offsetof(nock_options, copy);
  ASSERT_OK(nock_to(batch.data, &grown.known, &older.data));
  grown.known.size = sizeof grown;
  ASSERT_OK(nock_to(older.data, &grown.known, &newer.data));
  grown.future = 1;
  EXPECT_EQ(nock_to(older.data, &grown.known, &newer.data), NOCK_UNSUPPORTED);

  nock_stats counters{};
  counters.size = offsetof(nock_stats, bytes_to_host);
  ASSERT_OK(nock_get_stats(&counters));
  EXPECT_EQ(std::tuple(counters.bytes_to_device, counters.bytes_to_host),
            std::tuple(stats().bytes_to_device, 0));
}

TEST_P(ApiC, AnEngineWrapsItsOwnBuffers) {
  const Column memory = column_of(counting(3, 5)).to(device);
  const std::array<const void*, 2> pointers{nullptr, memory.address()};
  auto child = sized<nock_buffers>();
  child.format = "l";
  child.length = 3;
  child.n_buffers = 2;
  child.buffers = pointers.data();
  const nock_buffers* children = &child;
  nock_buffers root = child;
  root.format = "+s";
  root.n_buffers = root.n_children = 1;
  root.children = &children;

  int releases = 0;
  const auto release = [](void* counter) { ++*static_cast<int*>(counter); };
  const nock_options options = to_device();
  {
    Handle batch;
    ASSERT_OK(nock_wrap(&root, release, &releases, &options, &batch.data));
    EXPECT_EQ(rows_of(batch.data), (Rows{"{5,}", "{6,}", "{7,}"}));
    EXPECT_EQ(releases, 0);
  }
  ASSERT_OK(nock_trim(-1));
  nock_data* never = nullptr;
  child.n_buffers = 1;
  EXPECT_EQ(nock_wrap(&root, release, &releases, &options, &never), NOCK_INVALID_ARRAY);
  children = &root;
  EXPECT_EQ(nock_wrap(&root, release, &releases, &options, &never), NOCK_INVALID_ARRAY);
  EXPECT_EQ(releases, 3);
}

/// This allocator draws on the backend, as an engine would on its driver.
struct Engine {
  detail::Backend& backend;
  std::map<void*, int64_t> live = {};
  int releases = 0;
  int64_t skew = 0;

  nock_allocator allocator() {
    return {sizeof(nock_allocator), this,
            [](void* context, int64_t bytes) -> void* {
              auto& self = *static_cast<Engine*>(context);
              return self.live
                  .emplace(
                      self.backend.allocate(detail::Space::device, bytes + self.skew) + self.skew,
                      bytes)
                  .first->first;
            },
            [](void* context, void* memory, int64_t bytes) {
              auto& self = *static_cast<Engine*>(context);
              EXPECT_EQ(self.live.extract(memory).mapped(), bytes);
              self.backend.free(detail::Space::device, static_cast<std::byte*>(memory) - self.skew,
                                bytes);
            },
            [](void* context) { ++static_cast<Engine*>(context)->releases; }};
  }
};

TEST_P(ApiC, AnEnginesAllocatorIsUsedAndKeptUntilItsLastBlockIsBack) {
  skip_when_checked();
  Engine engine{*detail::ResolvedDevice::of(device).backend};
  const nock_allocator allocator = engine.allocator();
  ASSERT_OK(nock_set_allocator(GetParam().c_str(), &allocator));
  engine.skew = 8;
  EXPECT_THAT([&] { return column_of(counting(4)).to(device); },
              throws<InvalidArgument>("aligned to 64"));
  engine.skew = 0;
  {
    const Column column = column_of(counting(4)).to(device);
    EXPECT_TRUE(engine.live.contains(const_cast<void*>(column.address())));
    ASSERT_OK(nock_set_allocator(GetParam().c_str(), nullptr));
    EXPECT_EQ(consume(column), read_rows(counting(4)));
    EXPECT_EQ(engine.releases, 0);
  }
  ASSERT_OK(nock_trim(-1));
  EXPECT_EQ(std::tuple(engine.live.size(), engine.releases), std::tuple(0U, 1));
}

TEST_P(ApiC, AnAllocatorOfTheWrongKindOfMemoryIsRefused) {
  skip_when_checked();
  Engine engine{*detail::ResolvedDevice::of(device).backend};
  const nock_allocator allocator = engine.allocator();
  ASSERT_OK(nock_set_allocator(pinned().name().c_str(), &allocator));
  EXPECT_THAT([&] { return column_of(counting(4)).to(pinned()); },
              throws<InvalidArgument>("of its pinned memory"));
  ASSERT_OK(nock_set_allocator(pinned().name().c_str(), nullptr));
  EXPECT_THAT(engine.live, testing::IsEmpty());
}

TEST_P(ApiC, ALeaseWritesIntoTheSameHandle) {
  const Stream stream{device};
  Handle batch;
  upload(batch);
  auto options = sized<nock_options>();
  options.stream = stream.native();
  auto receipt = sized<nock_receipt>();
  nock_lease* lease = nullptr;
  ASSERT_OK(nock_lease_open(batch.data, &options, &receipt, &lease));
  EXPECT_EQ(receipt.reason, nullptr);
  EXPECT_EQ(nock_synchronize(batch.data, 1), NOCK_LEASED);
  void* address = nullptr;
  ASSERT_OK(nock_lease_values(lease, 0, &address, nullptr));
  runtime->queue_write(stream, address, counting(4, 6).buffers[1]);
  ASSERT_OK(nock_lease_validity(lease, 0, &address, nullptr));
  runtime->queue_write(stream, address, bitmap({true, false, true, true}));
  ASSERT_OK(nock_lease_close(lease, batch.data));
  EXPECT_EQ(rows_of(batch.data), (Rows{"{6,'a',}", "{null,'b',}", "{8,'c',}", "{9,'d',}"}));
  ASSERT_OK(nock_lease_open(batch.data, nullptr, nullptr, &lease));
  nock_lease_discard(lease);
}

TEST_P(ApiC, EveryKindOfStreamLeadsToEveryOther) {
  HostStream source{.chunks = 1, .error = ENOSPC};
  ArrowArrayStream plain = source.open();
  const nock_options options = to_device();
  nock_reader* reader = nullptr;
  ArrowDeviceArrayStream stream{};
  ASSERT_OK(nock_reader_import_cpu(&plain, &options, &reader));
  ASSERT_OK(nock_reader_export(reader, &stream));
  ASSERT_OK(nock_reader_import(&stream, nullptr, &reader));
  nock_receiver* receiver = nullptr;
  ArrowAsyncDeviceStreamHandler* handler = nullptr;
  ASSERT_OK(nock_receiver_create(4, &handler, &receiver));
  ASSERT_OK(nock_reader_serve(reader, handler, -1));
  ASSERT_OK(nock_receiver_reader(receiver, 1, nullptr, &reader));
  nock_receiver_release(receiver);

  Handle first;
  nock_data* none = nullptr;
  Exported schema;
  ASSERT_OK(nock_reader_schema(reader, &schema.schema));
  ASSERT_OK(nock_reader_next(reader, &first.data));
  EXPECT_EQ(rows_of(first.data), read_rows(HostStream::chunk(0)));
  EXPECT_EQ(nock_reader_next(reader, &none), NOCK_PRODUCER_ERROR);
  EXPECT_EQ(nock_last_vendor_code(), ENOSPC);
  nock_reader_release(reader);

  ASSERT_OK(nock_reader_of(&first.data, 1, &reader));
  EXPECT_EQ(nock_reader_export_cpu(reader, &plain), NOCK_COPY_REQUIRED);
}

TEST_P(ApiC, LimitsAndHoldsApply) {
  skip_when_checked();
  ASSERT_OK(nock_set_pool_limits(GetParam().c_str(), 64, -1));
  EXPECT_THROW(std::ignore = column_of(counting(9)).to(device), OutOfMemory);
  ASSERT_OK(nock_set_pool_limits(GetParam().c_str(), -1, -1));
  nock_hold* hold = nullptr;
  ASSERT_OK(nock_hold_collections(&hold));
  EXPECT_EQ(nock_trim(-1), NOCK_INVALID_ARGUMENT);
  nock_hold_release(hold);
}

TEST_P(ApiC, ALoaderCutsAndEncodesAStream) {
  HostStream source{.chunks = 3};
  ArrowArrayStream stream = source.open();
  Exported known{counting(2, 10)};
  auto as_column = sized<nock_options>();
  as_column.flags = NOCK_AS_COLUMN;
  Handle categories;
  ASSERT_OK(nock_import(&known.schema, &known.array, &as_column, &categories.data));
  const char* name = "";
  auto options = sized<nock_load_options>();
  options.rows = 9;
  options.remainder = NOCK_PAD_REMAINDER;
  options.columns = options.category_columns = &name;
  options.categories = &categories.data;
  options.n_columns = options.n_categories = 1;
  nock_reader* reader = nullptr;
  ASSERT_OK(nock_load(&stream, GetParam().c_str(), &options, &reader));
  std::array<Handle, 3> batches;
  for (Handle& each : batches) ASSERT_OK(nock_reader_next(reader, &each.data));
  nock_reader_release(reader);
  Exported last;
  ASSERT_OK(nock_export(batches[1].data, &last.schema, &last.array, nullptr));
  const Rows rows = consume(last);
  EXPECT_EQ(std::tuple(rows.size(), rows[1], rows[2], rows[3]),
            std::tuple(9, "{10,}", "{11,}", rows[0]));
  EXPECT_EQ(std::tuple(batches[2].data, source.releases.load()), std::tuple(nullptr, 1));

  stream = source.open();
  options.rows = -1;
  EXPECT_EQ(nock_load(&stream, "cpu", &options, &reader), NOCK_INVALID_ARGUMENT);
  EXPECT_EQ(source.releases, 2);
}

TEST_P(ApiC, RowsAreTaken) {
  Handle batch;
  Handle column;
  Handle last;
  Handle taken;
  upload(batch);
  ASSERT_OK(nock_column(batch.data, 0, &column.data));
  ASSERT_OK(nock_slice(column.data, 3, 1, &last.data));
  ASSERT_OK(nock_take(batch.data, last.data, nullptr, &taken.data));
  EXPECT_EQ(rows_of(taken.data), Rows{rows_of(batch.data).back()});
  nock_data* refused = nullptr;
  EXPECT_EQ(nock_take(last.data, column.data, nullptr, &refused), NOCK_INVALID_ARGUMENT);
  EXPECT_THAT(nock_last_error(), HasSubstr("the index 1, at position 1"));
}

TEST_P(ApiC, ALoaderCachesBatchesThatAreOnItsDevice) {
  Handle source;
  upload(source);
  auto options = sized<nock_load_options>();
  options.flags = NOCK_SHUFFLE | NOCK_CACHE;
  nock_loader* loader = nullptr;
  ASSERT_OK(nock_loader_create(GetParam().c_str(), &options, &loader));
  for (const int64_t rows_given : {4, 0}) {
    Handle given;
    Handle batch;
    nock_reader* input = nullptr;
    nock_reader* reader = nullptr;
    ASSERT_OK(nock_slice(source.data, 0, rows_given, &given.data));
    ASSERT_OK(nock_reader_of(&given.data, 1, &input));
    ASSERT_OK(nock_loader_read(loader, input, rows_given, &reader));
    ASSERT_OK(nock_reader_next(reader, &batch.data));
    nock_reader_release(reader);
    EXPECT_TRUE(std::ranges::is_permutation(rows_of(batch.data), rows_of(source.data)));
  }
  nock_loader_release(loader);
}

TEST_P(ApiC, ALoaderReleasesOnItsStream) {
  skip_when_checked();
  const Stream stream{device};
  ASSERT_OK(nock_set_quarantine_limits(GetParam().c_str(), -1, -1));
  HostStream source{.chunks = 1};
  ArrowArrayStream input = source.open();
  auto options = sized<nock_load_options>();
  options.flags = NOCK_LOAD_RELEASE_ON_STREAM;
  options.stream = stream.native();
  {
    nock_reader* reader = nullptr;
    Handle batch;
    ASSERT_OK(nock_load(&input, GetParam().c_str(), &options, &reader));
    ASSERT_OK(nock_reader_next(reader, &batch.data));
    nock_reader_release(reader);
    EXPECT_EQ(rows_of(batch.data).size(), 4);
  }
  trim();
  EXPECT_EQ(stats().collections, before.collections);
}

NOCK_TEST_ON(ApiC, late_work);

}  // namespace
}  // namespace nock::test
