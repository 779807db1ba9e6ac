/// A program that links the driver and has no Python, for the tests of `nock run`. It commits the
/// fault that its argument names. The tests find each line by its comment.
#include <cuda.h>

#include <string_view>

namespace {

/// The CUDA runtime finds each function this way, through one that it has found this way.
template <class Function>
Function* look_up(const char* name) {
  void* found = nullptr;
  cuGetProcAddress("cuGetProcAddress", &found, CUDA_VERSION, 0, nullptr);
  reinterpret_cast<decltype(&cuGetProcAddress)>(found)(name, &found, CUDA_VERSION, 0, nullptr);
  return reinterpret_cast<Function*>(found);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view fault = argc > 1 ? argv[1] : "";
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);

  CUdeviceptr values = 0;
  look_up<decltype(cuMemAlloc)>("cuMemAlloc")(&values, 40);  // Allocation
  cuMemFree(values);                                         // Free
  if (fault == "double-free") cuMemFree(values);             // Second free
}
