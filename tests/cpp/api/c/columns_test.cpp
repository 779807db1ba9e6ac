/// These tests choose, join and encode columns through the C functions.
#include "api/c/through_c.hpp"
#include "support/host_stream.hpp"

namespace nock::test {
namespace {

using Names = std::vector<std::string>;

Names names_in(const nock_data* batch) {
  Exported exported;
  EXPECT_EQ(nock_export_schema(batch, &exported.schema), NOCK_OK) << nock_last_error();
  Names names(exported.schema.n_children);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = exported.schema.children[i]->name;
  return names;
}

class ColumnsInC : public ThroughC {
 protected:
  static Handle trips() {
    const HostArray user{"+s", 2, {bitmap({true, false})}, {counting(2, 30).named("age")}};
    return batch_here(
        {counting(2).named("id"), strings({"a", "b"}).named("zone"), user.named("user")});
  }
};

TEST_P(ColumnsInC, AColumnIsFoundByNameOrPathAndOutlivesItsBatch) {
  Handle batch = trips();
  Handle zone;
  Handle age;
  ASSERT_OK(nock_column_named(batch.data, "zone", &zone.data));
  ASSERT_OK(nock_column_named(batch.data, "user.age", &age.data));
  nock_data* refused = nullptr;
  EXPECT_REFUSED(nock_column_named(batch.data, "tip", &refused), NOCK_INVALID_ARGUMENT,
                 "no column called 'tip'");
  EXPECT_REFUSED(nock_column_named(batch.data, nullptr, &refused), NOCK_INVALID_ARGUMENT,
                 "'name' is null");
  EXPECT_REFUSED(nock_column_named(zone.data, "zone", &refused), NOCK_INVALID_ARGUMENT,
                 "needs a batch");
  EXPECT_EQ(refused, nullptr);
  batch.reset();
  EXPECT_EQ(rows_of(zone.data), (Rows{"'a'", "'b'"}));
  EXPECT_EQ(rows_of(age.data), (Rows{"30", "null"}));
}

TEST_P(ColumnsInC, ASelectionHasTheNamedColumnsInOrder) {
  const Handle batch = trips();
  EXPECT_EQ(names_in(batch.data), (Names{"id", "zone", "user"}));
  const std::array<const char*, 3> names{"zone", "id", nullptr};
  Handle chosen;
  Handle none;
  ASSERT_OK(nock_select(batch.data, names.data(), 2, &chosen.data));
  EXPECT_EQ(names_in(chosen.data), (Names{"zone", "id"}));
  EXPECT_EQ(rows_of(chosen.data), (Rows{"{'a',0,}", "{'b',1,}"}));
  auto receipt = sized<nock_receipt>();
  ASSERT_OK(nock_get_receipt(chosen.data, &receipt));
  EXPECT_EQ(receipt.zero_copy, 1);
  ASSERT_OK(nock_select(batch.data, nullptr, 0, &none.data));
  EXPECT_EQ(names_in(none.data), Names{});

  nock_data* refused = nullptr;
  EXPECT_REFUSED(nock_select(batch.data, names.data(), 3, &refused), NOCK_INVALID_ARGUMENT,
                 "'names' is null");
  EXPECT_REFUSED(nock_select(batch.data, names.data(), -1, &refused), NOCK_INVALID_ARGUMENT,
                 "number of names is negative");
  EXPECT_REFUSED(nock_export_schema(batch.data, nullptr), NOCK_INVALID_ARGUMENT, "is null");
}

TEST_P(ColumnsInC, ColumnsMakeABatch) {
  Handle ids = column_here(counting(2, 7));
  const Handle zones = column_here(strings({"a", std::nullopt}));
  const Handle longer = column_here(counting(3));
  const std::array<const nock_data*, 3> columns{ids.data, zones.data, longer.data};
  const std::array names{"id", "zone", "longer"};
  Handle batch;
  EXPECT_REFUSED(nock_batch_of(columns.data(), names.data(), 3, nullptr, &batch.data),
                 NOCK_INVALID_ARGUMENT, "'longer' has 3 rows");
  EXPECT_REFUSED(nock_batch_of(columns.data(), nullptr, 2, nullptr, &batch.data),
                 NOCK_INVALID_ARGUMENT, "'names' is null");
  ASSERT_OK(nock_batch_of(columns.data(), names.data(), 2, nullptr, &batch.data));
  ids.reset();
  EXPECT_EQ(names_in(batch.data), (Names{"id", "zone"}));
  EXPECT_EQ(rows_of(batch.data), (Rows{"{7,'a',}", "{8,null,}"}));
}

TEST_P(ColumnsInC, ChunksAreJoinedOnTheirWayToTheDevice) {
  const Handle first = imported(record_batch({strings({"a"})}), "cpu", 0);
  const Handle second = imported(record_batch({strings({"bc", std::nullopt})}), "cpu", 0);
  const std::array<const nock_data*, 2> batches{first.data, second.data};
  nock_options options = to_device();
  Handle joined;
  ASSERT_OK(nock_join(batches.data(), 2, &options, &joined.data));
  EXPECT_EQ(rows_of(joined.data), (Rows{"{'a',}", "{'bc',}", "{null,}"}));
  auto info = sized<nock_info>();
  ASSERT_OK(nock_get_info(joined.data, &info));
  EXPECT_EQ(info.device_type, device.type());
  options.copy = NOCK_COPY_NEVER;
  nock_data* refused = nullptr;
  EXPECT_EQ(nock_join(batches.data(), 2, &options, &refused), NOCK_COPY_REQUIRED);
}

TEST_P(ColumnsInC, OnlyChunksOfOneTypeAreJoined) {
  const Handle numbers = column_here(counting(2));
  const Handle text = column_here(strings({"a"}));
  const Handle batch = trips();
  Handle joined;
  const auto join = [&](std::vector<const nock_data*> chunks) {
    return nock_join(chunks.data(), std::ssize(chunks), nullptr, &joined.data);
  };
  EXPECT_REFUSED(join({}), NOCK_INVALID_ARGUMENT, "no chunks");
  EXPECT_REFUSED(join({numbers.data, text.data}), NOCK_INVALID_ARGUMENT, "chunk 1 differs in type");
  EXPECT_REFUSED(join({numbers.data, batch.data}), NOCK_INVALID_ARGUMENT, "needs a column");
  EXPECT_REFUSED(join({numbers.data, nullptr}), NOCK_INVALID_ARGUMENT, "'chunks' is null");
  ASSERT_OK(join({numbers.data, numbers.data}));
  EXPECT_EQ(rows_of(joined.data), (Rows{"0", "1", "0", "1"}));
}

TEST_P(ColumnsInC, AVocabularyGivesPositionsOrIds) {
  const Handle zones = column_here(strings({"b", "new", std::nullopt, "a"}));
  const auto encoded = [&](bool with_ids) {
    Handle values = column_here(strings({"a", "b"}));
    Handle ids = with_ids ? column_here(counting(2, 40)) : Handle{};
    nock_encoder* encoder = nullptr;
    int32_t unknown = 0;
    EXPECT_EQ(nock_encoder_vocabulary(values.data, ids.data, &unknown, &encoder), NOCK_OK);
    values.reset();
    ids.reset();
    Handle codes;
    EXPECT_EQ(nock_encode(zones.data, encoder, nullptr, &codes.data), NOCK_OK);
    nock_encoder_release(encoder);
    return std::pair{rows_of(codes.data), unknown};
  };
  EXPECT_EQ(encoded(false), std::pair(Rows{"1", "2", "null", "0"}, 2));
  EXPECT_EQ(encoded(true), std::pair(Rows{"41", "42", "null", "40"}, 42));
}

TEST_P(ColumnsInC, AHashGivesMurmurHash3sTestVectors) {
  const Handle words = column_here(strings({"test", "Hello, world!"}));
  nock_encoder* encoder = nullptr;
  ASSERT_OK(nock_encoder_hash(1000003, 0x9747b28c, &encoder));
  Handle codes;
  ASSERT_OK(nock_encode(words.data, encoder, nullptr, &codes.data));
  nock_encoder_release(encoder);
  EXPECT_EQ(rows_of(codes.data),
            (Rows{std::to_string(0x704b81dc % 1000003), std::to_string(0x24884cba % 1000003)}));
}

TEST_P(ColumnsInC, BadEncodersAndWrongTypesAreRefused) {
  const Handle repeated = column_here(strings({"a", "a"}));
  nock_encoder* encoder = nullptr;
  int32_t unknown = -1;
  EXPECT_REFUSED(nock_encoder_vocabulary(repeated.data, nullptr, &unknown, &encoder),
                 NOCK_INVALID_ARGUMENT, "a vocabulary's values");
  EXPECT_REFUSED(nock_encoder_vocabulary(nullptr, nullptr, &unknown, &encoder),
                 NOCK_INVALID_ARGUMENT, "'values' is null");
  EXPECT_REFUSED(nock_encoder_hash(0, 0, &encoder), NOCK_INVALID_ARGUMENT, "1 to 2^31 buckets");
  EXPECT_EQ(std::pair(encoder, unknown), (std::pair<nock_encoder*, int32_t>(nullptr, -1)));

  const Handle fares = column_here(HostArray{"g", 1, {{}, bytes_of<double>({9.5})}}.named("fare"));
  nock_data* refused = nullptr;
  EXPECT_REFUSED(nock_encode(fares.data, nullptr, nullptr, &refused), NOCK_INVALID_ARGUMENT,
                 "'encoder' is null");
  ASSERT_OK(nock_encoder_hash(8, 0, &encoder));
  EXPECT_REFUSED(nock_encode(fares.data, encoder, nullptr, &refused), NOCK_INVALID_ARGUMENT,
                 "column 'fare' is double");

  const std::array<const nock_encoder*, 2> encoders{encoder, encoder};
  const std::array twice{"zone", "zone"};
  auto options = sized<nock_load_options>();
  options.encoders = encoders.data();
  options.encoder_columns = twice.data();
  options.n_encoders = 2;
  nock_loader* loader = nullptr;
  EXPECT_REFUSED(nock_loader_create(nullptr, &options, &loader), NOCK_INVALID_ARGUMENT,
                 "'zone' has two encoders");
  nock_encoder_release(encoder);
  nock_encoder_release(nullptr);
}

TEST_P(ColumnsInC, ALoaderKeepsItsEncodersAndAnOlderProgramGivesNone) {
  const Handle values = column_here(counting(2, 1));
  const char* name = "";
  const auto load = [&](std::size_t size) {
    nock_encoder* encoder = nullptr;
    EXPECT_EQ(nock_encoder_vocabulary(values.data, nullptr, nullptr, &encoder), NOCK_OK);
    auto options = sized<nock_load_options>();
    options.size = size;
    options.encoders = &encoder;
    options.encoder_columns = &name;
    options.n_encoders = 1;
    HostStream source{.chunks = 1};
    ArrowArrayStream stream = source.open();
    nock_reader* reader = nullptr;
    EXPECT_EQ(nock_load(&stream, GetParam().c_str(), &options, &reader), NOCK_OK);
    nock_encoder_release(encoder);
    Handle batch;
    EXPECT_EQ(nock_reader_next(reader, &batch.data), NOCK_OK) << nock_last_error();
    nock_reader_release(reader);
    return rows_of(batch.data);
  };
  EXPECT_EQ(load(sizeof(nock_load_options)), (Rows{"{2,}", "{0,}", "{1,}", "{2,}"}));
  EXPECT_EQ(load(offsetof(nock_load_options, encoders)), (Rows{"{0,}", "{1,}", "{2,}", "{3,}"}));
}

TEST_P(ColumnsInC, TheListOfDevicesHasRealOnesOnly) {
  const char* text = nullptr;
  ASSERT_OK(nock_list_devices(&text));
  const std::string list = std::string{","} + text + ",";
  EXPECT_THAT(list, testing::StartsWith(",cpu,"));
  EXPECT_THAT(list, testing::Not(testing::HasSubstr("sim")));
  if (GetParam() == "cuda") {
    EXPECT_THAT(list, testing::HasSubstr(",cuda:0,"));
  }
  EXPECT_EQ(rows_of(imported(counting(1), text, NOCK_AS_COLUMN).data), Rows{"0"});
  EXPECT_REFUSED(nock_list_devices(nullptr), NOCK_INVALID_ARGUMENT, "'out' is null");
}

NOCK_TEST_ON(ColumnsInC, own_memory);

}  // namespace
}  // namespace nock::test
