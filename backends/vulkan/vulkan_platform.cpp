#include "vulkan/vulkan_platform.hpp"

#include "vulkan/instance.hpp"
#include "vulkan/vulkan_backend.hpp"

namespace nock::detail {
namespace vk {
namespace {

/// Numbers nock's own devices first, and then those adopted from the application.
class VulkanPlatform final : public Platform {
 public:
  int count() override {
    const auto lock = enter();
    if (backends_.empty()) throw DeviceUnavailable{instance_.problem()};
    return static_cast<int>(backends_.size());
  }

  int current() override {
    const auto lock = enter();
    for (int index = static_cast<int>(backends_.size()) - 1; index >= instance_.count(); --index) {
      if (!backends_[index]->is_gone()) return index;
    }
    return 0;
  }

  bool is_listed(int index) override {
    const auto lock = enter();
    return index < instance_.count() ? !instance_.is_software(index)
                                     : !backends_.at(index)->is_gone();
  }

  Backend& backend(int index) override {
    const auto lock = enter();
    if (!backends_.at(index)) {
      vulkan::Handles handles = instance_.open(index);
      handles.queue_mutex = &queue_mutexes_[index];
      backends_[index] = &start(index, handles);
    }
    return *backends_[index];
  }

  VulkanBackend& adopt(const vulkan::Handles& handles) {
    const auto lock = enter();
    backends_.reserve(backends_.size() + 1);
    return *backends_.emplace_back(&start(static_cast<int>(backends_.size()), handles));
  }

 private:
  std::unique_lock<std::mutex> enter() {
    if (instance_.count() > 0 && generation_ != fork_generation()) throw_forked("Vulkan");
    return std::unique_lock{mutex_};
  }

  static VulkanBackend& start(int index, const vulkan::Handles& handles) {
    return static_cast<VulkanBackend&>(
        Backend::start(std::make_unique<VulkanBackend>(index, handles)));
  }

  Instance instance_;
  std::uint32_t generation_ = fork_generation();
  std::mutex mutex_;
  std::vector<VulkanBackend*> backends_ = std::vector<VulkanBackend*>(instance_.count());
  std::vector<std::mutex> queue_mutexes_ = std::vector<std::mutex>(instance_.count());
};

}  // namespace

VulkanBackend& adopt(const vulkan::Handles& handles) {
  return immortal<VulkanPlatform>().adopt(handles);
}

}  // namespace vk

Platform& vulkan_platform() { return immortal<vk::VulkanPlatform>(); }

}  // namespace nock::detail
