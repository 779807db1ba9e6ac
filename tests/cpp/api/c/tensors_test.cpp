/// These tests import and export tensors through the C functions.
#include <cmath>
#include <numeric>

#include "api/c/through_c.hpp"
#include "nock/dlpack_abi.h"

namespace nock::test {
namespace {

using Shape = std::vector<int64_t>;
using testing::ElementsAre;

/// This object calls its tensor's deleter.
struct OwnedDlpack {
  OwnedDlpack() = default;
  OwnedDlpack(const OwnedDlpack&) = delete;
  OwnedDlpack& operator=(const OwnedDlpack&) = delete;
  ~OwnedDlpack() { reset(); }
  void reset() {
    if (tensor) tensor->deleter(tensor);
    tensor = nullptr;
  }
  /// Lets go of the last tensor, and returns the place for the next.
  DLManagedTensorVersioned** out() {
    reset();
    return &tensor;
  }
  [[nodiscard]] Shape shape() const {
    return {tensor->dl_tensor.shape, tensor->dl_tensor.shape + tensor->dl_tensor.ndim};
  }
  [[nodiscard]] bool is_shared() const {
    return (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  }

  DLManagedTensorVersioned* tensor = nullptr;
};

/// A producer of a matrix on the CPU, written from DLPack's specification.
struct HandMadeTensor {
  std::array<int32_t, 6> values{0, 1, 2, 3, 4, 5};
  std::array<int64_t, 2> shape{2, 3};
  int deletions = 0;
  DLManagedTensorVersioned managed{
      {1, 0},
      this,
      [](auto* self) { ++static_cast<HandMadeTensor*>(self->manager_ctx)->deletions; },
      0,
      {values.data(), {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.data(), nullptr, 0}};
};

nock_cast cast_to(const char* dtype, nock_fill fill = {}, std::uint32_t flags = 0) {
  auto cast = sized<nock_cast>();
  cast.dtype = dtype;
  cast.fill = fill;
  cast.flags = flags;
  return cast;
}

/// Returns 300, null and 302.
HostArray with_a_null() {
  HostArray tips = counting(3, 300).named("tip");
  tips.buffers[0] = bitmap({true, false, true});
  return tips;
}

/// Returns [5, 6, 7], null and [8].
HostArray token_lists() {
  return {"+l", 3, {bitmap({true, false, true}), integers({0, 3, 3, 4}, 4)}, {counting(4, 5)}};
}

class TensorsInC : public ThroughC {
 protected:
  /// Reads the elements as a consumer would, after checking that they are `T`s.
  template <class T>
  std::vector<T> elements(const OwnedDlpack& owned) {
    const DLTensor& tensor = owned.tensor->dl_tensor;
    constexpr int code = std::is_floating_point_v<T>  ? kDLFloat
                         : std::is_same_v<T, char8_t> ? kDLBool
                         : std::is_signed_v<T>        ? kDLInt
                                                      : kDLUInt;
    EXPECT_EQ(std::tuple(tensor.dtype.code, tensor.dtype.bits), std::tuple(code, 8 * sizeof(T)));
    const Shape shape = owned.shape();
    std::vector<T> values(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies{}));
    const void* from = tensor.data;
    if (tensor.device.device_type != kDLCPU) {
      const Stream stream{device};
      from = runtime->queue_read(stream, from, values.size() * sizeof(T)).data();
      stream.synchronize();
    }
    std::memcpy(values.data(), from, values.size() * sizeof(T));
    return values;
  }
  std::vector<int> flags(const OwnedDlpack& owned) {
    const auto bytes = elements<char8_t>(owned);
    return {bytes.begin(), bytes.end()};
  }
};

TEST_P(TensorsInC, NullsAreFilledWithEachKindOfNumber) {
  Handle tips = column_here(with_a_null());
  OwnedDlpack made;
  // A double could hold neither of the first two fills.
  nock_cast cast = cast_to(nullptr, {NOCK_FILL_INTEGER, INT64_MIN + 1, 0});
  ASSERT_OK(nock_export_tensor(tips.data, &cast, nullptr, made.out()));
  EXPECT_THAT(elements<int64_t>(made), ElementsAre(300, INT64_MIN + 1, 302));
  cast = cast_to("uint64", {NOCK_FILL_UNSIGNED, -1, 0});
  ASSERT_OK(nock_export_tensor(tips.data, &cast, nullptr, made.out()));
  EXPECT_THAT(elements<uint64_t>(made), ElementsAre(300, UINT64_MAX, 302));
  ASSERT_OK(nock_export_mask(tips.data, nullptr, made.out()));
  EXPECT_THAT(flags(made), ElementsAre(1, 0, 1));
  cast = cast_to("float32", {NOCK_FILL_REAL, 0, 0.5});
  ASSERT_OK(nock_export_tensor(tips.data, &cast, nullptr, made.out()));
  tips.reset();
  EXPECT_THAT(elements<float>(made), ElementsAre(300, 0.5, 302));
  EXPECT_FALSE(made.is_shared());
}

TEST_P(TensorsInC, NanIsFilledOnlyOnRequest) {
  const Handle fares = column_here({"g", 2, {{}, bytes_of<double>({NAN, 9.5})}});
  OwnedDlpack made;
  nock_cast cast = cast_to(nullptr, {NOCK_FILL_INTEGER, -1, 0});
  ASSERT_OK(nock_export_tensor(fares.data, &cast, nullptr, made.out()));
  EXPECT_THAT(elements<double>(made), ElementsAre(testing::IsNan(), 9.5));
  cast.flags = NOCK_NAN_IS_NULL;
  ASSERT_OK(nock_export_tensor(fares.data, &cast, nullptr, made.out()));
  EXPECT_THAT(elements<double>(made), ElementsAre(-1, 9.5));
}

TEST_P(TensorsInC, ABadCastNamesItsCause) {
  const Handle tips = column_here(with_a_null());
  OwnedDlpack made;
  const auto cast = [&](const nock_cast& how) {
    return nock_export_tensor(tips.data, &how, nullptr, made.out());
  };
  const nock_fill zero{NOCK_FILL_INTEGER, 0, 0};
  EXPECT_REFUSED(cast(cast_to("float32")), NOCK_UNSUPPORTED, "'tip' cannot be a tensor");
  EXPECT_REFUSED(cast(cast_to("int8", zero)), NOCK_INVALID_ARGUMENT, "row 0 that int8 cannot hold");
  EXPECT_REFUSED(cast(cast_to("int32", {NOCK_FILL_REAL, 0, 0.5})), NOCK_INVALID_ARGUMENT,
                 "the fill of column 'tip'");
  EXPECT_REFUSED(cast(cast_to("float", zero)), NOCK_INVALID_ARGUMENT, "no tensor type called");
  EXPECT_REFUSED(cast(cast_to(nullptr, {9, 0, 0})), NOCK_INVALID_ARGUMENT, "9 is not a kind");
  EXPECT_REFUSED(cast(cast_to(nullptr, zero, 2 * NOCK_TRUNCATE)), NOCK_UNSUPPORTED, "a flag");
  EXPECT_REFUSED(cast({}), NOCK_INVALID_ARGUMENT, "size must be set");
  EXPECT_EQ(made.tensor, nullptr);
}

TEST_P(TensorsInC, MemoryIsSharedUnlessACastOrTheCallerNeedsACopy) {
  const Handle ids = column_here(counting(3));
  auto options = sized<nock_options>();
  options.copy = NOCK_COPY_NEVER;
  OwnedDlpack shared;
  OwnedDlpack made;
  ASSERT_OK(nock_export_tensor(ids.data, nullptr, &options, shared.out()));
  EXPECT_TRUE(shared.is_shared());
  const nock_cast cast = cast_to("float32");
  EXPECT_REFUSED(nock_export_tensor(ids.data, &cast, &options, made.out()), NOCK_COPY_REQUIRED,
                 "converted");
  EXPECT_EQ(nock_export_mask(ids.data, &options, made.out()), NOCK_COPY_REQUIRED);
  EXPECT_EQ(nock_export_matrix(batch_here({counting(3)}).data, nullptr, &options, made.out()),
            NOCK_COPY_REQUIRED);
  EXPECT_EQ(nock_export_padded(column_here(token_lists()).data, nullptr, &options, made.out(),
                               made.out()),
            NOCK_COPY_REQUIRED);
  options.copy = NOCK_COPY_ALWAYS;
  ASSERT_OK(nock_export_tensor(ids.data, nullptr, &options, made.out()));
  EXPECT_NE(made.tensor->dl_tensor.data, shared.tensor->dl_tensor.data);
  EXPECT_EQ(made.tensor->flags, DLPACK_FLAG_BITMASK_IS_COPIED);
  EXPECT_THAT(elements<int64_t>(made), ElementsAre(0, 1, 2));
}

TEST_P(TensorsInC, ATensorGoesToTheDeviceThatIsAskedFor) {
  const Stream stream{device};
  nock_options options = to_device();
  options.stream = stream.native();
  const nock_cast cast = cast_to("int16");
  OwnedDlpack made;
  ASSERT_OK(nock_export_tensor(imported(counting(3), "cpu", NOCK_AS_COLUMN).data, &cast, &options,
                               made.out()));
  stream.synchronize();
  EXPECT_EQ(made.tensor->dl_tensor.device.device_type, device.type());
  EXPECT_THAT(elements<int16_t>(made), ElementsAre(0, 1, 2));
  options.device = "cpu";
  ASSERT_OK(nock_export_tensor(column_here(counting(3, 4)).data, &cast, &options, made.out()));
  EXPECT_EQ(made.tensor->dl_tensor.device.device_type, kDLCPU);
  EXPECT_THAT(elements<int16_t>(made), ElementsAre(4, 5, 6));
}

TEST_P(TensorsInC, ADictionaryGivesItsCodes) {
  const Handle zones = column_here(
      {"c", 3, {bitmap({true, false, true}), integers({1, 0, 0}, 1)}, {}, {strings({"a", "b"})}});
  const nock_cast cast = cast_to("int64", {NOCK_FILL_INTEGER, 2, 0});
  OwnedDlpack made;
  ASSERT_OK(nock_export_codes(zones.data, &cast, nullptr, made.out()));
  EXPECT_THAT(elements<int64_t>(made), ElementsAre(1, 2, 0));
  EXPECT_REFUSED(nock_export_codes(column_here(counting(1)).data, nullptr, nullptr, made.out()),
                 NOCK_UNSUPPORTED, "has no codes");
}

TEST_P(TensorsInC, AMatrixHasAFillForEachColumn) {
  const Handle batch =
      batch_here({with_a_null(), counting(3).named("id"), with_a_null().named("toll")});
  nock_cast cast = cast_to(nullptr, {NOCK_FILL_INTEGER, -1, 0});
  nock_fill own{NOCK_FILL_REAL, 0, 0.25};
  const char* name = "toll";
  cast.fills = &own;
  cast.fill_columns = &name;
  cast.n_fills = 1;
  OwnedDlpack made;
  ASSERT_OK(nock_export_matrix(batch.data, &cast, nullptr, made.out()));
  EXPECT_EQ(made.shape(), (Shape{3, 3}));
  EXPECT_THAT(elements<float>(made), ElementsAre(300, 0, 300, -1, 1, 0.25, 302, 2, 302));

  name = "fare";
  EXPECT_REFUSED(nock_export_matrix(batch.data, &cast, nullptr, made.out()), NOCK_INVALID_ARGUMENT,
                 "no column called 'fare'");
  own.kind = NOCK_NO_FILL;
  EXPECT_REFUSED(nock_export_matrix(batch.data, &cast, nullptr, made.out()), NOCK_INVALID_ARGUMENT,
                 "the fill for 'fare' has no kind");
  const std::array fills{cast.fill, cast.fill};
  const std::array twice{"toll", "toll"};
  cast.fills = fills.data();
  cast.fill_columns = twice.data();
  cast.n_fills = 2;
  EXPECT_REFUSED(nock_export_matrix(batch.data, &cast, nullptr, made.out()), NOCK_INVALID_ARGUMENT,
                 "'toll' has two fills");
  EXPECT_REFUSED(nock_export_matrix(column_here(counting(1)).data, nullptr, nullptr, made.out()),
                 NOCK_INVALID_ARGUMENT, "needs a batch");
}

TEST_P(TensorsInC, TimesEnterAMatrixOfFloatsOnlyOnRequest) {
  const Handle batch = batch_here({{"tss:", 2, {{}, integers({60, 120}, 8)}}});
  nock_cast cast = cast_to("float64");
  OwnedDlpack made;
  EXPECT_REFUSED(nock_export_matrix(batch.data, &cast, nullptr, made.out()), NOCK_UNSUPPORTED,
                 "may round it");
  cast.flags = NOCK_TEMPORAL_FLOATS;
  ASSERT_OK(nock_export_matrix(batch.data, &cast, nullptr, made.out()));
  EXPECT_THAT(elements<double>(made), ElementsAre(60, 120));
}

TEST_P(TensorsInC, ListsAndStringsAreRagged) {
  const nock_cast cast = cast_to("int32");
  OwnedDlpack values;
  OwnedDlpack offsets;
  ASSERT_OK(nock_export_ragged(column_here(token_lists()).data, &cast, nullptr, values.out(),
                               offsets.out()));
  EXPECT_THAT(elements<int32_t>(values), ElementsAre(5, 6, 7, 8));
  EXPECT_THAT(elements<int64_t>(offsets), ElementsAre(0, 3, 3, 4));
  const Handle words = column_here(strings({"ab", "c"}));
  ASSERT_OK(nock_export_ragged(words.data, nullptr, nullptr, values.out(), offsets.out()));
  EXPECT_THAT(elements<uint8_t>(values), ElementsAre('a', 'b', 'c'));
  EXPECT_THAT(elements<int64_t>(offsets), ElementsAre(0, 2, 3));

  EXPECT_REFUSED(nock_export_ragged(column_here(counting(1)).data, nullptr, nullptr, values.out(),
                                    offsets.out()),
                 NOCK_UNSUPPORTED, "cannot be ragged");
  EXPECT_REFUSED(nock_export_ragged(words.data, nullptr, nullptr, values.out(), nullptr),
                 NOCK_INVALID_ARGUMENT, "'offsets' is null");
  EXPECT_EQ(values.tensor, nullptr);
}

TEST_P(TensorsInC, ListsArePaddedOnEitherSide) {
  const Handle tokens = column_here(token_lists());
  OwnedDlpack values;
  OwnedDlpack mask;
  ASSERT_OK(nock_export_padded(tokens.data, nullptr, nullptr, values.out(), mask.out()));
  EXPECT_THAT(elements<int64_t>(values), ElementsAre(5, 6, 7, 0, 0, 0, 8, 0, 0));
  EXPECT_THAT(flags(mask), ElementsAre(1, 1, 1, 0, 0, 0, 1, 0, 0));

  nock_cast cast = cast_to("int8", {NOCK_FILL_INTEGER, -1, 0}, NOCK_PAD_LEFT);
  cast.length = 2;
  EXPECT_REFUSED(nock_export_padded(tokens.data, &cast, nullptr, values.out(), mask.out()),
                 NOCK_INVALID_ARGUMENT, "more than 2 values in row 0");
  cast.flags |= NOCK_TRUNCATE;
  ASSERT_OK(nock_export_padded(tokens.data, &cast, nullptr, values.out(), mask.out()));
  EXPECT_EQ(values.shape(), (Shape{3, 2}));
  EXPECT_THAT(elements<int8_t>(values), ElementsAre(5, 6, -1, -1, -1, 8));
  EXPECT_THAT(flags(mask), ElementsAre(1, 1, 0, 0, 0, 1));
}

TEST_P(TensorsInC, AnImportedTensorIsDeletedOnceWhenNothingUsesIt) {
  HandMadeTensor source;
  Handle shared;
  ASSERT_OK(nock_import_dlpack(&source.managed, nullptr, nullptr, nullptr, &shared.data));
  source.values[0] = 9;
  EXPECT_EQ(rows_of(shared.data), (Rows{"[9,1,2,]", "[3,4,5,]"}));
  EXPECT_EQ(source.deletions, 0);
  shared.reset();
  EXPECT_EQ(source.deletions, 1);

  std::array<int64_t, 2> transposed{1, 2};
  source.managed.dl_tensor.strides = transposed.data();
  const Handle valid = column_here({"b", 2, {{}, bitmap({false, true})}});
  const nock_options options = to_device();
  Handle moved;
  ASSERT_OK(nock_import_dlpack(&source.managed, nullptr, valid.data, &options, &moved.data));
  EXPECT_EQ(rows_of(moved.data), (Rows{"null", "[1,3,5,]"}));
  auto info = sized<nock_info>();
  ASSERT_OK(nock_get_info(moved.data, &info));
  EXPECT_EQ(std::tuple(info.device_type, source.deletions), std::tuple(device.type(), 2));
}

TEST_P(TensorsInC, ARefusedTensorIsDeletedToo) {
  HandMadeTensor source;
  nock_data* out = nullptr;
  const auto import = [&](const nock_data* mask, const nock_options* options) {
    return nock_import_dlpack(&source.managed, nullptr, mask, options, &out);
  };
  const nock_options unsized{};
  EXPECT_REFUSED(import(nullptr, &unsized), NOCK_INVALID_ARGUMENT, "size must be set");
  EXPECT_REFUSED(import(column_here(counting(2)).data, nullptr), NOCK_INVALID_ARGUMENT,
                 "a mask must have booleans");
  EXPECT_REFUSED(nock_import_dlpack(&source.managed, nullptr, nullptr, nullptr, nullptr),
                 NOCK_INVALID_ARGUMENT, "'out' is null");
  source.shape[0] = -1;
  EXPECT_REFUSED(import(nullptr, nullptr), NOCK_INVALID_ARRAY, "an axis of -1");
  source.managed.dl_tensor.dtype.lanes = 4;
  EXPECT_REFUSED(import(nullptr, nullptr), NOCK_UNSUPPORTED, "4 lanes");
  EXPECT_EQ(std::tuple(source.deletions, out), std::tuple(5, nullptr));
  EXPECT_REFUSED(nock_import_dlpack(nullptr, nullptr, nullptr, nullptr, &out),
                 NOCK_INVALID_ARGUMENT, "'tensor' is null");
}

NOCK_TEST_ON(TensorsInC, own_memory);

class TensorStreamsInC : public ThroughC {};

TEST_P(TensorStreamsInC, ATensorCrossesOnItsStreamAndTheHostDoesNotWait) {
  const Handle ids = column_here(counting(3, 7));
  ASSERT_OK(nock_synchronize(ids.data, -1));
  const Stream stalled{device};
  auto options = sized<nock_options>();
  options.stream = stalled.native();
  options.copy = NOCK_COPY_ALWAYS;
  const int64_t waits = stats().host_waits;
  runtime->stall(stalled);
  DLManagedTensorVersioned* tensor = nullptr;
  ASSERT_OK(nock_export_tensor(ids.data, nullptr, &options, &tensor));
  Handle back;
  ASSERT_OK(nock_import_dlpack(tensor, stalled.native(), nullptr, nullptr, &back.data));
  EXPECT_EQ(stats().host_waits, waits);
  EXPECT_EQ(nock_synchronize(back.data, 0.03), NOCK_TIMEOUT);
  runtime->resume(stalled);
  EXPECT_EQ(rows_of(back.data), (Rows{"7", "8", "9"}));
}

NOCK_TEST_ON(TensorStreamsInC, late_work | kernels);

}  // namespace
}  // namespace nock::test
