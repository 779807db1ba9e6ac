/// Implements "nock/cuda/check.hpp" and "nock/cuda/launch.hpp". The code works in the caller's
/// context, and starts no backend.
#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>

#include "base/process.hpp"
#include "base/strings.hpp"
#include "cuda/driver.hpp"
#include "device/host_wait.hpp"
#include "device/launch_log.hpp"
#include "gpu/device_barrier.hpp"
#include "memory/checked/checker.hpp"
#include "nock/cuda/launch.hpp"

namespace nock {
namespace detail {
namespace {

using cuda::Driver;

template <class Action>
Status status_after(const Action& action) {
  try {
    action();
    return {};
  } catch (...) {
    return Status::of_current_exception();
  }
}

/// Returns the thread's context, or null. The runtime has none before its first call that needs a
/// device.
CUcontext current_context() {
  CUcontext context = nullptr;
  return Driver::get().cuCtxGetCurrent(&context) == CUDA_SUCCESS ? context : nullptr;
}

std::string describe(const CudaResult& result) {
  if (result.name) return str_cat(result.name, " (", result.code, "): ", result.meaning);
  try {
    return Driver::get().describe(static_cast<CUresult>(result.code));
  } catch (const DeviceUnavailable& why) {
    return str_cat("CUDA error ", result.code, "; ", why.what());
  }
}

bool is_fatal(const CudaResult& result) noexcept {
  return cuda::is_fatal(static_cast<CUresult>(result.code));
}

/// Throws the exception for a result of the runtime or the driver, which agree on these numbers.
[[noreturn]] void raise(const CudaResult& result, const std::string& message, SourceLine where,
                        CUcontext context = nullptr) {
  if (is_fatal(result))
    throw explain_loss(context ? context : current_context(), message, result.code, where);
  switch (result.code) {
    case cudaErrorMemoryAllocation: throw OutOfMemory{message, result.code, where};
    case cudaErrorInitializationError:
    case cudaErrorStubLibrary:
    case cudaErrorInsufficientDriver:
    case cudaErrorNoDevice: throw DeviceUnavailable{message, result.code, where};
    default: throw DeviceError{message, result.code, where};
  }
}

void check(CUresult result, std::string_view what, SourceLine where, CUcontext context = nullptr) {
  if (result == CUDA_SUCCESS) return;
  raise({result}, str_cat(what, " failed with ", describe({result})), where, context);
}

/// Returns the thread's context. A thread without one first gets the one that the runtime would
/// give it.
CUcontext require_context(SourceLine where) {
  CUcontext context = current_context();
  if (context) return context;
  check(Driver::get().cuDevicePrimaryCtxRetain(&context, 0), "starting the device", where);
  check(Driver::get().cuCtxSetCurrent(context), "starting the device", where);
  return context;
}

/// Polls `query` until the work has run, and then inspects the checked buffers of `context`, or of
/// every context if it is null. `what` names the work in an error.
template <class Query>
void await(const Query& query, std::string_view what, CUcontext context, const Checkpoint& point,
           Patience patience, SourceLine where) {
  HostWait wait{"a check of queued work", patience};
  CUresult result = CUDA_SUCCESS;
  while ((result = query()) == CUDA_ERROR_NOT_READY) wait.pause();
  check(result, what, where, context);
  inspect_context(context, where);
  point.passed_inspection();
}

void await_stream(CUstream stream, std::string_view what, Patience patience, SourceLine where) {
  CUcontext context = nullptr;
  if (!stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
    context = require_context(where);
  } else {
    check(Driver::get().cuStreamGetCtx(stream, &context), what, where);
  }
  await([&] { return Driver::get().cuStreamQuery(stream); }, what, context,
        Checkpoint::on_stream(context, stream), patience, where);
}

/// Returns the barrier that stands in for `cuCtxRecordEvent` in a context.
DeviceBarrier& barrier_for(CUcontext context) {
  struct Barriers : std::map<CUcontext, DeviceBarrier> {
    std::mutex mutex;
  };
  auto& barriers = immortal<Barriers>();
  const auto synchronize = [context] {
    const Driver& driver = Driver::get();
    CUresult result = driver.cuCtxPushCurrent(context);
    if (result == CUDA_SUCCESS) {
      result = driver.cuCtxSynchronize();
      CUcontext popped = nullptr;
      static_cast<void>(driver.cuCtxPopCurrent(&popped));
    }
    if (result != CUDA_SUCCESS) throw DeviceError{"cuCtxSynchronize failed", result};
  };
  const Lock lock{barriers.mutex};
  return barriers.try_emplace(context, synchronize).first->second;
}

/// Runs `call` on a context's barrier, and returns the result of a failed wait as a driver would,
/// so that the error names the user's line.
template <class Call>
CUresult on_barrier(CUcontext context, const Call& call) {
  try {
    return call(barrier_for(context));
  } catch (const DeviceError& error) {
    return static_cast<CUresult>(error.vendor_code());
  }
}

CUresult record_after_all(CUcontext context, CUevent event) {
  if (const auto record = Driver::get().cuCtxRecordEvent) return record(context, event);
  return on_barrier(context, [&](DeviceBarrier& barrier) {
    barrier.record(event);
    return CUDA_SUCCESS;
  });
}

CUresult query_after_all(CUcontext context, CUevent event) {
  if (Driver::get().cuCtxRecordEvent) return Driver::get().cuEventQuery(event);
  return on_barrier(context, [&](DeviceBarrier& barrier) {
    return barrier.is_pending(event) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
  });
}

std::string kernel_of(const CudaLaunch& launch) {
  return str_cat("kernel ", first_argument(launch.text));
}

CudaResult start(const CudaLaunch& launch) {
  const LaunchConfig& config = launch.config;
  const auto fits = [](auto count) {
    return std::cmp_greater_equal(count, 0) &&
           std::cmp_less_equal(count, std::numeric_limits<unsigned>::max());
  };
  if (!fits(config.grid.x) || !fits(config.block.x) || !fits(config.shared.count)) {
    return {cudaErrorInvalidValue, "cudaErrorInvalidValue", "an extent does not fit 32 bits"};
  }
  if (launch.start) return launch.start(launch);
  const dim3 grid = config.grid.dims();
  const dim3 block = config.block.dims();
  return {Driver::get().cuLaunchKernel(static_cast<CUfunction>(const_cast<void*>(launch.kernel)),
                                       grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                       static_cast<unsigned>(config.shared.count),
                                       config.stream.handle, launch.arguments, nullptr)};
}

void log_launch(const CudaLaunch& launch) {
  LaunchRecord noted{launch.text, launch.where, launch.config.stream.handle};
  // A pointer may lie inside a struct, such as a span, so every word is a candidate.
  auto* address = noted.addresses.begin();
  for (std::size_t i = 0; i < launch.sizes.size() && is_checking(); ++i) {
    for (std::size_t at = 0; at + sizeof(void*) <= launch.sizes[i]; at += sizeof(void*)) {
      if (address == noted.addresses.end()) break;
      std::memcpy(static_cast<void*>(address), static_cast<char*>(launch.arguments[i]) + at,
                  sizeof(void*));
      if (reinterpret_cast<std::uintptr_t>(*address) >> 32U != 0) ++address;
    }
  }
  noted.awaits_inspection = noted.addresses[0] && memcheck::mode() != memcheck::Mode::off;
  note_launch(current_context(), noted);
}

[[noreturn]] void blame_earlier_work(const CudaLaunch& launch, const CudaResult& result) {
  raise(
      result,
      str_cat(kernel_of(launch), " was not launched, because earlier work left ", describe(result)),
      launch.where);
}

[[noreturn]] void throw_launch_error(const CudaLaunch& launch, const CudaResult& result) {
  constexpr std::array bad_configuration{cudaErrorInvalidValue, cudaErrorInvalidConfiguration,
                                         cudaErrorLaunchOutOfResources};
  if (std::ranges::find(bad_configuration, result.code) == bad_configuration.end()) {
    raise(result, str_cat("launching ", kernel_of(launch), " failed with ", describe(result)),
          launch.where);
  }
  const auto extent = [](const LaunchConfig::Extent& it) {
    return str_cat("(", it.x, ", ", it.y, ", ", it.z, ")");
  };
  const LaunchConfig& config = launch.config;
  throw InvalidArgument{str_cat(kernel_of(launch), " has a bad launch configuration: grid ",
                                extent(config.grid), ", block ", extent(config.block), ", ",
                                config.shared.count, " bytes of shared memory: ", describe(result)),
                        result.code, launch.where};
}

void launch_and_wait(const CudaLaunch& launch) {
  CUstream stream = launch.config.stream.handle;
  await_stream(stream, "the work before " + kernel_of(launch), {}, launch.where);
  const CudaResult result = start(launch);
  if (result.code != 0 && !is_fatal(result)) throw_launch_error(launch, result);
  log_launch(launch);
  // Under CUDA_LAUNCH_BLOCKING the launch itself reports the kernel's fault.
  if (result.code != 0) {
    raise(result, str_cat(kernel_of(launch), " failed with ", describe(result)), launch.where);
  }
  await_stream(stream, kernel_of(launch), {}, launch.where);
}

}  // namespace

Status cuda_call_failed(const CudaResult& result, const char* arguments, const CallContext& context,
                        SourceLine where) {
  std::string message{first_argument(arguments)};
  if (!context.buffer.empty()) message += " for " + quote(context.buffer);
  if (context.bytes) message += " of " + unsigned_size_text(*context.bytes);
  if (!context.operation.empty()) message = str_cat(context.operation, ": ", message);
  return status_after(
      [&] { raise(result, str_cat(message, " failed with ", describe(result)), where); });
}

Status run_launch(const CudaLaunch& launch) {
  return status_after([&] {
    const CudaResult& left = launch.left_over;
    if (left.code == cudaErrorInsufficientDriver || left.code == cudaErrorNoDevice)
      throw_launch_error(launch, left);
    if (left.code != 0 && left.code != cudaErrorNotReady) blame_earlier_work(launch, left);
    // Without a context, even asking about a capture is an error, which a sanitizer would report.
    CUcontext context =
        is_checking() || synchronizes_launches() ? require_context(launch.where) : nullptr;
    if (context && !Driver::get().is_capturing(launch.config.stream.handle)) {
      retire_released(context);
      if (synchronizes_launches()) return launch_and_wait(launch);
    }
    const CudaResult result = start(launch);
    if (result.code == 0) return log_launch(launch);
    if (is_fatal(result)) blame_earlier_work(launch, result);
    throw_launch_error(launch, result);
  });
}

}  // namespace detail

Status finish_stream(CudaStream stream, Patience patience, SourceLine where) {
  return detail::status_after(
      [&] { detail::await_stream(stream.handle, "waiting for a stream", patience, where); });
}

Status finish_event(cudaEvent_t event, Patience patience, SourceLine where) {
  return detail::status_after([&] {
    const auto query = [&] { return detail::Driver::get().cuEventQuery(event); };
    // It is not known which launches the event follows, so none is marked as good.
    detail::await(query, "waiting for an event", nullptr, {}, patience, where);
  });
}

Status finish_device(Patience patience, SourceLine where) {
  return detail::status_after([&] {
    constexpr std::string_view what = "waiting for the device";
    const auto& driver = detail::Driver::get();
    CUcontext context = detail::require_context(where);
    CUevent event = nullptr;
    detail::check(driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), what, where);
    // Destroying the event fails only on a dead context, which the wait has reported by then.
    const std::unique_ptr<CUevent_st, decltype(driver.cuEventDestroy)> owner{event,
                                                                             driver.cuEventDestroy};
    const auto point = detail::Checkpoint::on_device(context);
    detail::check(detail::record_after_all(context, event), what, where);
    detail::await([&] { return detail::query_after_all(context, event); }, what, context, point,
                  patience, where);
  });
}

}  // namespace nock
