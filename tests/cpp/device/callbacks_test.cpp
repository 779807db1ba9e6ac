#include <cerrno>

#include "nock/nock.h"
#include "support/fixture.hpp"
#include "support/foreign_array.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

/// This device's buffers are numbered from 1, and its event is a flag.
class DeviceCallbacksOf : public LeakChecked, public testing::WithParamInterface<ArrowDeviceType> {
 protected:
  void SetUp() override {
    LeakChecked::SetUp();
    set_device_callbacks(
        GetParam(),
        {[](Device /*device*/, void* event, std::chrono::nanoseconds /*timeout*/) {
           return *static_cast<bool*>(event);
         },
         [this](Device device, const void* buffer, int64_t offset, std::span<std::byte> out) {
           EXPECT_EQ(device, (Device{GetParam(), 7}));
           EXPECT_TRUE(has_fired);
           const Bytes& bytes = buffers.at(reinterpret_cast<std::uintptr_t>(buffer) - 1);
           if (offset + out.size() > bytes.size()) throw std::out_of_range{"past the buffer"};
           std::copy_n(&bytes[offset], out.size(), out.begin());
         }});
  }
  void TearDown() override {
    set_device_callbacks(GetParam(), {});
    LeakChecked::TearDown();
  }

  Column foreign(const HostArray& source) {
    Exported exported{source};
    move_to_device(exported, source, {GetParam(), 7}, [&](const Bytes& bytes) {
      buffers.push_back(bytes);
      return reinterpret_cast<const void*>(buffers.size());  // NOLINT(performance-no-int-to-ptr)
    });
    exported.array.sync_event = &has_fired;
    return exported.import<Column>();
  }

  static Rows rows_of(const Column& column) {
    Exported exported;
    column.to(Device::cpu()).export_to(&exported.schema, &exported.array);
    return read_rows(exported.schema, exported.array.array);
  }

  std::vector<Bytes> buffers;
  bool has_fired = true;
};

TEST_P(DeviceCallbacksOf, AnArrayIsCopiedWithItsReason) {
  const Column column = foreign(counting(8));
  for (const char* name : {"cpu", "sim"}) {
    const Column copy = column.offer({{name}});
    EXPECT_EQ(copy.receipt().reason, Reason::no_backend);
    EXPECT_EQ(copy.receipt().bytes_to_host, 64);
    EXPECT_EQ(rows_of(copy), read_rows(counting(8)));
  }
  EXPECT_THAT([&] { return column.to(Device::cpu(), {}, {Copy::never}); },
              throws<CopyRequired>("no_backend"));
  EXPECT_THAT([&] { return column.to_tensor(); }, throws<Unsupported>("copy the data"));
  EXPECT_TRUE(column.offer({}).receipt().zero_copy);
}

INSTANTIATE_TEST_SUITE_P(Each, DeviceCallbacksOf,
                         testing::Values(ARROW_DEVICE_CUDA, ARROW_DEVICE_CUDA_HOST,
                                         ARROW_DEVICE_OPENCL, ARROW_DEVICE_VULKAN,
                                         ARROW_DEVICE_METAL, ARROW_DEVICE_VPI, ARROW_DEVICE_ROCM,
                                         ARROW_DEVICE_ROCM_HOST, ARROW_DEVICE_EXT_DEV,
                                         ARROW_DEVICE_CUDA_MANAGED, ARROW_DEVICE_ONEAPI,
                                         ARROW_DEVICE_WEBGPU, ARROW_DEVICE_HEXAGON));

class DeviceCallbacksInDepth : public DeviceCallbacksOf {};

TEST_P(DeviceCallbacksInDepth, AnyArrayIsValidatedSlicedAndJoined) {
  for (unsigned seed = 0; seed < affordable(400); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray source = random.array(random.type(), random.between(0, 40));
    const Column column = foreign(source).to({}, {}, {.validate = Validate::full});
    ASSERT_EQ(rows_of(column), read_rows(source));
    const int64_t cut = random.between(0, source.length);
    ASSERT_EQ(rows_of(column.slice(cut, 40)), read_rows(source.sliced(cut, source.length - cut)));
    const Options converted{
        .layouts = {
            .views = false, .list_views = false, .large_lists = false, .unsigned_codes = false}};
    ASSERT_EQ(rows_of(column.to(Device::cpu(), {}, converted)), read_rows(source));
    ASSERT_EQ(rows_of(Column::join(std::array{column.slice(0, cut), column.slice(cut, 40)},
                                   Device::cpu())),
              read_rows(source));
  }
}

TEST_P(DeviceCallbacksInDepth, OnlyTheRowsInViewAreRead) {
  const std::vector<std::optional<std::string>> values(100'000, "twenty bytes of text");
  EXPECT_LT(foreign(strings(values)).slice(50'000, 10).to(Device::cpu()).receipt().bytes_to_host,
            1000);
}

TEST_P(DeviceCallbacksInDepth, NothingIsReadBeforeTheEventAndAWaitTimesOut) {
  has_fired = false;
  const Column column = foreign(counting(3));
  EXPECT_FALSE(column.ready().done());
  EXPECT_THROW(column.synchronize(20ms), Timeout);
  has_fired = true;
  EXPECT_EQ(rows_of(column), (Rows{"0", "1", "2"}));
}

TEST_P(DeviceCallbacksInDepth, BadContentsAndAFailingReadAreErrors) {
  HostArray falling = strings({"ab", "c"});
  falling.buffers[1] = integers({0, 3, 2}, 4);
  EXPECT_THROW(static_cast<void>(foreign(falling).to({}, {}, {.validate = Validate::full})),
               InvalidArray);
  const Column column = foreign(counting(3));
  buffers.back().clear();
  EXPECT_THROW(rows_of(column), std::out_of_range);
}

TEST_P(DeviceCallbacksInDepth, ThoseFromCReturnErrnoValues) {
  const Column column = foreign(counting(1));
  const nock_device_callbacks callbacks{
      sizeof callbacks, &has_fired,
      [](void* fired, int64_t /*id*/, void* /*event*/, double /*seconds*/) {
        return *static_cast<bool*>(fired) ? 0 : ETIMEDOUT;
      },
      [](void* /*context*/, int64_t /*id*/, const void* /*buffer*/, int64_t /*offset*/,
         int64_t /*bytes*/, void* /*out*/) { return EIO; }};
  ASSERT_EQ(nock_set_device_callbacks(GetParam(), &callbacks), NOCK_OK);
  has_fired = false;
  EXPECT_THROW(column.synchronize(1ms), Timeout);
  has_fired = true;
  EXPECT_THAT([&] { rows_of(column); },
              throws<DeviceError>("the read callback for metal:7 failed"));
  ASSERT_EQ(nock_set_device_callbacks(GetParam(), nullptr), NOCK_OK);
  EXPECT_THROW(rows_of(column), Unsupported);
  EXPECT_EQ(nock_set_device_callbacks(ARROW_DEVICE_CPU, &callbacks), NOCK_INVALID_ARGUMENT);
}

INSTANTIATE_TEST_SUITE_P(On, DeviceCallbacksInDepth, testing::Values(ARROW_DEVICE_METAL));

}  // namespace
}  // namespace nock::test
