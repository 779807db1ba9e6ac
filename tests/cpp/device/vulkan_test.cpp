/// These tests cover what only Vulkan has. The suites for every backend cover the rest.
#include <numeric>
#include <thread>

#include "support/fixture.hpp"
#include "support/foreign_array.hpp"
#include "support/vulkan_program.hpp"

namespace nock::test {
namespace {

class DeviceVulkan : public OnDevice {
 protected:
  /// Reads a column of four int64 on the queue, after the event of its export.
  static std::vector<int64_t> read_on_queue(VulkanProgram& program, Device device,
                                            const Exported& exported) {
    const auto out = program.buffer(32);
    const vulkan::BufferView view = vulkan::locate(device, exported.array.array.buffers[1]);
    program.submit([&](VkCommandBuffer commands) {
      NOCK_VK(program, vkCmdWaitEvents)(
          commands, 1, static_cast<VkEvent*>(exported.array.sync_event),
          VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, nullptr, 0,
          nullptr, 0, nullptr);
      const VkBufferCopy region{view.offset, 0, 32};
      NOCK_VK(program, vkCmdCopyBuffer)(commands, view.buffer, out.buffer, 1, &region);
    });
    program.finish();
    const auto* values = reinterpret_cast<const int64_t*>(out.bytes.data());
    return {values, values + 4};
  }
};

TEST_P(DeviceVulkan, TheValidationLayerWatchesWhereItIsAskedFor) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (!std::getenv("VK_INSTANCE_LAYERS")) GTEST_SKIP() << "ctest asks for it";
  const VulkanProgram program{vulkan::handles(device)};
  std::uint32_t count = 0;
  NOCK_VK(program, vkEnumerateDeviceLayerProperties)(program.handles.physical_device, &count,
                                                     nullptr);
  std::vector<VkLayerProperties> layers(count);
  NOCK_VK(program, vkEnumerateDeviceLayerProperties)(program.handles.physical_device, &count,
                                                     layers.data());
  const auto validates = [](const VkLayerProperties& each) {
    return std::string_view{each.layerName}.ends_with("validation");
  };
  if (std::ranges::none_of(layers, validates)) do_without("layers", "the layer is not installed");
}

TEST_P(DeviceVulkan, APointerIsABufferDeviceAddress) {
  const VulkanProgram program{vulkan::handles(device)};
  Exported exported;
  batch_of({counting(9), counting(9)}).to(device).export_to(nullptr, &exported.array);
  const void* pointer = exported.array.array.children[1]->buffers[1];
  const vulkan::BufferView view = vulkan::locate(device, pointer);
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                       view.buffer};
  EXPECT_EQ(NOCK_VK(program, vkGetBufferDeviceAddress)(program.handles.device, &info) + view.offset,
            reinterpret_cast<std::uintptr_t>(pointer));
  EXPECT_EQ(view.offset, 128);
  EXPECT_THAT([&] { vulkan::locate(device, &view); }, throws<InvalidArgument>("no buffer"));
}

TEST_P(DeviceVulkan, OnlyAConsumerOnTheSameQueueGetsAnEvent) {
  VulkanProgram program{vulkan::handles(device)};
  // This runs more than once, since events are recorded again.
  for (int64_t first = 0; first < 3; ++first) {
    const Column column = column_of(counting(4, first)).to(device);
    Exported same_queue;
    EXPECT_EQ(
        column.export_to(nullptr, &same_queue.array, {.consumer_stream = program.handles.queue})
            .host_waits,
        0);
    ASSERT_NE(same_queue.array.sync_event, nullptr);
    EXPECT_THAT(read_on_queue(program, device, same_queue),
                testing::ElementsAre(first, first + 1, first + 2, first + 3));
    trim();
  }

  const Stream stream{device};
  runtime->stall(stream);
  const Column late = column_of(counting(4)).to(device, stream);
  const std::jthread resumer{[&] {
    std::this_thread::sleep_for(50ms);
    runtime->resume(stream);
  }};
  Exported elsewhere;
  const Receipt receipt = late.export_to(nullptr, &elsewhere.array);
  EXPECT_EQ(elsewhere.array.sync_event, nullptr);
  EXPECT_EQ(std::pair(receipt.host_waits, receipt.reason),
            std::pair(int64_t{1}, Reason::cannot_wait));
  EXPECT_TRUE(late.ready().done());
}

