/* nock's C ABI. It needs nothing but plain FFI: no macro or inline function is required.
 *
 * A struct that starts with `size` may grow at its end. Zero it, set `size` to its sizeof, and fill
 * in what you need: zero is always the default, and so is a null pointer for the whole struct.
 *
 * Functions return NOCK_OK or an error, which `nock_last_error` explains. On error no output is
 * written, and whatever the function was to take ownership of has been released all the same.
 * Any thread may use a `nock_data`; the other handles are for one thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "nock/arrow_abi.h"
#include "nock/visibility.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version grows when something is added. Nothing is ever removed or changed. */
#define NOCK_ABI_VERSION 2
NOCK_API uint32_t nock_abi_version(void);

typedef int32_t nock_status;
enum {
  NOCK_OK,
  NOCK_INVALID_ARGUMENT,
  NOCK_INVALID_ARRAY,
  NOCK_COPY_REQUIRED,
  NOCK_UNSUPPORTED,
  NOCK_OUT_OF_MEMORY, /* Retrying can help, as it can after NOCK_TIMEOUT and NOCK_LEASED. */
  NOCK_TIMEOUT,
  NOCK_DEVICE_UNAVAILABLE,
  NOCK_DEVICE_LOST,
  NOCK_DEVICE_ERROR,
  NOCK_PRODUCER_ERROR,
  NOCK_LEASED,
  NOCK_MEMORY_FAULT,
  NOCK_OTHER_ERROR
};

/* Returns the message of this thread's latest error, which is valid until its next error. */
NOCK_API const char* nock_last_error(void);
/* Returns the driver's status or the producer's errno value for the latest error, or 0. */
NOCK_API int32_t nock_last_vendor_code(void);

/* ---- Batches and columns ---- */

/* A record batch or a single array: immutable, on one device, with its event. */
typedef struct nock_data nock_data;

enum { NOCK_COPY_WHEN_NEEDED, NOCK_COPY_NEVER, NOCK_COPY_ALWAYS };

enum {                             /* nock_options.flags */
       NOCK_AS_COLUMN = 1,         /* An import is any array, rather than a record batch. */
       NOCK_VALIDATE_FULL = 2,     /* Check the contents too. */
       NOCK_BORROWED = 4,          /* The source is only lent for the call. */
       NOCK_RELEASE_ON_STREAM = 8, /* Consumers use only `stream`, which outlives the memory. */
       NOCK_NO_VIEWS = 16,         /* Each NOCK_NO_ flag converts the layout that it names. */
       NOCK_NO_LARGE_STRINGS = 32,
       NOCK_NO_LIST_VIEWS = 64,
       NOCK_NO_LARGE_LISTS = 128,
       NOCK_NO_UNSIGNED_CODES = 256,
       /* All that cuDF's device import needs, as nock::Layouts::cudf() describes. */
       NOCK_FOR_CUDF = 16 | 64 | 128 | 256 | 512
};

typedef struct nock_options {
  size_t size;
  /* The destination: "auto", "cuda:1", or a list such as "cuda,cpu". Null leaves the data where it
   * is. */
  const char* device;
  /* A vendor's stream, such as a cudaStream_t. Null means nock's own stream, so pass
   * cudaStreamLegacy for the legacy default stream. */
  void* stream;
  /* The schema of the result, which stays the caller's. */
  const struct ArrowSchema* schema;
  int32_t copy;
  uint32_t flags;
} nock_options;

enum { /* nock_accepts.flags */
       NOCK_PLAIN_ARRAYS_ONLY = 1,
       NOCK_CANNOT_WAIT = 2,
       NOCK_PINNED_WILL_DO = 4,
       NOCK_MANAGED_WILL_DO = 8,
       NOCK_NO_OFFSETS = 16
};

/* What a consumer can take. */
typedef struct nock_accepts {
  size_t size;
  /* A list such as "cuda,cpu", where "cuda" is any GPU. Null means any device. */
  const char* devices;
  int32_t alignment;
  uint32_t flags;
} nock_accepts;

typedef struct nock_receipt {
  size_t size;
  /* `route` and `reason` are static strings. `reason` is null if nothing was copied or fell
   * back. */
  const char* route;
  const char* reason;
  int64_t zero_copy;
  int64_t bytes_to_device, bytes_to_host, bytes_on_device, bytes_on_host;
  int64_t host_waits;
} nock_receipt;

typedef struct nock_info {
  size_t size;
  int64_t length;
  int64_t columns; /* -1 for a single array. */
  int64_t device_id;
  int64_t device_type;
} nock_info;

