/* An engine that leaves Arrow's structs, events and lifetimes to nock. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "libraries.h"
#include "nock/nock.h"

static int explained(nock_status status) {
  if (status != NOCK_OK) (void)fprintf(stderr, "%s\n", nock_last_error());
  return status;
}

static void free_on_gpu(void* memory) {
  if (cudaFree(memory) != cudaSuccess) (void)fputs("cudaFree failed\n", stderr);
}

const char* with_nock_missing_gpu(void) {
  return nock_set_pool_limits("cuda", -1, -1) == NOCK_OK ? NULL : nock_last_error();
}

int with_nock_ones(int64_t rows, struct ArrowSchema* schema, struct ArrowDeviceArray* array) {
  const size_t bytes = (size_t)rows * sizeof(int32_t);
  void* values = NULL;
  if (cudaMalloc(&values, bytes) != cudaSuccess) return NOCK_OUT_OF_MEMORY;
  if (cudaMemsetAsync(values, 1, bytes, cudaStreamPerThread) != cudaSuccess) {
    free_on_gpu(values);
    return NOCK_DEVICE_ERROR;
  }

  const void* buffers[] = {NULL, values};
  const nock_buffers column = {.size = sizeof column,
                               .format = "i",
                               .name = "ones",
                               .length = rows,
                               .n_buffers = 2,
                               .buffers = buffers};
  const nock_buffers* columns[] = {&column};
  const nock_buffers root = {.size = sizeof root,
                             .format = "+s",
                             .length = rows,
                             .n_buffers = 1,
                             .buffers = buffers,
                             .n_children = 1,
                             .children = columns};
  const nock_options options = {
      .size = sizeof options, .device = "cuda", .stream = cudaStreamPerThread};

  nock_data* batch = NULL;
  nock_status status = nock_wrap(&root, free_on_gpu, values, &options, &batch);
  if (status == NOCK_OK) status = nock_export(batch, schema, array, NULL);
  nock_release(batch);
  return explained(status);
}

int with_nock_tail(struct ArrowSchema* schema, struct ArrowDeviceArray* array, int64_t first,
                   struct ArrowSchema* out_schema, struct ArrowDeviceArray* out_array) {
  const nock_options options = {.size = sizeof options, .device = "cuda", .copy = NOCK_COPY_NEVER};
  nock_data* batch = NULL;
  nock_data* tail = NULL;
  nock_status status = nock_import(schema, array, &options, &batch);
  if (status == NOCK_OK) status = nock_slice(batch, first, INT64_MAX, &tail);
  if (status == NOCK_OK) status = nock_export(tail, out_schema, out_array, NULL);
  nock_release(tail);
  nock_release(batch);
  return explained(status);
}

int with_nock_finish(int64_t* bytes_copied) {
  nock_stats stats = {.size = sizeof stats};
  nock_status status = nock_trim(-1);
  if (status == NOCK_OK) status = nock_get_stats(&stats);
  *bytes_copied = stats.bytes_to_device + stats.bytes_to_host + stats.bytes_on_device;
  return explained(status) || stats.live_imports != 0 || stats.live_exports != 0;
}
