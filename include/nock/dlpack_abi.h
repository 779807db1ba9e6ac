/* This header provides the part of DLPack 1.x that nock uses. No other nock header includes it.
 *
 * C allows one definition of each struct, so the real dlpack.h is used wherever the include path
 * has it under a usual name. A copy under any other name must be included before this header. */
#pragma once

#include <stdint.h>

#ifndef DLPACK_DLPACK_H_
#if __has_include(<ATen/dlpack.h>)
#include <ATen/dlpack.h>
#elif __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#elif __has_include(<dlpack.h>)
#include <dlpack.h>
#elif __has_include(<arrow/c/dlpack_abi.h>)
#include <arrow/c/dlpack_abi.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifndef DLPACK_DLPACK_H_
#define DLPACK_DLPACK_H_

typedef enum {
  kDLCPU = 1,
  kDLCUDA = 2,
  kDLCUDAHost = 3,
  kDLOpenCL = 4,
  kDLVulkan = 7,
  kDLMetal = 8,
  kDLVPI = 9,
  kDLROCM = 10,
  kDLROCMHost = 11,
  kDLExtDev = 12,
  kDLCUDAManaged = 13,
  kDLOneAPI = 14,
  kDLWebGPU = 15,
  kDLHexagon = 16
} DLDeviceType;

typedef struct {
  DLDeviceType device_type;
  int32_t device_id;
} DLDevice;

typedef enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4, kDLBool = 6 } DLDataTypeCode;

typedef struct {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} DLDataType;

typedef struct {
  void* data;
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
  DLTensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(struct DLManagedTensor*);
} DLManagedTensor;

#elif !defined(DLPACK_MAJOR_VERSION)
/* A dlpack.h older than 1.0 may lack these enumerators. */
#define kDLOneAPI ((DLDeviceType)14)
#define kDLWebGPU ((DLDeviceType)15)
#define kDLHexagon ((DLDeviceType)16)
#define kDLBool ((DLDataTypeCode)6)
#endif

/* DLPack 1.0 added what follows. */
#ifndef DLPACK_MAJOR_VERSION
#define DLPACK_MAJOR_VERSION 1
#define DLPACK_MINOR_VERSION 0

typedef struct {
  uint32_t major;
  uint32_t minor;
} DLPackVersion;

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned*);
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif

/* Some copies of DLPack 1.0 lack this typedef and the second flag. */
#if DLPACK_MAJOR_VERSION == 1 && DLPACK_MINOR_VERSION == 0
typedef struct DLManagedTensorVersioned DLManagedTensorVersioned;
#endif
#ifndef DLPACK_FLAG_BITMASK_READ_ONLY
#define DLPACK_FLAG_BITMASK_READ_ONLY (1UL << 0UL)
#endif
#ifndef DLPACK_FLAG_BITMASK_IS_COPIED
#define DLPACK_FLAG_BITMASK_IS_COPIED (1UL << 1UL)
#endif

#ifdef __cplusplus
}
#endif
