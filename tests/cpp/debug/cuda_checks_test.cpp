/// These tests cover "nock/cuda.hpp". Those that need no GPU run without one.
#ifdef NOCK_TEST_CUDA

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define NOCK_DEFINE_CUDA_CHECK
#include "nock/cuda.hpp"
#include "support/fixture.hpp"
#include "support/kernels.hpp"

namespace nock::test {
namespace {

using memcheck::Mode;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string line(int number) { return "cuda_checks_test.cpp:" + std::to_string(number); }
std::string message_of(const Status& status) { return status.ok() ? "" : status.error()->what(); }

template <class First, class Second>
cudaError_t returning(cudaError_t result, int& calls) {
  ++calls;
  return result;
}

TEST(DebugCheckMacro, IsOneExpressionThatRunsItsCallOnceAndHidesNoName) {
  int calls = 0;
  const cudaError_t status = cudaSuccess;
  const cudaError_t result = status;
  // NOLINTBEGIN(*-branch-clone)
  if (calls == 0)
    CUDA_CHECK(returning<int, int>(result, calls));
  else
    NOCK_CHECK(returning<int, int>(cudaErrorInvalidValue, calls));
  // NOLINTEND(*-branch-clone)
  EXPECT_EQ(calls, 1);
  EXPECT_FALSE(NOCK_STATUS(returning<int, int>(cudaErrorInvalidValue, calls)).ok());
  EXPECT_EQ(calls, 2);
}

TEST(DebugCheckMacro, NamesTheCallItsContextAndItsLine) {
  const cudaError_t result = cudaErrorMemoryAllocation;
  const Status status = NOCK_STATUS(result, {.operation = "load", .buffer = "w", .bytes = 2048});
  EXPECT_EQ(message_of(status),
            "load: result for 'w' of 2048 bytes (2.0 KiB) failed with cudaErrorMemoryAllocation "
            "(2): out of memory [" +
                line(status.error()->where().line) + "]");
  EXPECT_EQ(status.error()->vendor_code(), 2);
  EXPECT_THROW(NOCK_CHECK(status), OutOfMemory);
  EXPECT_THROW(NOCK_CHECK(cudaErrorNoDevice), DeviceUnavailable);
  EXPECT_THAT([] { NOCK_CHECK(CUDA_ERROR_INVALID_VALUE); },
              throws<DeviceError>("failed with CUDA"));
}

TEST(DebugCheckMacro, CanLogAndExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  NOCK_CHECK_OR_EXIT(cudaSuccess);
  EXPECT_EXIT(NOCK_CHECK_OR_EXIT(cudaErrorInvalidValue), testing::ExitedWithCode(1),
              "nock: cudaErrorInvalidValue failed");
}

class DebugCudaChecks : public OnCuda {};

TEST_F(DebugCudaChecks, TheLastErrorCanBePeekedAtOrTaken) {
  EXPECT_NE(cudaSetDevice(1000), cudaSuccess);
  EXPECT_THAT(message_of(peek_last_error()), HasSubstr("cudaErrorInvalidDevice"));
  EXPECT_FALSE(take_last_error().ok());
  EXPECT_TRUE(peek_last_error().ok());
  EXPECT_FALSE(NOCK_STATUS(cudaSetDevice(1000)).ok());
  EXPECT_TRUE(peek_last_error().ok());
}

TEST_F(DebugCudaChecks, ABadConfigurationIsToldFromALeftOverError) {
  DeviceBuffer<int> value{1};
  EXPECT_THAT([&] { NOCK_LAUNCH(write_one, {1, 2048}, value.data()); },
              throws<InvalidArgument>("kernel write_one has a bad launch configuration: grid (1, "
                                      "1, 1), block (2048, 1, 1)"));
  EXPECT_THROW(NOCK_LAUNCH(write_one, {(std::size_t{1} << 32U) + 1, 1}, value.data()),
               InvalidArgument);
  EXPECT_NE(cudaSetDevice(1000), cudaSuccess);
  EXPECT_THAT(
      [&] { NOCK_LAUNCH(write_one, {1, 1}, value.data()); },
      throws<DeviceError>("was not launched, because earlier work left cudaErrorInvalidDevice"));
  NOCK_LAUNCH(write_one, {1, 1}, value.data());
  EXPECT_TRUE(compare(value, std::array{1}).equal());
}

TEST_F(DebugCudaChecks, ADriverFunctionLaunchesToo) {
  DeviceBuffer<int> value{1};
  CUfunction function = nullptr;
  NOCK_CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(write_one)));
  EXPECT_THROW(NOCK_LAUNCH(function, {0, 1}, value.data()), InvalidArgument);
  NOCK_LAUNCH(function, {1, 1}, value.data());
  EXPECT_TRUE(compare(value, std::array{1}).equal());
}