TEST_P(DeviceVulkan, AnApplicationsBufferIsImportedAfterItsEvent) {
  VulkanProgram program{vulkan::handles(device)};
  const auto own = program.buffer(64);
  VkEvent event = program.event();
  std::optional<vulkan::KnownBuffer> known{std::in_place, device, own.buffer, 64};
  const auto import = [&, address = known->data()] {
    Exported exported{counting(3)};
    move_to_device(exported, counting(3), device,
                   [&](const Bytes& /*bytes*/) { return address + 8; });
    exported.array.sync_event = static_cast<void*>(&event);
    return exported.import<Column>();
  };
  {
    const Column column = import();
    EXPECT_TRUE(column.receipt().zero_copy);
    EXPECT_THROW(column.synchronize(20ms), Timeout);
    std::ranges::copy(integers({0, 5, 6, 7}, 8), own.bytes.begin());
    program.submit([&](VkCommandBuffer commands) {
      NOCK_VK(program, vkCmdSetEvent)(commands, event, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    });
    Exported passed_on;
    column.export_to(nullptr, &passed_on.array, {.consumer_stream = program.handles.queue});
    EXPECT_EQ(passed_on.array.sync_event, nullptr);
    EXPECT_EQ(consume(column.to(device, {}, {Copy::always})), (Rows{"5", "6", "7"}));
  }
  EXPECT_THAT([&] { vulkan::KnownBuffer(device, own.buffer, 64); },
              throws<InvalidArgument>("overlaps"));
  trim();
  known.reset();
  EXPECT_THAT(import, throws<InvalidArray>("KnownBuffer"));
}

TEST_P(DeviceVulkan, WorkWithoutAKernelFallsBackWithItsReason) {
  const Batch batch =
      batch_of({counting(3).named("n"), strings({"a", "bc", "d"}).named("s")}).to(device);
  EXPECT_EQ(batch.to(device, {}, {Copy::always}).receipt().reason, Reason::copy_requested);
  const Column copy = batch.column("s").slice(1, 2).to(device, {}, {Copy::always});
  EXPECT_EQ(copy.receipt().reason, Reason::no_kernel);
  EXPECT_EQ(consume(copy), read_rows(strings({"bc", "d"})));
  EXPECT_EQ(batch.to({}, {}, {.validate = Validate::full}).receipt().reason, Reason::no_kernel);
  EXPECT_TRUE(batch.column("n").to_tensor().receipt().zero_copy);

  const Tensor matrix = batch.to_matrix({.columns = {{"n"}}});
  EXPECT_EQ(matrix.device(), device);
  EXPECT_EQ(std::pair(matrix.receipt().reason, matrix.receipt().bytes_to_host),
            std::pair(Reason::no_kernel, int64_t{64}));
  const Stream stream{device};
  const auto floats = runtime->queue_read(stream, matrix.address(), 12);
  stream.synchronize();
  EXPECT_TRUE(std::ranges::equal(floats, bytes_of(std::vector{0.F, 1.F, 2.F})));
  EXPECT_TRUE(batch.column("s").ragged({.copy = Copy::never}).values.receipt().zero_copy);
  EXPECT_THAT([&] { return batch.column("s").slice(1, 1).ragged({.copy = Copy::never}); },
              throws<CopyRequired>("no_kernel"));
}

TEST_P(DeviceVulkan, NockWorksOnTheApplicationsDeviceAndLeavesNothingOnIt) {
  std::mutex mutex;
  VulkanProgram loader{vulkan::handles(device)};
  vulkan::Handles own = loader.handles;
  VkPhysicalDeviceVulkan12Features
      features{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  features.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  features.bufferDeviceAddress = features.timelineSemaphore = VK_TRUE;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, own.queue_family, 1, &priority};
  const VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                &features,
                                0,
                                1,
                                &queue,
                                0,
                                nullptr,
                                0,
                                nullptr,
                                nullptr};
  check_vulkan(NOCK_VK(loader, vkCreateDevice)(own.physical_device, &info, nullptr, &own.device));
  NOCK_VK(loader, vkGetDeviceQueue)(own.device, own.queue_family, 0, &own.queue);
  EXPECT_THROW(vulkan::Adopted{vulkan::Handles{}}, InvalidArgument);
  own.queue_mutex = &mutex;

  std::optional<Column> left_over;
  {
    VulkanProgram program{own};
    const vulkan::Adopted adopted{own};
    EXPECT_EQ(Device::named("vulkan"), adopted.device());
    left_over = column_of(counting(4, 5)).to(device).to(adopted.device(), StreamRef{own.queue});
    EXPECT_EQ(left_over->receipt().route, Route::copy_through_host);
    Exported exported;
    left_over->export_to(nullptr, &exported.array, {.consumer_stream = own.queue});
    EXPECT_THAT(read_on_queue(program, adopted.device(), exported),
                testing::ElementsAre(5, 6, 7, 8));
    // This is still on the queue when the adoption ends.
    constexpr VkDeviceSize bytes = 32 << 20;
    Exported large;
    column_of(counting(bytes / 8)).to(adopted.device()).export_to(nullptr, &large.array);
    const vulkan::BufferView view = vulkan::locate(adopted.device(), large.array.array.buffers[1]);
    const VkBufferCopy region{view.offset, 0, bytes};
    VkBuffer out = program.buffer(bytes).buffer;
    program.submit([&](VkCommandBuffer commands) {
      NOCK_VK(program, vkCmdCopyBuffer)(commands, view.buffer, out, 1, &region);
    });
  }
  // The validation layer reports whatever is left.
  NOCK_VK(loader, vkDestroyDevice)(own.device, nullptr);
  EXPECT_THAT([&] { return left_over->to(Device::cpu()); }, throws<DeviceLost>("given back"));
  EXPECT_EQ(Device::named("vulkan"), device);
  EXPECT_EQ(stats().device_losses, before.device_losses);
}

TEST_P(DeviceVulkan, ABatchMovesToAndFromCudaByACopyWithItsReason) {
  require("cuda");
  if (IsSkipped() || HasFatalFailure()) return;
  const HostArray source = record_batch({counting(3), strings({"a", std::nullopt, "bc"})});
  const Batch there = Exported{source}.import<Batch>().to(Device::named("cuda")).to(device);
  const Batch back = there.to(Device::named("cuda"));
  for (const Batch* each : {&there, &back}) {
    EXPECT_EQ(each->receipt().route, Route::copy_through_host);
    EXPECT_EQ(each->receipt().reason, Reason::different_device);
  }
  EXPECT_EQ(consume(there), read_rows(source));
  EXPECT_EQ(consume(back.to(Device::cpu())), read_rows(source));
}

NOCK_TEST_ON(DeviceVulkan, vulkan_interop);

}  // namespace
}  // namespace nock::test
