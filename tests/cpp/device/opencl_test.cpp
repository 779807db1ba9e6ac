/// These tests run the device callbacks against a real runtime that nock knows nothing of.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "support/fixture.hpp"
#include "support/foreign_array.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

void check_cl(cl_int status) {
  if (status < CL_SUCCESS) throw std::runtime_error{"OpenCL error " + std::to_string(status)};
}

class DeviceOpenCl : public LeakChecked {
 protected:
  void SetUp() override {
    LeakChecked::SetUp();
    cl_platform_id platform = nullptr;
    if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) {
      return do_without("opencl", "there is no OpenCL device");
    }
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    // Reads have a queue of their own, so that only the event orders them after the producer.
    for (cl_command_queue* each : {&producer, &reader})
      *each = clCreateCommandQueue(context, device, 0, nullptr);
    const auto wait = [](Device /*device*/, void* sync_event,
                         std::chrono::nanoseconds /*timeout*/) {
      cl_int state = 0;
      check_cl(clGetEventInfo(*static_cast<cl_event*>(sync_event),
                              CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr));
      check_cl(state);
      return state == CL_COMPLETE;
    };
    const auto read = [this](Device /*device*/, const void* buffer, int64_t offset,
                             std::span<std::byte> out) {
      check_cl(clEnqueueReadBuffer(reader, static_cast<cl_mem>(const_cast<void*>(buffer)), CL_TRUE,
                                   offset, out.size(), out.data(), 0, nullptr, nullptr));
    };
    set_device_callbacks(ARROW_DEVICE_OPENCL, {wait, read});
  }
  void TearDown() override {
    set_device_callbacks(ARROW_DEVICE_OPENCL, {});
    if (context) {
      for (cl_mem each : memory) clReleaseMemObject(each);
      for (cl_command_queue each : {producer, reader}) clReleaseCommandQueue(each);
      clReleaseContext(context);
    }
    LeakChecked::TearDown();
  }

  void produce(Exported& exported, const HostArray& source) {
    move_to_device(exported, source, {ARROW_DEVICE_OPENCL, 0}, [&](const Bytes& bytes) {
      return memory.emplace_back(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes.size(),
                                                const_cast<std::byte*>(bytes.data()), nullptr));
    });
  }

  static Rows downloaded(const Column& column) {
    Exported exported;
    column.to(Device::cpu()).export_to(&exported.schema, &exported.array);
    return read_rows(exported.schema, exported.array.array);
  }

  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue producer = nullptr;
  cl_command_queue reader = nullptr;
  std::vector<cl_mem> memory;
};

TEST_F(DeviceOpenCl, AKernelsResultIsReadOnlyAfterItsEvent) {
  const char* code =
      "kernel void square(global long* x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";
  cl_program program = clCreateProgramWithSource(context, 1, &code, nullptr, nullptr);
  check_cl(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "square", nullptr);
  Exported exported{counting(4)};
  produce(exported, counting(4));
  cl_event gate = clCreateUserEvent(context, nullptr);
  cl_event done = nullptr;
  const std::size_t rows = 4;
  check_cl(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&memory.back())));
  check_cl(clEnqueueNDRangeKernel(producer, kernel, 1, nullptr, &rows, nullptr, 1, &gate, &done));
  check_cl(clFlush(producer));
  exported.array.sync_event = static_cast<void*>(&done);
  {
    const auto column = exported.import<Column>();
    EXPECT_THROW(column.synchronize(30ms), Timeout);
    check_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    const Column elsewhere = column.to(Device::named("sim"));
    EXPECT_EQ(elsewhere.receipt().reason, Reason::no_backend);
    EXPECT_EQ(downloaded(elsewhere), (Rows{"0", "1", "4", "9"}));
  }
  for (cl_event each : {gate, done}) clReleaseEvent(each);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
}

TEST_F(DeviceOpenCl, AnyLayoutIsRead) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const HostArray source = random.array(random.type(), 30);
    Exported exported{source};
    produce(exported, source);
    ASSERT_EQ(downloaded(exported.import<Column>().slice(3, 20)), read_rows(source.sliced(3, 20)));
  }
}

}  // namespace
}  // namespace nock::test
