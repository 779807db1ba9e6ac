#include <limits>
#include <numeric>

#include "nock/nock.h"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

template <class Span>
concept readable_by_host = requires(Span span) { span[0]; };
static_assert(!readable_by_host<DeviceSpan<int>> && readable_by_host<PinnedSpan<int>>);
static_assert(std::is_convertible_v<ManagedSpan<int>, DeviceSpan<const int>> &&
              !std::is_convertible_v<DeviceSpan<const int>, DeviceSpan<int>> &&
              !std::is_convertible_v<DeviceSpan<int>, PinnedSpan<int>> &&
              !std::is_copy_constructible_v<DeviceBuffer<int>>);

std::vector<int> ascending(std::size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class DebugTypedMemory : public OnDevice {};

TEST_P(DebugTypedMemory, ACopyTakesItsDirectionFromTheTypes) {
  const Stream stream{device};
  for (const StreamRef& on : {StreamRef{}, StreamRef{stream}}) {
    const std::vector<int> source = ascending(100'003);
    DeviceBuffer<int> first{source.size(), {.device = device}};
    DeviceBuffer<int> second{source.size(), {.device = device, .pooled = false}};
    PinnedBuffer<int> pinned{source.size(), {.device = device}};
    ManagedBuffer<int> managed{source.size(), {.device = device}};
    std::vector<int> back(source.size());
    const Stats start = stats();
    copy(first, source, on);
    copy(second.span(), first, on);
    copy(pinned, second, on);
    copy(managed, pinned, on);
    copy(back, managed, on);
    EXPECT_EQ(back, source);
    EXPECT_TRUE(std::ranges::equal(pinned.span(), source));
    EXPECT_EQ(stats().bytes_to_device - start.bytes_to_device, 2 * first.size_bytes());
    EXPECT_EQ(stats().bytes_on_device - start.bytes_on_device, first.size_bytes());
  }
}

TEST_P(DebugTypedMemory, ACopyChecksWhatItIsGiven) {
  DeviceBuffer<int> values{4, {.device = device, .pooled = false}};
  std::vector<int> five(5);
  EXPECT_THAT([&] { copy(values, five); }, throws<InvalidArgument>("cannot copy 5 elements to 4"));
  EXPECT_THAT([&] { return values.span().subspan(2, 3); }, throws<InvalidArgument>("do not fit"));
  EXPECT_THROW(std::ignore = values.span().subspan(2, SIZE_MAX), InvalidArgument);
  EXPECT_THAT([&] { copy(DeviceSpan<int>{five.data(), 5}, ascending(5)); },
              throws<InvalidArgument>("should be device memory, but is ordinary host memory"));
  EXPECT_THAT([&] { copy(DeviceSpan<int>{values.data(), 1 << 24}, ascending(1 << 24)); },
              throws<InvalidArgument>("its allocation ends after"));
  EXPECT_THAT([&] { copy(values.span().subspan(0, 2), values.span().subspan(1, 2)); },
              throws<InvalidArgument>("overlap"));
}

TEST_P(DebugTypedMemory, ACountCannotOverflow) {
  for (const std::size_t count : {SIZE_MAX, (SIZE_MAX / 8) + 2, std::size_t{1} << 45U}) {
    EXPECT_THAT([&] { return DeviceBuffer<double>(count, {.name = "huge", .device = device}); },
                throws<OutOfMemory>("'huge'"));
  }
  EXPECT_EQ(DeviceBuffer<int>(0, {.device = device}).data(), nullptr);
  EXPECT_THROW(DeviceBuffer<int>(1, {.device = device, .alignment = 3}), InvalidArgument);
  EXPECT_THROW(DeviceBuffer<int>(1, {.device = Device::cpu()}), InvalidArgument);
}

TEST_P(DebugTypedMemory, MovingHandsTheMemoryOver) {
  DeviceBuffer<int> first{4, {.device = device}};
  const int* address = first.data();
  DeviceBuffer<int> second{8, {.device = device}};
  second = std::move(first);
  EXPECT_EQ(second.data(), address);
  EXPECT_EQ(second.size(), 4);
  second.reset();
  EXPECT_TRUE(second.span().empty());
}

TEST_P(DebugTypedMemory, FreedMemoryIsReusedAtOnceOnlyOnItsOwnStream) {
  skip_when_checked();
  const Stream stream{device};
  const Stream other{device};
  const auto address_for = [&](const StreamRef& user) {
    return DeviceBuffer<int>{1000, {.stream = user, .device = device}}.data();
  };
  runtime->stall(stream);
  const int* first = address_for(stream);
  EXPECT_EQ(address_for(stream), first);
  EXPECT_EQ(stats().collections, before.collections);
  const int* for_any = address_for({});
  EXPECT_NE(for_any, first);
  EXPECT_THAT(address_for(other), testing::Not(testing::AnyOf(first, for_any)));
  EXPECT_EQ(address_for(stream), first);
  runtime->resume(stream);
}

TEST_P(DebugTypedMemory, ABufferMayOutliveItsStream) {
  std::optional<Stream> stream{device};
  DeviceBuffer<int> values{4, {.stream = StreamRef{stream->native()}, .device = device}};
  stream.reset();
  values.reset();
  trim();
  EXPECT_EQ(stats().reserved_bytes, 0);
}

TEST_P(DebugTypedMemory, TheCAbiAllocatesAndNamesADoubleFree) {
  const nock_options options{sizeof options, GetParam().c_str(), nullptr, nullptr, 0, 0};
  void* memory = nullptr;
  ASSERT_EQ(nock_allocate(16, "four ints", &options, &memory), NOCK_OK);
  copy(DeviceSpan<int>{static_cast<int*>(memory), 4}, ascending(4));
  EXPECT_EQ(nock_deallocate(memory), NOCK_OK);
  EXPECT_EQ(nock_verify_memory(-1), NOCK_OK);
  EXPECT_EQ(nock_deallocate(memory), NOCK_MEMORY_FAULT);
}

TEST_P(DebugTypedMemory, AComparisonListsTheFirstMismatches) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const float infinity = std::numeric_limits<float>::infinity();
  DeviceBuffer<float> values{6, {.device = device}};
  copy(values, std::array{1.0F, nan, -0.0F, 100.01F, infinity, nan});
  const std::array expected{1.0F, nan, 0.0F, 100.0F, 3.0F, 4.0F};
  EXPECT_EQ(compare(values, expected, {.listed = 2}).report(),
            "3 values differ\n  row 3: 100.01, expected 100\n  row 4: inf, expected 3");
  EXPECT_EQ(compare(values, expected, {.relative = 2e-4}).differing, 2);
  EXPECT_EQ(compare(values, expected, {.absolute = 0.005}).differing, 3);
  EXPECT_THROW(std::ignore = compare(values, std::array{1.0F}), InvalidArgument);
  const std::array<std::array<float, 2>, 1> pairs{};
  EXPECT_THAT([&] { return compare(pairs, pairs, {.relative = 1}); },
              throws<InvalidArgument>("no tolerance"));
  EXPECT_FALSE(compare(std::array{INT64_MAX}, std::array{INT64_MAX - 1}).equal());
}

NOCK_TEST_ON(DebugTypedMemory, managed_memory | stream_ids);

}  // namespace
}  // namespace nock::test
