#include "launches.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstring>

namespace nock::run {
namespace {

constexpr std::size_t most_recent = 4096;
constexpr std::size_t most_kernels_of_buffer = 8;
constexpr std::size_t most_suspects = 64;
constexpr std::size_t most_buffers_of_suspect = 8;
constexpr std::size_t small_parameter_bytes = 64;

/// The runtime passes a `CUkernel` where a function is declared, so each question has two forms.
struct KernelQueries {
  decltype(&cuFuncGetName) function_name = NOCK_DRIVER_FUNCTION(cuFuncGetName);
  decltype(&cuKernelGetName) kernel_name = NOCK_DRIVER_FUNCTION(cuKernelGetName);
  decltype(&cuFuncGetParamInfo) function_parameter = NOCK_DRIVER_FUNCTION(cuFuncGetParamInfo);
  decltype(&cuKernelGetParamInfo) kernel_parameter = NOCK_DRIVER_FUNCTION(cuKernelGetParamInfo);
};

template <class Function, class... Arguments>
bool ask(Function* question, Arguments... arguments) {
  return question && question(arguments...) == CUDA_SUCCESS;
}

std::string demangled(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> plain{
      std::string_view{symbol}.starts_with("_Z")
          ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
          : nullptr,
      std::free};
  return plain ? plain.get() : symbol;
}

/// Returns the parameters as one block, if the launch has them in that form.
std::span<const std::byte> packed_parameters(void* const* extra) noexcept {
  const std::byte* block = nullptr;
  std::size_t size = 0;
  for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) block = static_cast<const std::byte*>(extra[1]);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(extra[1]);
  }
  return {block, block ? size : 0};
}

}  // namespace

void prepare_launches() { detail::immortal<KernelQueries>(); }

LaunchArguments LaunchArguments::of(const Call& call) noexcept {
  const std::string& name = call.entry().name;
  if (name == "cuGraphLaunch") return {.stream = call.argument<CUstream>(1)};
  if (name == "cuLaunchKernelEx") {
    const auto* config = call.argument<const CUlaunchConfig*>(0);
    return {call.argument<CUfunction>(1), config ? config->hStream : nullptr,
            call.argument<void**>(2), call.argument<void**>(3)};
  }
  return {call.argument<CUfunction>(0), call.argument<CUstream>(8), call.argument<void**>(9),
          name == "cuLaunchKernel" ? call.argument<void**>(10) : nullptr};
}

const Launches::Kernel& Launches::kernel_of(CUfunction function) {
  auto [entry, is_new] = kernels_.try_emplace(function);
  Kernel& kernel = entry->second;
  if (!is_new) return kernel;
  const auto& driver = detail::immortal<KernelQueries>();
  auto* as_kernel = reinterpret_cast<CUkernel>(function);
  const char* name = nullptr;
  const bool is_named = function && (ask(driver.function_name, &name, function) ||
                                     ask(driver.kernel_name, &name, as_kernel));
  const char* otherwise = function ? "a kernel" : "a graph";
  kernel.name = std::make_shared<const std::string>(is_named ? demangled(name) : otherwise);
  for (const bool is_kernel : {false, true}) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const auto has = [&](std::size_t index) {
      return is_kernel ? ask(driver.kernel_parameter, as_kernel, index, &offset, &size)
                       : ask(driver.function_parameter, function, index, &offset, &size);
    };
    while (is_named && has(kernel.parameters.size())) kernel.parameters.emplace_back(offset, size);
    if (!kernel.parameters.empty()) break;
  }
  return kernel;
}

std::vector<Launches::Candidate> Launches::candidates(const LaunchArguments& launch) {
  std::vector<Candidate> found;
  const auto& parameters = kernel_of(launch.function).parameters;
  const std::span<const std::byte> packed = packed_parameters(launch.extra);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const auto [offset, size] = parameters[i];
    const void* value = launch.parameters                ? launch.parameters[i]
                        : offset + size <= packed.size() ? packed.data() + offset
                                                         : nullptr;
    for (std::size_t at = 0; value && at + sizeof(Word) <= size; at += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, static_cast<const std::byte*>(value) + at, sizeof(word));
      if (word > UINT32_MAX) found.push_back({word, size > small_parameter_bytes});
    }
  }
  return found;
}

void Launches::add(CUcontext context, const LaunchArguments& launch,
                   const std::vector<BufferPtr>& given) {
  Launch& added = recent_.emplace_back(
      Launch{position_++, context, launch.stream, kernel_of(launch.function).name, {}});
  for (const BufferPtr& buffer : given) {
    added.given.emplace_back(buffer, buffer->is_freed());
    auto& kernels = buffer->given_to;
    if (std::ranges::find(kernels, added.kernel) != kernels.end()) continue;
    if (kernels.size() == most_kernels_of_buffer) kernels.erase(kernels.begin());
    kernels.push_back(added.kernel);
  }
  if (recent_.size() > most_recent) recent_.pop_front();
}

void Launches::passed(CUcontext context, std::optional<CUstream> stream, std::uint64_t position) {
  const auto finished = std::ranges::stable_partition(recent_, [&](const Launch& launch) {
    return launch.position >= position || launch.context != context ||
           stream.value_or(launch.stream) != launch.stream;
  });
  if (finished.empty()) return;
  latest_passed_ = std::move(finished.back());
  recent_.erase(finished.begin(), finished.end());
}

std::vector<Suspect> Launches::suspects(bool is_for_dump) const {
  std::vector<const Launch*> launches;
  for (auto launch = recent_.rbegin(); launch != recent_.rend(); ++launch)
    launches.push_back(&*launch);
  if (is_for_dump && latest_passed_) launches.push_back(&*latest_passed_);
  std::vector<Suspect> suspects;
  for (const Launch* launch : launches) {
    auto suspect = std::ranges::find(suspects, *launch->kernel, &Suspect::kernel);
    if (suspect == suspects.end() && suspects.size() == most_suspects) continue;
    if (suspect == suspects.end()) suspect = suspects.insert(suspect, {*launch->kernel});
    auto& listed = suspect->buffers;
    for (const auto& [buffer, was_freed] : launch->given) {
      const bool is_listed =
          std::ranges::find(listed, buffer.get(), &Subject::buffer) != listed.end();
      if (!is_listed && listed.size() < most_buffers_of_suspect)
        listed.push_back({buffer.get(), was_freed});
    }
  }
  return suspects;
}

}  // namespace nock::run
