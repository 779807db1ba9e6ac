#include "cuda/primary_context.hpp"

#include "base/strings.hpp"
#include "cuda/kernel_images.hpp"
#include "cuda/kernel_modules.hpp"
#include "nock/error.hpp"

namespace nock::detail::cuda {
namespace {

int compute_mode(int ordinal) {
  return Driver::get().attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, ordinal);
}

void require_fitting_attributes(int ordinal) {
  require_kernels_for(ordinal);
  if (compute_mode(ordinal) != CU_COMPUTEMODE_PROHIBITED) return;
  throw DeviceUnavailable{str_cat("cuda:", ordinal, " is in the compute mode 'prohibited'")};
}

bool loads_kernels(CUcontext context) {
  const Driver& driver = Driver::get();
  driver.check(driver.cuCtxPushCurrent(context), "cuCtxPushCurrent");
  // The module is not unloaded, which could wait for the device. It goes with the context.
  CUmodule module = nullptr;
  const CUresult result = driver.cuModuleLoadData(&module, sentinel_image());
  driver.check(driver.cuCtxPopCurrent(&context), "cuCtxPopCurrent");
  return result == CUDA_SUCCESS;
}

}  // namespace

PrimaryContext::PrimaryContext(int ordinal) : gpu_(driver_.device(ordinal)) {
  require_fitting_attributes(ordinal);
  const CUresult result = driver_.cuDevicePrimaryCtxRetain(&context_, gpu_);
  if ((result == CUDA_ERROR_DEVICE_UNAVAILABLE || result == CUDA_ERROR_INVALID_DEVICE) &&
      compute_mode(ordinal) == CU_COMPUTEMODE_EXCLUSIVE_PROCESS) {
    throw DeviceUnavailable{
        str_cat("cuda:", ordinal, " is busy: it is in exclusive mode, and another process has it"),
        result};
  }
  driver_.check(result, str_cat("starting cuda:", ordinal).c_str());
}

PrimaryContext::~PrimaryContext() {
  // This fails only if the context is dead already.
  if (context_) static_cast<void>(driver_.cuDevicePrimaryCtxRelease(gpu_));
}

bool could_start(int ordinal) {
  try {
    require_fitting_attributes(ordinal);
    if (kernels_may_be_too_new(ordinal)) return loads_kernels(PrimaryContext{ordinal}.get());
    return compute_mode(ordinal) == CU_COMPUTEMODE_DEFAULT || PrimaryContext{ordinal}.get();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace nock::detail::cuda
