/// This program fails each backend call and each host allocation in turn. It stands apart, since it
/// replaces `operator new`.
#include <cstdlib>
#include <list>

#include "nock/dlpack_abi.h"
#include "nock/sim.hpp"
#include "support/fixture.hpp"
#include "support/host_stream.hpp"
#include "support/random_array.hpp"

namespace {

/// While this is negative, no allocation fails.
thread_local std::int64_t allocations_until_failure = -1;

void* allocate(std::size_t bytes, std::size_t alignment) {
  if (std::exchange(allocations_until_failure, allocations_until_failure - 1) == 0)
    throw std::bad_alloc{};
  void* memory = std::aligned_alloc(alignment, ((bytes / alignment) + 1) * alignment);
  return memory ? memory : throw std::bad_alloc{};
}

}  // namespace

// NOLINTBEGIN(*-no-malloc, readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  operator delete(memory);
}
// NOLINTEND(*-no-malloc, readability-inconsistent-declaration-parameter-name)

namespace nock::test {
namespace {

enum class Failure { backend_call, host_allocation };

/// The inputs of one attempt are made before anything is set to fail.
struct Inputs {
  Inputs() {
    for (unsigned seed = 0; seed < 2; ++seed) {
      RandomArrays random{seed};
      const HostArray codes{.format = "c", .dictionary = {{"u"}}};
      arrays.emplace_back(
          record_batch({counting(9), random.array({"vu"}, 9), random.array(codes, 9),
                        random.array({.format = "+L", .children = {{"b"}}}, 9)}),
          &releases);
    }
    const HostArray codes{"c", 2, {{}, integers({0, 1}, 1)}, {}, {strings({"a", std::nullopt})}};
    unfit_for_cudf.emplace(
        HostArray{"+s", 2, {bitmap({false, true})}, {codes, strings({"b", "c"})}});
  }
  Batch first() { return arrays.front().import<Batch>(); }

  std::atomic<int> releases = 0;
  std::list<Exported> arrays;
  std::optional<Exported> unfit_for_cudf;
  HostStream source{.chunks = 2};
  ArrowArrayStream stream = source.open();
};

class Sweep : public LeakChecked, public testing::WithParamInterface<Failure> {
 protected:
  void sweep(const std::function<void(Inputs&)>& scenario) {
    int failures = 0;
    for (int64_t step = 0; !HasFailure(); ++step) {
      SCOPED_TRACE(step);
      Inputs inputs;
      const auto [threw, failure_came] = attempt(step, [&] { scenario(inputs); });
      const bool reported = !take_reported_errors().empty();
      EXPECT_EQ(threw || reported, failure_came) << "an error was swallowed, or made up";
      expect_nothing_left(inputs);
      if (!failure_came) break;
      ++failures;
    }
    EXPECT_GE(failures, 5);
  }

  const Device device = Device::named("sim");

 private:
  std::pair<bool, bool> attempt(int64_t step, const std::function<void()>& action) {
    bool threw = true;
    if (GetParam() == Failure::backend_call) sim::fail_call(device, step);
    if (GetParam() == Failure::host_allocation) allocations_until_failure = step;
    try {
      action();
      threw = false;
    } catch (const std::bad_alloc&) {
      EXPECT_EQ(GetParam(), Failure::host_allocation);
    } catch (const Error& error) {
      EXPECT_THAT(error.code(), testing::AnyOf(ErrorCode::device_error, ErrorCode::producer_error))
          << error.what();
    }
    const bool unused = std::exchange(allocations_until_failure, -1) >= 0;
    return {threw, !sim::repair(device) && !unused};
  }

