/* Declares two libraries that pass batches of one int32 column on the GPU. Each has its own CUDA
 * runtime and streams, and they share nothing but Arrow's structs. A consumer takes ownership of
 * its input. Every function that returns an int returns 0 on success. */
#pragma once

#include "nock/arrow_abi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Produces the numbers 0, 1, 2 and so on, from a kernel that may still be running. */
int by_hand_count(int64_t rows, struct ArrowSchema* schema, struct ArrowDeviceArray* array);
int by_hand_sum(struct ArrowSchema* schema, struct ArrowDeviceArray* array, int64_t* sum);

/* Returns null if there is a GPU, or else the reason why there is none. */
const char* with_nock_missing_gpu(void);
/* Produces a column in which every byte is 1, from a fill that may still be running. */
int with_nock_ones(int64_t rows, struct ArrowSchema* schema, struct ArrowDeviceArray* array);
/* Exports the rows from `first` on, in the same memory. */
int with_nock_tail(struct ArrowSchema* schema, struct ArrowDeviceArray* array, int64_t first,
                   struct ArrowSchema* out_schema, struct ArrowDeviceArray* out_array);
/* Frees nock's idle memory and gives the bytes that it has copied. Fails if an import or an export
 * is still live. */
int with_nock_finish(int64_t* bytes_copied);

#ifdef __cplusplus
}
#endif
