#include "vulkan/instance.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "gpu/shared_library.hpp"

namespace nock::detail::vk {
namespace {

template <class... Parts>
[[noreturn]] void unavailable(const Parts&... why) {
  throw DeviceUnavailable{str_cat("Vulkan is unavailable: ", why...)};
}

void check(VkResult result, const char* operation) {
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) unavailable("the loader found no driver");
  if (result < VK_SUCCESS) unavailable(operation, " failed with ", describe(result));
}

auto no_features() noexcept {
  return zeroed<VkPhysicalDeviceVulkan12Features>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
}

}  // namespace

Instance::Instance() {
  try {
    start();
  } catch (const DeviceUnavailable& error) {
    problem_ = error.what();
  }
}

void Instance::start() {
  SharedLibrary loader{"libvulkan.so.1"};
  if (!loader) unavailable("no loader could be opened (", loader.problem(), ")");
  PFN_vkCreateInstance create = nullptr;
  loader.bind(create, "vkCreateInstance");
  loader.bind(get_proc_address_, "vkGetInstanceProcAddr");
  if (loader.missing()) unavailable("the loader lacks ", loader.missing());

  const VkApplicationInfo application{
      VK_STRUCTURE_TYPE_APPLICATION_INFO, nullptr, nullptr, 0, "nock", 0, VK_API_VERSION_1_2};
  auto info = zeroed<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;
  check(create(&info, nullptr, &instance_), "vkCreateInstance");

  const Functions functions{get_proc_address_, instance_};
  std::uint32_t count = 64;
  std::vector<VkPhysicalDevice> devices(count);
  check(functions.vkEnumeratePhysicalDevices(instance_, &count, devices.data()),
        "vkEnumeratePhysicalDevices");
  for (std::uint32_t i = 0; i < count; ++i) consider(functions, devices[i]);
  if (usable_.empty())
    unavailable("no device has Vulkan 1.2 with buffer device addresses and timeline semaphores");
  std::ranges::stable_sort(usable_, {}, [](const Usable& each) {
    return std::pair{each.type == VK_PHYSICAL_DEVICE_TYPE_CPU,
                     each.type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU};
  });
}

void Instance::consider(const Functions& functions, VkPhysicalDevice device) {
  VkPhysicalDeviceProperties properties{};
  functions.vkGetPhysicalDeviceProperties(device, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_2) return;
  auto features = no_features();
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features, {}};
  functions.vkGetPhysicalDeviceFeatures2(device, &all);
  if (features.bufferDeviceAddress == VK_FALSE || features.timelineSemaphore == VK_FALSE) return;

  std::uint32_t count = 0;
  functions.vkGetPhysicalDeviceQueueFamilyProperties(device, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  functions.vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families.data());
  for (std::uint32_t i = 0; i < count; ++i) {
    if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0)
      return usable_.push_back({device, properties.deviceType, i});
  }
}

vulkan::Handles Instance::open(int index) const {
  const Usable& chosen = usable_.at(index);
  const Functions functions{get_proc_address_, instance_};
  auto features = no_features();
  features.bufferDeviceAddress = features.timelineSemaphore = VK_TRUE;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, chosen.queue_family, 1, &priority};
  auto info = zeroed<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  info.pNext = &features;
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  vulkan::Handles handles{.instance = instance_,
                          .physical_device = chosen.device,
                          .queue_family = chosen.queue_family,
                          .get_proc_address = get_proc_address_};
  check(functions.vkCreateDevice(chosen.device, &info, nullptr, &handles.device), "vkCreateDevice");
  functions.vkGetDeviceQueue(handles.device, chosen.queue_family, 0, &handles.queue);
  return handles;
}

}  // namespace nock::detail::vk
