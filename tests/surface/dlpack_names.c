/* This program uses every name in dlpack_abi.h, as C and as C++. test_dlpack_header.py compiles it
 * with a real dlpack.h before that header, after it, and not at all. */
#include <stddef.h>

#include "nock/dlpack_abi.h"
#include "nock/nock.h"

int main(void) {
  const DLDeviceType devices[] = {kDLCPU,         kDLCUDA,   kDLCUDAHost, kDLOpenCL,   kDLVulkan,
                                  kDLMetal,       kDLVPI,    kDLROCM,     kDLROCMHost, kDLExtDev,
                                  kDLCUDAManaged, kDLOneAPI, kDLWebGPU,   kDLHexagon};
  const DLDataTypeCode codes[] = {kDLInt, kDLUInt, kDLFloat, kDLBfloat, kDLBool};
  const DLDevice device = {devices[13], 0};
  const DLDataType type = {(uint8_t)codes[4], 8, 1};
  const DLTensor tensor = {NULL, device, 0, type, NULL, NULL, 0};
  const DLManagedTensor legacy = {tensor, NULL, NULL};
  const DLPackVersion version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  DLManagedTensorVersioned managed = {version, NULL, NULL,
                                      DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED,
                                      legacy.dl_tensor};
  DLManagedTensorVersioned* out = &managed;

  /* The operand of sizeof is not evaluated, so the program needs no library. */
  const int fits_the_c_api = sizeof nock_export_dlpack(NULL, NULL, &out) == sizeof(nock_status);
  const int has_the_layout =
      sizeof managed == 80 && offsetof(DLManagedTensorVersioned, dl_tensor) == 32;
  const int has_the_values = out->version.major == 1 && out->flags == 3 &&
                             (int)out->dl_tensor.device.device_type == 16 &&
                             out->dl_tensor.dtype.code == 6;
  return !(fits_the_c_api && has_the_layout && has_the_values);
}