/* An array that an engine already holds. The fields mean what they do in Arrow's structs. */
typedef struct nock_buffers {
  size_t size;
  const char* format;
  const char* name;
  int64_t length;
  int64_t offset;
  int64_t n_buffers;
  const void* const* buffers;
  int64_t n_children;
  const struct nock_buffers* const* children;
  const struct nock_buffers* dictionary;
  int64_t null_count; /* With a bitmap, 0 means that the count is not known. */
  int64_t not_nullable;
} nock_buffers;

/* Both imports take ownership of `schema` and `array`. Throughout this header, the caller owns what
 * is written to `out`. */
NOCK_API nock_status nock_import(struct ArrowSchema* schema, struct ArrowDeviceArray* array,
                                 const nock_options* options, nock_data** out);
NOCK_API nock_status nock_import_cpu(struct ArrowSchema* schema, struct ArrowArray* array,
                                     const nock_options* options, nock_data** out);
/* Imports memory that the caller holds on `options->device`, or else on the CPU. It is ready after
 * the work now queued on `options->stream`, where null is the device's default stream. `release`
 * may be null. It runs once, even on failure, when no work uses the memory any more. */
NOCK_API nock_status nock_wrap(const nock_buffers* buffers, void (*release)(void* context),
                               void* context, const nock_options* options, nock_data** out);
/* Frees the handle. Null is allowed, here and in every other function that frees a handle. */
NOCK_API void nock_release(nock_data* data);

NOCK_API nock_status nock_to(const nock_data* data, const nock_options* options, nock_data** out);
/* Gives the data in a form that a consumer accepts, by the cheapest route. */
NOCK_API nock_status nock_offer(const nock_data* data, const nock_accepts* accepts,
                                const nock_options* options, nock_data** out);
NOCK_API nock_status nock_dry_run(const nock_data* data, const nock_accepts* accepts,
                                  const nock_options* options, nock_receipt* out);
NOCK_API nock_status nock_slice(const nock_data* data, int64_t offset, int64_t length,
                                nock_data** out);
/* Copies the rows at `indices`, a column of integers, where the data lies. Only the option `stream`
 * applies. The host waits for the work. */
NOCK_API nock_status nock_take(const nock_data* data, const nock_data* indices,
                               const nock_options* options, nock_data** out);
NOCK_API nock_status nock_column(const nock_data* batch, int64_t index, nock_data** out);

NOCK_API nock_status nock_get_info(const nock_data* data, nock_info* out);
/* Gives the receipt of the call that made `data`. */
NOCK_API nock_status nock_get_receipt(const nock_data* data, nock_receipt* out);

/* Makes `stream` wait until the data is ready. Here null is the device's default stream. */
NOCK_API nock_status nock_wait(const nock_data* data, void* stream);
/* Blocks the host until the data is ready. In every function that takes `seconds`, a negative
 * number means the default timeout. */
NOCK_API nock_status nock_synchronize(const nock_data* data, double seconds);

/* Exports the data. The results may outlive `data`. `schema` and `receipt` may be null. */
NOCK_API nock_status nock_export(const nock_data* data, struct ArrowSchema* schema,
                                 struct ArrowDeviceArray* array, nock_receipt* receipt);
NOCK_API nock_status nock_export_cpu(const nock_data* data, struct ArrowSchema* schema,
                                     struct ArrowArray* array);
/* Exports a column of numbers, booleans or fixed-size lists of them, without nulls, as a tensor.
 * `options->stream` is the consumer's stream; without one the host waits. */
struct DLManagedTensorVersioned;
NOCK_API nock_status nock_export_dlpack(const nock_data* column, const nock_options* options,
                                        struct DLManagedTensorVersioned** out);

/* ---- Leases ---- */

typedef struct nock_lease nock_lease;

/* Moves a batch's data into a lease, for writing on `options->stream`. No other thread may be using
 * `batch`, and using its data gives NOCK_LEASED until `nock_lease_close`. `receipt` may be null. */
NOCK_API nock_status nock_lease_open(nock_data* batch, const nock_options* options,
                                     nock_receipt* receipt, nock_lease** out);
/* Give the memory of a fixed-width column's values, and of its validity bitmap from bit 0. */
NOCK_API nock_status nock_lease_values(nock_lease* lease, int64_t column, void** address,
                                       int64_t* bytes);
NOCK_API nock_status nock_lease_validity(nock_lease* lease, int64_t column, void** address,
                                         int64_t* bytes);
/* Puts the data back into `batch`, on which the lease was opened, and frees the lease. After an
 * error the lease is still open. */
NOCK_API nock_status nock_lease_close(nock_lease* lease, nock_data* batch);
/* Frees the lease and its data. */
NOCK_API void nock_lease_discard(nock_lease* lease);

/* ---- Streams of batches ---- */