  void expect_nothing_left(Inputs& inputs) {
    inputs.arrays.clear();
    trim(10s);
    if (inputs.stream.release) inputs.stream.release(&inputs.stream);
    const Stats now = stats();
    EXPECT_EQ(std::tuple(now.live_bytes, now.reserved_bytes, now.staging_bytes, now.live_imports,
                         now.live_exports),
              std::tuple(0, 0, 0, 0, 0));
    EXPECT_EQ(now.device_losses + now.double_releases, 0) << "something was used after its release";
    EXPECT_EQ(std::tuple(inputs.releases.load(), inputs.source.releases.load()), std::tuple(2, 1));
    EXPECT_EQ(inputs.source.chunk_releases, inputs.source.made);
  }
};

TEST_P(Sweep, UploadAndDownload) {
  sweep([&](Inputs& inputs) {
    const Stream stream{device};
    const std::array chunks{inputs.first(), inputs.arrays.back().import<Batch>()};
    const Batch there = Batch::join(chunks, device, stream).slice(3, 11);
    std::ignore = there.to({}, stream, {.layouts = Layouts::cudf()}).to(Device::cpu());
  });
}

TEST_P(Sweep, MendNullsForCudf) {
  sweep([&](Inputs& inputs) {
    const auto source = inputs.unfit_for_cudf->import<Column>();
    std::ignore = source.to(device, {}, {.layouts = Layouts::cudf()}).to(Device::cpu());
  });
}

TEST_P(Sweep, ExportAndImport) {
  sweep([&](Inputs& inputs) {
    const Batch there = inputs.first().to(device).slice(1, 7);
    Exported exported;
    there.export_to(&exported.schema, &exported.array);
    const Batch again =
        Batch::import(&exported.schema, &exported.array, {}, {}, {.validate = Validate::full});
    DLManagedTensorVersioned* tensor = again.column(0).to_dlpack();
    tensor->deleter(tensor);
    std::ignore = again.to({}, {}, {.borrowed = true});
  });
}

TEST_P(Sweep, Tensors) {
  sweep([&](Inputs& inputs) {
    const Batch there = inputs.first().to(device).slice(1, 7);
    const Tensor matrix = there.column(0).to_tensor({DType::int32, 0});
    // Converting it in the call could fail after the other argument was exported.
    const std::optional mask = Column::from_dlpack(there.column(0).mask().to_dlpack());
    std::ignore = there.column(1).ragged();
    std::ignore = Column::from_dlpack(matrix.to_dlpack(), {}, mask);
  });
}

TEST_P(Sweep, Lists) {
  const HostArray pairs{
      "+l", 3, {bitmap({true, false, true}), integers({0, 2, 2, 4}, 4)}, {counting(4)}};
  sweep([&](Inputs& /*inputs*/) {
    const Column there = column_of(pairs).to(device);
    std::ignore = there.padded({.dtype = DType::int8});
    std::ignore = there.to_tensor({.fill = 0});
  });
}

TEST_P(Sweep, TakeAndEncode) {
  sweep([&](Inputs& inputs) {
    const Batch here = inputs.first();
    const Batch there = here.to(device).take(here.column(0));
    std::ignore = there.column(0).encode(Vocabulary{here.column(0)});
    std::ignore = there.column(2).encode(Hash{9});
  });
}

TEST_P(Sweep, Wrap) {
  const Buffers buffers{"n", 3};
  sweep([&](Inputs& inputs) {
    const Stream stream{device};
    // The stream stands in for an engine's memory: it is released once either way.
    const auto release = [moved = &inputs.stream] { moved->release(moved); };
    Column::wrap(buffers, device, stream, release).synchronize();
    trim();
  });
}

TEST_P(Sweep, Lease) {
  sweep([&](Inputs& inputs) {
    const Stream stream{device};
    Batch batch = inputs.first().to(device);
    for (const Copy copy : {Copy::when_needed, Copy::always}) {
      Lease lease = batch.lease(stream, copy);
      DLManagedTensorVersioned* tensor = lease.to_dlpack(0, Lease::Part::validity);
      tensor->deleter(tensor);
      batch = lease.close();
    }
  });
}

TEST_P(Sweep, Stream) {
  sweep([&](Inputs& inputs) {
    ArrowDeviceArrayStream stream{};
    Reader<Batch>::import(&inputs.stream, device).export_to(&stream);
    auto reader = Reader<Batch>::import(&stream);
    // The credit covers the whole stream, so one thread can be both of its ends.
    Receiver receiver{8};
    std::move(reader).serve(receiver.handler());
    std::ignore = Batch::join(receiver.reader().read_all(), Device::cpu());
  });
}

INSTANTIATE_TEST_SUITE_P(Each, Sweep,
                         testing::Values(Failure::backend_call, Failure::host_allocation),
                         [](const auto& each) {
                           return each.index == 0 ? "BackendCall" : "HostAllocation";
                         });

}  // namespace
}  // namespace nock::test
