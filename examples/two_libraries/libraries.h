/* Two libraries that pass batches of one int32 column on the GPU. Each has its own CUDA runtime and
 * streams, and they share nothing but Arrow's structs. A consumer takes ownership of its input.
 * All return 0 on success. */
#pragma once

#include "nock/arrow_abi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers 0, 1, 2 and so on, from a kernel that may still be running. */
int by_hand_count(int64_t rows, struct ArrowSchema* schema, struct ArrowDeviceArray* array);
int by_hand_sum(struct ArrowSchema* schema, struct ArrowDeviceArray* array, int64_t* sum);

/* Null if there is a GPU, or else why not. */
const char* with_nock_missing_gpu(void);
/* Every byte is 1, from a fill that may still be running. */
int with_nock_ones(int64_t rows, struct ArrowSchema* schema, struct ArrowDeviceArray* array);
/* The rows from `first` on, in the same memory. */
int with_nock_tail(struct ArrowSchema* schema, struct ArrowDeviceArray* array, int64_t first,
                   struct ArrowSchema* out_schema, struct ArrowDeviceArray* out_array);
/* How many bytes nock has copied, after it has given everything back. */
int with_nock_finish(int64_t* bytes_copied);

#ifdef __cplusplus
}
#endif