typedef struct nock_reader nock_reader;

/* Both imports take ownership of `source`. `options` apply to each batch as it is read. */
NOCK_API nock_status nock_reader_import(struct ArrowDeviceArrayStream* source,
                                        const nock_options* options, nock_reader** out);
NOCK_API nock_status nock_reader_import_cpu(struct ArrowArrayStream* source,
                                            const nock_options* options, nock_reader** out);
/* Makes a reader that shares the memory of `count` batches. There must be at least one. */
NOCK_API nock_status nock_reader_of(const nock_data* const* batches, int64_t count,
                                    nock_reader** out);
/* Gives the next batch, or null at the end. */
NOCK_API nock_status nock_reader_next(nock_reader* reader, nock_data** out);
NOCK_API nock_status nock_reader_schema(const nock_reader* reader, struct ArrowSchema* out);
NOCK_API void nock_reader_release(nock_reader* reader);

/* Both exports and `nock_reader_serve` take ownership of `reader`. */
NOCK_API nock_status nock_reader_export(nock_reader* reader, struct ArrowDeviceArrayStream* out);
NOCK_API nock_status nock_reader_export_cpu(nock_reader* reader, struct ArrowArrayStream* out);
/* Acts as the producer of an async stream, on this thread, until the stream ends, fails or is
 * cancelled. `seconds` bounds each wait for the consumer to request more batches. */
NOCK_API nock_status nock_reader_serve(nock_reader* reader,
                                       struct ArrowAsyncDeviceStreamHandler* handler,
                                       double seconds);

enum { NOCK_KEEP_REMAINDER, NOCK_DROP_REMAINDER, NOCK_PAD_REMAINDER };
enum { /* nock_load_options.flags */
       NOCK_SHUFFLE = 1,
       NOCK_IS_SHARD = 2,
       NOCK_NO_PREFETCH = 4,
       NOCK_CACHE = 8,
       NOCK_LOAD_RELEASE_ON_STREAM = 16
};

/* The fields mean what they do in nock::LoadOptions. */
typedef struct nock_load_options {
  size_t size;
  int64_t rows;
  int64_t prefetch;
  int64_t max_bytes;
  int64_t window;
  uint64_t seed;
  uint64_t epoch;
  /* The columns to load. Null means all of them. */
  const char* const* columns;
  int64_t n_columns;
  /* `categories[i]` is a single array of the values for the column `category_columns[i]`. The
   * arrays stay the caller's. */
  const nock_data* const* categories;
  const char* const* category_columns;
  int64_t n_categories;
  int32_t remainder;
  uint32_t flags;
  void* stream;
} nock_load_options;

/* Takes ownership of `source`, which another thread then reads, and copies its batches to `device`
 * ahead of the reader. Releasing the reader waits for a call to `source` that is under way. */
NOCK_API nock_status nock_load(struct ArrowArrayStream* source, const char* device,
                               const nock_load_options* options, nock_reader** out);

/* A loader for several passes, which share its cache and the meaning of its codes. Any thread may
 * use it, and its readers may outlive it. */
typedef struct nock_loader nock_loader;

/* `options->epoch` does not apply. */
NOCK_API nock_status nock_loader_create(const char* device, const nock_load_options* options,
                                        nock_loader** out);
/* Starts a pass as `nock_load` does, and takes ownership of `source`, which may be on any device.
 */
NOCK_API nock_status nock_loader_read(const nock_loader* loader, nock_reader* source,
                                      uint64_t epoch, nock_reader** out);
NOCK_API void nock_loader_release(nock_loader* loader);

/* The consumer of an async stream. Releasing it or its reader before the end cancels the stream. */
typedef struct nock_receiver nock_receiver;

/* Give `handler` to one producer, which must release it. At most `credit` batches are ever
 * requested and not yet read. */
NOCK_API nock_status nock_receiver_create(int64_t credit,
                                          struct ArrowAsyncDeviceStreamHandler** handler,
                                          nock_receiver** out);
/* Waits for the schema, and gives a reader. `seconds` also bounds each `nock_reader_next`. */
NOCK_API nock_status nock_receiver_reader(nock_receiver* receiver, double seconds,
                                          const nock_options* options, nock_reader** out);
NOCK_API void nock_receiver_release(nock_receiver* receiver);

/* ---- Other processes and other devices ---- */

/* A share keeps a batch's memory for other processes: until the share is released, and then until
 * every importer has released the batch or died. */
typedef struct nock_share nock_share;

/* Only the options `device`, `stream` and `copy` apply. `receipt` may be null. */
NOCK_API nock_status nock_share_create(const nock_data* batch, const nock_options* options,
                                       nock_receipt* receipt, nock_share** out);
