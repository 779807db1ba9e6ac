/// After a fatal error every call fails quickly, nothing hangs, releases run and CPU work goes on.
#include <thread>

#include "nock/sim.hpp"
#include "support/fixture.hpp"

#ifdef NOCK_TEST_CUDA
#include "nock/cuda.hpp"
#include "support/cuda_context.hpp"
#include "support/kernels.hpp"
#endif

namespace nock::test {
namespace {

class DeviceLoss : public LeakChecked {
 protected:
  Batch wrap(const void* values, Device device) {
    return Batch::wrap({.format = "+s",
                        .length = 4,
                        .buffers = {nullptr},
                        .children = {{"l", 4, {nullptr, values}}}},
                       device, {}, [this] { ++releases_; });
  }

  /// `lose` is fatal to the memory at `values`.
  void expect_loss(const void* values, Device device, const std::string& cause,
                   const std::function<void()>& lose) {
    {
      Exported in_quarantine;
      Batch batch = wrap(values, device);
      wrap(values, device).export_to(nullptr, &in_quarantine.array);
      in_quarantine.array.array.release(&in_quarantine.array.array);
      lose();

      const auto start = std::chrono::steady_clock::now();
      ArrowDeviceArray array{};
      EXPECT_THAT([&] { batch.export_to(nullptr, &array); }, throws<DeviceLost>(cause));
      EXPECT_THAT([&] { batch.synchronize(); }, throws<DeviceLost>("the first error was"));
      EXPECT_THAT([&] { return batch.to(Device::cpu()); }, throws<DeviceLost>(cause));
      EXPECT_THAT([&] { return batch.lease(); }, throws<DeviceLost>(cause));
      EXPECT_THAT([&] { return batch.column(0).to_dlpack(); }, throws<DeviceLost>(cause));
      EXPECT_LT(std::chrono::steady_clock::now() - start, 2s);
    }
    EXPECT_EQ(releases_, 2);
    EXPECT_EQ(stats().device_losses, before.device_losses + 1);
    EXPECT_EQ(column_of(counting(4)).to({}, {}, {Copy::always}).length(), 4);
  }

  /// An equal device id does not prove that memory can be shared.
  void expect_other_context(const void* values, Device device) {
    const Batch batch = wrap(values, device);
    const Batch usable = batch.to(device);
    EXPECT_EQ(usable.receipt().route, Route::copy_through_host);
    EXPECT_EQ(usable.receipt().reason, Reason::other_context);
    EXPECT_THAT([&] { return batch.column(0).to_dlpack({.copy = Copy::never}); },
                throws<CopyRequired>("other_context"));
    Exported back;
    usable.column(0).to(Device::cpu()).export_to(&back.schema, &back.array);
    EXPECT_EQ(read_rows(back.schema, back.array.array), read_rows(counting(4)));
    releases_ = -1;
  }

 private:
  int releases_ = 0;
};

TEST_F(DeviceLoss, AnIllegalAccessOnTheSimulator) {
  const Stream stream{Device::named("sim")};
  const Column memory = column_of(counting(4)).to(stream.device());
  expect_loss(memory.address(), stream.device(), "illegal access", [&] {
    std::array<std::byte, 4096> too_much{};
    sim::queue_read(stream, memory.address(), too_much);
    EXPECT_THROW(stream.synchronize(), DeviceLost);
  });
  EXPECT_THROW(std::ignore = column_of(counting(4)).to(stream.device()), DeviceLost);
  EXPECT_EQ(column_of(counting(4)).to(Device::named("sim:1")).length(), 4);
}

TEST_F(DeviceLoss, AWaitInProgressEnds) {
  const Stream stream{Device::named("sim")};
  sim::stall(stream);
  const Column column = column_of(counting(4)).to(stream.device(), stream);
  const std::jthread later{[&] {
    std::this_thread::sleep_for(20ms);
    sim::lose(stream.device());
  }};
  EXPECT_THAT([&] { return column.to(Device::cpu()); }, throws<DeviceLost>("lost on request"));
}

TEST_F(DeviceLoss, ADestroyedContextOnTheSimulator) {
  const Device device = Device::named("sim");
  std::optional<sim::Context> context{device};
  const void* values = context->allocate(counting(4).buffers[1]);
  expect_other_context(values, device);
  expect_loss(values, device, "destroyed", [&] { context.reset(); });
  EXPECT_EQ(column_of(counting(4)).to(device).length(), 4);
}

#ifdef NOCK_TEST_CUDA

class DeviceLossOnCuda : public DeviceLoss {
 protected:
  void SetUp() override {
    DeviceLoss::SetUp();
    require("cuda");
  }
};

TEST_F(DeviceLossOnCuda, AnIllegalAccess) {
  const auto body = [&] {
    const Stream stream{Device::named("cuda")};
    const Column memory = column_of(counting(4)).to(stream.device());
    // Only the other runtime has seen the error when nock is next called.
    expect_loss(memory.address(), stream.device(), "CUDA_ERROR_ILLEGAL_ADDRESS", [&] {
      NOCK_LAUNCH(write_one, {1, 1, 0, stream}, nullptr);
      EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    });
    EXPECT_THROW(std::ignore = column_of(counting(4)).to(stream.device()), DeviceLost);
  };
  in_own_process(body);
}

TEST_F(DeviceLossOnCuda, ADestroyedContext) {
  const auto body = [&] {
    const Device device = Device::named("cuda");
    std::optional<CudaContext> context{counting(4).buffers[1]};
    expect_other_context(context->memory(), device);
    expect_loss(context->memory(), device, "CUDA_ERROR_CONTEXT_IS_DESTROYED",
                [&] { context.reset(); });
    // Its successor may well get the same handle and addresses.
    context.emplace(counting(4).buffers[1]);
    expect_other_context(context->memory(), device);
    trim();
    context.reset();
  };
  in_own_process(body);
}

#endif

}  // namespace
}  // namespace nock::test
