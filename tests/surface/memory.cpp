/// This file uses span.hpp, typed_buffer.hpp, copy.hpp, compare.hpp, memory.hpp and memcheck.hpp.
#include "nock/memory.hpp"

#include <array>
#include <new>

#include "nock/compare.hpp"
#include "nock/copy.hpp"
#include "nock/memcheck.hpp"
#include "nock/span.hpp"
#include "nock/typed_buffer.hpp"
#include "surface.hpp"

namespace surface {
namespace {

using namespace nock;
using namespace std::chrono_literals;

static_assert(counts_from(0, {Memory::pageable, Memory::pinned, Memory::device, Memory::managed}));
static_assert(counts_from(0, {memcheck::Mode::off, memcheck::Mode::canary, memcheck::Mode::guard,
                              memcheck::Mode::sanitizer}));
static_assert(std::is_same_v<DeviceSpan<int>, Span<int, Memory::device>> &&
              std::is_same_v<PinnedSpan<int>, Span<int, Memory::pinned>> &&
              std::is_same_v<ManagedSpan<int>, Span<int, Memory::managed>>);
static_assert(std::is_same_v<DeviceBuffer<int>, TypedBuffer<int, Memory::device>> &&
              std::is_same_v<PinnedBuffer<int>, TypedBuffer<int, Memory::pinned>> &&
              std::is_same_v<ManagedBuffer<int>, TypedBuffer<int, Memory::managed>>);
static_assert(std::is_same_v<DeviceSpan<const int>::value_type, int>);
static_assert(DeviceSpan<const int>{ManagedSpan<int>{}}.empty());

NOCK_ANYWHERE int first_of(PinnedSpan<const int> span) { return span[0]; }

void use_typed_buffers(const Stream& stream) {
  for (const BufferOptions& each :
       {BufferOptions{},
        BufferOptions{.name = {}, .stream = {}, .device = {}, .pooled = true, .alignment = 1}}) {
    same(each.name, std::string_view{});
    const StreamRef& user = each.stream;
    expect(!user.named());
    same(each.device, std::optional<Device>{});
    same(each.pooled, true);
    same(each.alignment, std::size_t{1});
  }

  const BufferOptions on_sim{.device = stream.device()};
  DeviceBuffer<int> values;
  values = DeviceBuffer<int>{3, on_sim};
  PinnedBuffer<int> pinned{3, on_sim, somewhere};
  copy(values, std::array{1, 2, 3});
  copy(pinned.span(), values, stream, somewhere);
  stream.synchronize();
  same(pinned.size(), std::size_t{3});
  same(pinned.size_bytes(), 3 * sizeof(int));
  const PinnedSpan<int> span{pinned.data(), pinned.size()};
  const PinnedSpan<const int> read_only = std::as_const(pinned).span();
  same(read_only.data(), std::as_const(pinned).data());
  same(span.end(), span.begin() + 3);
  same(first_of(span.subspan(1, 2)), 2);
  same(span.subspan(1, 2, somewhere).size(), std::size_t{2});
  values.reset();
  pinned.reset(somewhere);
  expect(values.span().empty());

  deallocate(allocate(8, on_sim));
  deallocate(allocate(8, on_sim, somewhere), somewhere);
  // These calls default to the calling thread's GPU, so only `use_cuda` runs them.
  static_assert(std::is_same_v<decltype(allocate(8)), void*>);
  static_assert(std::is_constructible_v<DeviceBuffer<int>, std::size_t>);
}

void use_compare(const Stream& stream) {
  for (const CompareOptions& each :
       {CompareOptions{}, CompareOptions{.relative = 0, .absolute = 0, .listed = 10}}) {
    same(each.relative, 0.0);
    same(each.absolute, 0.0);
    same(each.listed, 10L);
  }
  expect(compare(table(), table()).equal() && compare(table(), table(), {}).equal());
  expect(compare(numbers(), numbers()).equal() && compare(numbers(), numbers(), {}).equal());
  expect(compare(std::array{1.0}, std::vector{1.5}, {.absolute = 1}, stream, somewhere).equal());

  const Comparison found = compare(std::array{1, 2}, std::array{1, 3});
  same(found.differing, 1L);
  const Mismatch& mismatch = found.mismatches.at(0);
  same(mismatch.column, std::string{});
  same(mismatch.row, 1L);
  same(mismatch.actual, std::string{"2"});
  same(mismatch.expected, std::string{"3"});
  const Comparison made{.differing = 1,
                        .mismatches = {{.column = "", .row = 1, .actual = "2", .expected = "3"}}};
  same(made.report(), found.report());
}

struct HostAllocator final : Allocator {
  void* allocate(std::int64_t bytes) override {
    ++calls;
    return ::operator new(bytes, std::align_val_t{64});
  }
  void deallocate(void* memory, std::int64_t /*bytes*/) noexcept override {
    ::operator delete(memory, std::align_val_t{64});
  }
  int calls = 0;
};

void use_pools() {
  const auto copy_on_cpu = [] { return numbers().to(Device::cpu(), {}, {Copy::always}); };
  const auto allocator = std::make_shared<HostAllocator>();
  set_allocator(Device::cpu(), allocator);
  copy_on_cpu();
  set_allocator(Device::cpu(), nullptr);
  same(allocator->calls, 1);
  trim();

  same(PoolLimits{}.cap, std::optional<std::int64_t>{});
  same(PoolLimits{}.retain, std::optional<std::int64_t>{});
  std::int64_t wanted = 0;
  set_out_of_memory_hook([&](Device, std::int64_t bytes) { wanted = bytes; });
  set_pool_limits(Device::cpu(), {.cap = 64, .retain = 0});
  {
    const Column held = copy_on_cpu();
    expect_throw<OutOfMemory>(copy_on_cpu);
  }
  set_pool_limits(Device::cpu(), {});
  set_out_of_memory_hook({});
  expect(wanted > 0);

  same(QuarantineLimits{}.own, std::optional<std::int64_t>{});
  expect_throw<InvalidArgument>([] { set_quarantine_limits(Device::cpu(), {.producers = -1}); });

  set_copy_threads(0);
  trim(10s);
  static_assert(!std::is_copy_constructible_v<HoldCollections>);
  const HoldCollections hold;
  expect_throw<InvalidArgument>([] { trim(); });
}

void use_checked_mode(const Stream& stream) {
  memcheck::set_mode(memcheck::mode_named("canary"));
  expect(memcheck::name(memcheck::mode()) == std::string{"canary"});
  memcheck::set_site_hook([] { return std::string{"script.py:3"}; });
  const DeviceBuffer<int> buffer{1, {.name = "watched", .device = stream.device()}};
  const std::vector<std::string> live = memcheck::live();
  expect(live.back().find("watched") != std::string::npos);
  memcheck::verify();
  memcheck::verify(10s);
  memcheck::set_site_hook({});
}

}  // namespace

void use_memory() {
  const Stream stream{Device::named("sim")};
  use_typed_buffers(stream);
  use_compare(stream);
  const memcheck::Mode original = memcheck::mode();
  use_checked_mode(stream);
  memcheck::set_mode(memcheck::Mode::off);
  use_pools();
  memcheck::set_mode(original);
}

}  // namespace surface