/* Gives the bytes to pass to `nock_open_shared`, which are valid while the share is. */
NOCK_API nock_status nock_share_descriptor(const nock_share* share, const void** bytes,
                                           size_t* size);
NOCK_API void nock_share_release(nock_share* share);
NOCK_API nock_status nock_open_shared(const void* descriptor, size_t size, double seconds,
                                      nock_data** out);

/* The functions through which nock reads arrays on a kind of device that it has no backend for. Any
 * thread may call them. Each returns 0 or an errno value. */
typedef struct nock_device_callbacks {
  size_t size;
  void* context;
  /* Returns ETIMEDOUT if the event has not fired within `seconds`, which can be 0. */
  int (*wait)(void* context, int64_t device_id, void* sync_event, double seconds);
  /* `buffer` is the producer's pointer as it was given, so it can be a handle. */
  int (*read)(void* context, int64_t device_id, const void* buffer, int64_t offset, int64_t bytes,
              void* out);
} nock_device_callbacks;

/* Null `callbacks` removes those that were set for `type`. */
NOCK_API nock_status nock_set_device_callbacks(ArrowDeviceType type,
                                               const nock_device_callbacks* callbacks);

/* ---- Memory ---- */

/* An engine's own source of memory. Any thread may call it. */
typedef struct nock_allocator {
  size_t size;
  void* context;
  /* Returns memory that is aligned to 64 bytes and usable at once on any stream, or null when out
   * of memory. */
  void* (*allocate)(void* context, int64_t bytes);
  void (*deallocate)(void* context, void* memory, int64_t bytes);
  /* Runs once the allocator has been replaced and its last block is back. It may be null. */
  void (*release)(void* context);
} nock_allocator;

/* Makes the device's pool draw on `allocator`. Null restores the default. */
NOCK_API nock_status nock_set_allocator(const char* device, const nock_allocator* allocator);
/* `cap` is the most bytes that the pool may hold in all, and `retain` the most that it keeps idle.
 * A negative number means the default. */
NOCK_API nock_status nock_set_pool_limits(const char* device, int64_t cap, int64_t retain);
/* Sets the fields of nock::QuarantineLimits. A negative number means the default. */
NOCK_API nock_status nock_set_quarantine_limits(const char* device, int64_t own, int64_t producers);
/* Waits for the quarantine to drain, then frees all idle memory. */
NOCK_API nock_status nock_trim(double seconds);

/* Allocates device memory on `options->device`, or else on the current GPU. With `options->stream`,
 * only that stream may use it. `name` is for checked mode's reports, and may be null. */
NOCK_API nock_status nock_allocate(size_t bytes, const char* name, const nock_options* options,
                                   void** out);
/* Frees memory from `nock_allocate`, which queued work may still be using. A second free is
 * NOCK_MEMORY_FAULT. */
NOCK_API nock_status nock_deallocate(void* memory);
/* Waits for the devices, and inspects the memory that was allocated under NOCK_MEMCHECK. */
NOCK_API nock_status nock_verify_memory(double seconds);

/* While a hold exists, nock makes no call that would invalidate a CUDA graph capture. */
typedef struct nock_hold nock_hold;
NOCK_API nock_status nock_hold_collections(nock_hold** out);
NOCK_API void nock_hold_release(nock_hold* hold);

/* ---- Telemetry ---- */

typedef struct nock_stats {
  size_t size;
  int64_t bytes_to_device, bytes_to_host, bytes_on_device, bytes_on_host;
  int64_t host_waits, host_wait_ns, timeouts, device_losses, release_errors;
  int64_t live_bytes, quarantined_bytes, reserved_bytes, staging_bytes;
  int64_t pool_hits, pool_misses, collections;
  int64_t live_imports, live_exports, double_releases;
  int64_t fallbacks; /* `nock_stats_json` has the count for each reason. */
} nock_stats;

NOCK_API nock_status nock_get_stats(nock_stats* out);
/* Gives the counters as JSON. The text is valid until this thread calls this function or
 * `nock_list_exports` again. */
NOCK_API nock_status nock_stats_json(const char** out);
/* Gives a line for each export that is not yet released, or was released twice. The text is valid
 * as long as that of `nock_stats_json` would be. */
NOCK_API nock_status nock_list_exports(const char** out);

enum { NOCK_LOG_INFO = 1, NOCK_LOG_WARNING, NOCK_LOG_ERROR };
/* `callback` may run on any thread, and must not call nock. Null turns logging off. */
NOCK_API nock_status nock_set_log_callback(void (*callback)(void* context, int32_t level,
                                                            const char* message),
                                           void* context);

#ifdef __cplusplus
}
#endif