TEST_F(DebugCudaChecks, AnExecutionCheckWaitsForItsOwnScopeAlone) {
  const Stream stalled{Device::named("cuda")};
  const Stream healthy{stalled.device()};
  cudaEvent_t event = nullptr;
  NOCK_CHECK(cudaEventCreate(&event));
  const auto runtime = cuda_runtime();
  runtime->stall(stalled);
  NOCK_CHECK(cudaEventRecord(event, CudaStream{stalled}.handle));
  NOCK_CHECK(finish_stream(healthy, 1s));
  EXPECT_THROW(NOCK_CHECK(finish_event(event, 10ms)), Timeout);
  EXPECT_THROW(NOCK_CHECK(finish_device(10ms)), Timeout);
  runtime->resume(stalled);
  NOCK_CHECK(finish_event(event));
  NOCK_CHECK(finish_device());
  NOCK_CHECK(cudaEventDestroy(event));
}

TEST_F(DebugCudaChecks, ALaunchAndABufferLeaveAGraphCaptureWhole) {
  skip_when_checked();
  const Stream stream{Device::named("cuda")};
  cudaStream_t handle = CudaStream{stream}.handle;
  cudaGraph_t graph = nullptr;
  {
    const HoldCollections hold;
    NOCK_CHECK(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal));
    DeviceBuffer<int> value{1, {.stream = handle}};
    NOCK_LAUNCH(write_one, {1, 1, 0, stream}, value.data());
    value.reset();
    EXPECT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
  }
  NOCK_CHECK(cudaGraphDestroy(graph));
}

TEST_F(DebugCudaChecks, ACanaryFaultComesWithTheKernelsThatMayHaveCausedIt) {
  choose_mode(Mode::canary);
  DeviceBuffer<int> values{250, {.name = "values"}};
  NOCK_LAUNCH(write_one, {1, 1}, values.data() + 250);
  EXPECT_THAT(message_of(finish_stream(nullptr)),
              AllOf(HasSubstr("overrun: 4 bytes"), HasSubstr("write_one at cuda_checks_test.cpp")));
}

TEST(DebugComparison, ToleranceAppliesToFloatsOf16Bits) {
  const auto differing = []<class T>(T /*zero*/, double relative) {
    return compare(std::array{T{1.0F}}, std::array{T{1.01F}}, {.relative = relative}).differing;
  };
  EXPECT_EQ(differing(__half{}, 0.02) + differing(__nv_bfloat16{}, 0.02), 0);
  EXPECT_EQ(differing(__half{}, 0.001) + differing(__nv_bfloat16{}, 0.001), 2);
}

TEST(DebugStatus, AMovedFromStatusKeepsItsError) {
  Status first = NOCK_STATUS(cudaErrorMemoryAllocation);
  EXPECT_FALSE(Status{std::move(first)}.ok());  // NOLINT(*-move-const-arg)
  EXPECT_THROW(first.or_throw(), OutOfMemory);  // NOLINT(bugprone-use-after-move)
}

