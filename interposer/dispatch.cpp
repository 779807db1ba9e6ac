/// Sends each call to its handler, and then to the driver.
#include <algorithm>

#include "handlers.hpp"
#include "session.hpp"

namespace nock::run {
namespace {

void allocate_managed(Call& call) {
  if (call.forward()) warn("managed memory is not guarded");
}

void map_own_memory(Call& call) {
  if (call.forward()) warn("memory that the program maps itself is not guarded");
}

constexpr auto handlers = std::to_array<std::pair<std::string_view, Handler>>({
    {"cuGetProcAddress", catch_looked_up},

    {"cuMemAlloc", allocate_plain},
    {"cuMemAllocPitch", allocate_pitched},
    {"cuMemAllocAsync", allocate_on_stream},
    {"cuMemAllocFromPoolAsync", allocate_from_pool},
    {"cuMemAllocManaged", allocate_managed},
    {"cuMemMap", map_own_memory},
    {"cuMemFree", free_plain},
    {"cuMemFreeAsync", free_on_stream},
    {"cuMemPoolCreate", note_new_pool},
    {"cuMemPoolDestroy", forget_pool},
    {"cuDeviceGetDefaultMemPool", note_devices_pool},
    {"cuMemGetAddressRange", give_address_range},
    {"cuMemGetInfo", give_free_memory},

    {"cuIpcGetMemHandle", export_memory},
    {"cuIpcOpenMemHandle", open_memory},
    {"cuIpcCloseMemHandle", close_memory},

    {"cuLaunchKernel", note_launch},
    {"cuLaunchKernelEx", note_launch},
    {"cuLaunchCooperativeKernel", note_launch},
    {"cuGraphLaunch", note_launch},
    {"cuCtxSynchronize", note_wait},
    {"cuStreamSynchronize", note_wait},
    {"cuModuleUnload", unload_kernels},
    {"cuLibraryUnload", unload_kernels},
    {"cuStreamBeginCapture", begin_capture},
    {"cuStreamBeginCaptureToGraph", begin_capture},
    {"cuStreamEndCapture", end_capture},

    {"cuDevicePrimaryCtxRetain", retain_primary_context},
    {"cuDevicePrimaryCtxRelease", end_context},
    {"cuDevicePrimaryCtxReset", end_context},
    {"cuCtxDestroy", end_context},
});

/// Each of these also has a form that ends in "Async", with the same first arguments.
constexpr auto copy_handlers = std::to_array<std::pair<std::string_view, Handler>>({
    {"cuMemcpy", check_copy},
    {"cuMemcpyHtoD", check_copy},
    {"cuMemcpyDtoH", check_copy},
    {"cuMemcpyDtoD", check_copy},
    {"cuMemcpyPeer", check_peer_copy},
    {"cuMemcpy2D", check_2d_copy},
    {"cuMemcpy2DUnaligned", check_2d_copy},
    {"cuMemcpy3D", check_3d_copy},
});

void handle(Call& call) {
  try {
    if (const Handler handler = call.entry().handler) handler(call);
  } catch (const DeviceLost& error) {
    Session::Locked{}->report_device_fault(static_cast<CUresult>(error.vendor_code()),
                                           "nock noticed it in " + call.entry().name);
  } catch (const Error& error) {
    warn("a call of " + call.entry().name + " went unchecked", error.what());
  }
  if (!call.result()) call.forward();
  if (call.was_answered_here()) return;
  // Without nock, the memory of freed buffers would have been there for this call.
  if (call.result() == CUDA_ERROR_OUT_OF_MEMORY && Session::has_started() &&
      Session::Locked{}->trim())
    call.forward();
  if (call.result() != CUDA_SUCCESS) note_failure(call);
}

}  // namespace

bool Call::forward() noexcept {
  const Unseen unseen;
  listen_to_driver();
  result_ = pass_to(entry_.in_driver);
  return result_ == CUDA_SUCCESS;
}

Handler handler_for(std::string_view name) noexcept {
  const auto find = [&](const auto& table) -> Handler {
    const auto found = std::ranges::find(table, name, &std::pair<std::string_view, Handler>::first);
    return found == table.end() ? nullptr : found->second;
  };
  if (const Handler handler = find(handlers)) return handler;
  if (name.starts_with("cuMemsetD")) return check_fill;
  if (name.ends_with("Async")) name.remove_suffix(std::string_view{"Async"}.size());
  return find(copy_handlers);
}

Result dispatch(Call call) noexcept {
  if (Unseen::is_on() || Session::is_inherited() || report_folder().empty())
    return call.pass_to(call.entry().in_driver);
  detail::reporting_errors([&] { handle(call); });
  if (!call.result()) call.forward();
  return call.result().value_or(CUDA_SUCCESS);
}

}  // namespace nock::run
