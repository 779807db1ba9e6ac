/// A compute shader reads one column of a batch in place, and writes another.
#include <iostream>
#include <nock/nock.hpp>
#include <nock/vulkan.hpp>
#include <numeric>

#include "with_tax.spv.h"

namespace {

struct Columns {
  const void* fare;
  void* total;
  std::uint32_t rows;
};

void check(VkResult result) {
  if (result != VK_SUCCESS) throw std::runtime_error{"Vulkan error " + std::to_string(result)};
}

/// Runs the shader with ordinary Vulkan calls. All that nock asks is that the queue's mutex is
/// held.
void run_shader(const nock::vulkan::Handles& gpu, const Columns& columns) {
  const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                      sizeof with_tax, with_tax};
  VkShaderModule shader = nullptr;
  check(vkCreateShaderModule(gpu.device, &code, nullptr, &shader));
  const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof columns};
  const VkPipelineLayoutCreateInfo inputs{
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 0, nullptr, 1, &constants};
  VkPipelineLayout layout = nullptr;
  check(vkCreatePipelineLayout(gpu.device, &inputs, nullptr, &layout));
  const VkPipelineShaderStageCreateInfo stage{VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                              nullptr,
                                              0,
                                              VK_SHADER_STAGE_COMPUTE_BIT,
                                              shader,
                                              "main",
                                              nullptr};
  const VkComputePipelineCreateInfo compute{
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr, 0, stage, layout, nullptr, 0};
  VkPipeline pipeline = nullptr;
  check(vkCreateComputePipelines(gpu.device, nullptr, 1, &compute, nullptr, &pipeline));

  const VkCommandPoolCreateInfo family{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                       gpu.queue_family};
  VkCommandPool pool = nullptr;
  check(vkCreateCommandPool(gpu.device, &family, nullptr, &pool));
  const VkCommandBufferAllocateInfo one{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                        pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  VkCommandBuffer commands = nullptr;
  check(vkAllocateCommandBuffers(gpu.device, &one, &commands));
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, 0,
                                       nullptr};
  check(vkBeginCommandBuffer(commands, &begin));
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof columns, &columns);
  vkCmdDispatch(commands, (columns.rows + 63) / 64, 1, 1);
  check(vkEndCommandBuffer(commands));

  const VkSubmitInfo submission{
      VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 1, &commands, 0, nullptr};
  const std::lock_guard lock{*gpu.queue_mutex};
  check(vkQueueSubmit(gpu.queue, 1, &submission, nullptr));
  // This wait only lets the pipeline be destroyed. nock's later work follows the shader anyway.
  check(vkQueueWaitIdle(gpu.queue));
  vkDestroyCommandPool(gpu.device, pool, nullptr);
  vkDestroyPipeline(gpu.device, pipeline, nullptr);
  vkDestroyPipelineLayout(gpu.device, layout, nullptr);
  vkDestroyShaderModule(gpu.device, shader, nullptr);
}

nock::Column column_over(const std::vector<float>& values) {
  return nock::Column::wrap({"f", std::ssize(values), {nullptr, values.data()}}, {}, {}, {});
}

}  // namespace

int main() try {
  constexpr std::uint32_t rows = 100'003;
  std::vector<float> fares(rows);
  std::iota(fares.begin(), fares.end(), 0.F);
  std::vector<float> totals(rows);

  const auto device = nock::Device::named("vulkan");
  const nock::vulkan::Handles gpu = nock::vulkan::handles(device);
  const nock::StreamRef queue{gpu.queue};
  auto batch = nock::Batch::from_columns(
      {{"fare", column_over(fares)}, {"total", column_over(totals)}}, device, queue);

  nock::Lease lease = batch.lease(queue, nock::Copy::never);
  run_shader(gpu, {lease.writable(0).data, lease.writable(1).data, rows});
  batch = lease.close();

  for (std::uint32_t row = 0; row < rows; ++row) totals[row] = 1.25F * fares[row];
  const nock::Comparison comparison = nock::compare(batch.column("total"), column_over(totals));
  std::cout << device.properties().front().second << ": " << comparison.report() << '\n';
  return comparison.equal() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