TEST_F(DebugCudaChecks, AnImpossibleAllocationIsRecoverable) {
  void* memory = nullptr;
  constexpr std::size_t bytes = std::size_t{1} << 50U;
  const Status status = NOCK_STATUS(cudaMalloc(&memory, bytes), {.bytes = bytes});
  EXPECT_THAT([&] { status.or_throw(); }, throws<OutOfMemory>("1125899906842624 bytes"));
  EXPECT_THAT([] { return DeviceBuffer<char>{bytes}; }, throws<OutOfMemory>("1125899906842624"));
  EXPECT_TRUE(
      compare(column_of(counting(9)).to(Device::named("cuda")), column_of(counting(9))).equal());
  EXPECT_TRUE(peek_last_error().ok());
}

TEST_F(DebugCudaChecks, AnIllegalAccessListsTheSuspectsAndLaterCallsCiteIt) {
  in_own_process([] {
    const Stream stream{Device::named("cuda")};
    DeviceBuffer<int> value{1};
    const int first = __LINE__ + 1;
    NOCK_LAUNCH(write_one, {1, 1, 0, stream}, value.data());
    NOCK_CHECK(finish_stream(stream));
    NOCK_LAUNCH(write_one, {1, 1, 0, stream}, value.data());
    NOCK_LAUNCH(write_one, {1, 1, 0, stream}, nullptr);
    const auto suspects = AllOf(Not(HasSubstr("write_one at " + line(first))),
                                HasSubstr("write_one at " + line(first + 2)),
                                HasSubstr("write_one at " + line(first + 3)));
    EXPECT_THAT([&] { NOCK_CHECK(finish_stream(stream)); },
                testing::ThrowsMessage<DeviceLost>(suspects));
    const auto cites = testing::ThrowsMessage<DeviceLost>(
        AllOf(HasSubstr("the first error was: waiting for a stream"), suspects));
    EXPECT_THAT([] { NOCK_CHECK(cudaDeviceSynchronize()); }, cites);
    EXPECT_THAT([&] { NOCK_LAUNCH(write_one, {1, 1}, value.data()); }, cites);
    EXPECT_THAT([&] { return column_of(counting(4)).to(stream.device()); }, cites);
  });
}

void expect_pinned_fault() {
  DeviceBuffer<int> value{1};
  const int first = __LINE__ + 1;
  NOCK_LAUNCH(write_one, {1, 1}, value.data());
  const Status status = NOCK_LAUNCH_STATUS(write_one, {1, 1}, nullptr);
  EXPECT_THAT(message_of(status), AllOf(testing::StartsWith("kernel write_one failed with"),
                                        HasSubstr(line(first + 1)), Not(HasSubstr(line(first)))));
  EXPECT_THAT([] { return DeviceBuffer<int>{1 << 20}; }, throws<DeviceLost>(line(first + 1)));
}

TEST_F(DebugCudaChecks, NockSyncPinsAFaultToItsLaunch) {
  in_own_process(expect_pinned_fault, "NOCK_SYNC");
}

TEST_F(DebugCudaChecks, CudaLaunchBlockingPinsAFaultToItsLaunch) {
  in_own_process(expect_pinned_fault, "CUDA_LAUNCH_BLOCKING");
}

TEST_F(DebugCudaChecks, InGuardModeAUseAfterFreeFaultsAndNamesBothSites) {
  in_own_process([] {
    memcheck::set_mode(Mode::guard);
    const int allocated = __LINE__ + 1;
    DeviceBuffer<int> values{1000, {.name = "values"}};
    int* stale = values.data();
    values.reset();
    NOCK_LAUNCH(write_one, {1, 1}, stale + 5);
    EXPECT_THAT(message_of(finish_device()),
                HasSubstr("given 'values' of 4000 bytes (3.9 KiB) on cuda:0, allocated at " +
                          line(allocated) + ", freed at " + line(allocated + 2)));
  });
}

}  // namespace
}  // namespace nock::test

#endif
