/* nock's C API. Any language can call it through plain FFI, since it needs no macro and no inline
 * function. These rules hold for every function.
 *
 * - A struct that starts with `size` may grow at its end. Zero it, set `size` to its sizeof, and
 *   fill in what you need. Do so for structs that nock fills in, too. Zero is always the default,
 *   and a null pointer to options means all of the defaults.
 * - The caller owns each handle that a function gives, and must free it. The functions that free a
 *   handle accept null. Arguments stay the caller's, unless a comment says otherwise.
 * - A function returns NOCK_OK or an error, which `nock_last_error` explains. After an error no
 *   output is written, and any argument that the function takes ownership of has been released.
 * - A comment names the errors that are particular to its function. Any function can also return
 *   NOCK_INVALID_ARGUMENT for a missing pointer, NOCK_OUT_OF_MEMORY, or an error of the device.
 * - `seconds` limits a wait on the host, which then ends with NOCK_TIMEOUT. A negative number means
 *   the default: the environment variable NOCK_TIMEOUT, or else five minutes.
 * - Any thread may use a `nock_data`, a `nock_encoder` or a `nock_loader`. The other handles are
 *   for one thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "nock/arrow_abi.h"
#include "nock/visibility.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version grows with each release that adds something. Nothing is ever removed or changed. */
#define NOCK_ABI_VERSION 2
/* Returns the version of the library that is loaded. */
NOCK_API uint32_t nock_abi_version(void);

typedef int32_t nock_status;
enum {
  NOCK_OK,
  NOCK_INVALID_ARGUMENT,
  NOCK_INVALID_ARRAY,      /* Imported data breaks Arrow's or DLPack's specification. */
  NOCK_COPY_REQUIRED,      /* The call needed a copy, and was not allowed to make one. */
  NOCK_UNSUPPORTED,        /* nock cannot do this with this type or on this device. */
  NOCK_OUT_OF_MEMORY,      /* Retrying can help, as it can after NOCK_TIMEOUT and NOCK_LEASED. */
  NOCK_TIMEOUT,            /* A wait on the host took too long. The data is still valid. */
  NOCK_DEVICE_UNAVAILABLE, /* The device or its driver is missing. */
  NOCK_DEVICE_LOST,        /* The device had a fatal error, and every later call on it fails. */
  NOCK_DEVICE_ERROR,       /* A call to the driver failed, but the device still works. */
  NOCK_PRODUCER_ERROR,     /* An imported stream failed, or a share has ended. */
  NOCK_LEASED,             /* The batch cannot be used until its lease is closed. */
  NOCK_MEMORY_FAULT,       /* nock found an overrun, a use after free or a double free. */
  NOCK_OTHER_ERROR
};

/* Returns the message of this thread's latest error, which is valid until its next error. */
NOCK_API const char* nock_last_error(void);
/* Returns the driver's status or the producer's errno value for the latest error, or 0. */
NOCK_API int32_t nock_last_vendor_code(void);

/* ---- Batches and columns ---- */

/* A record batch, or a single array, which is called a column. It is immutable and on one device.
 * Handles that are made from it share its memory where they can, and may outlive it. */
typedef struct nock_data nock_data;

enum { NOCK_COPY_WHEN_NEEDED, NOCK_COPY_NEVER, NOCK_COPY_ALWAYS };

enum {                             /* nock_options.flags */
       NOCK_AS_COLUMN = 1,         /* Import a single array, rather than a record batch. */
       NOCK_VALIDATE_FULL = 2,     /* Check the buffers' contents, as well as the structs. */
       NOCK_BORROWED = 4,          /* Copy the source, which is valid only during the call. */
       NOCK_RELEASE_ON_STREAM = 8, /* Consumers use only `stream`, which outlives the memory. */
       NOCK_NO_VIEWS = 16,         /* Each NOCK_NO_ flag converts that layout to another. */
       NOCK_NO_LARGE_STRINGS = 32,
       NOCK_NO_LIST_VIEWS = 64,
       NOCK_NO_LARGE_LISTS = 128,
       NOCK_NO_UNSIGNED_CODES = 256,
       /* All that cuDF's device import needs, as nock::Layouts::cudf() describes. */
       NOCK_FOR_CUDF = 16 | 64 | 128 | 256 | 512
};

/* Where a call puts its result, on which stream it works, and whether it may copy. */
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

/* What a consumer can take. nock::Accepts in "nock/options.hpp" describes the flags. */
typedef struct nock_accepts {
  size_t size;
  /* A list such as "cuda,cpu", where "cuda" is any GPU. Null means any device. */
  const char* devices;
  int32_t alignment;
  uint32_t flags;
} nock_accepts;

/* What one call did with the data: its route, the bytes that it copied, and why. */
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

/* The size of a batch or a column, and its device as an ArrowDeviceArray would state it. */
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

/* Imports a record batch, or with NOCK_AS_COLUMN any array, and then applies `options` as `nock_to`
 * does. It takes ownership of `schema` and `array`. It returns NOCK_INVALID_ARRAY if they break
 * Arrow's specification. */
NOCK_API nock_status nock_import(struct ArrowSchema* schema, struct ArrowDeviceArray* array,
                                 const nock_options* options, nock_data** out);
/* Does the same for a plain ArrowArray, which is on the CPU. */
NOCK_API nock_status nock_import_cpu(struct ArrowSchema* schema, struct ArrowArray* array,
                                     const nock_options* options, nock_data** out);
/* Imports memory that the caller holds on `options->device`, or else on the CPU. nock reads it only
 * after the work that is now queued on `options->stream`, where null is the device's default
 * stream. Malformed buffers give NOCK_INVALID_ARRAY.
 *
 * Keep the memory alive and unchanged until nock calls `release`, which may be null. nock calls it
 * once, even on failure, when no work uses the memory any more. */
NOCK_API nock_status nock_wrap(const nock_buffers* buffers, void (*release)(void* context),
                               void* context, const nock_options* options, nock_data** out);
/* Frees the handle. The memory lives on while another handle, an export or queued work uses it. */
NOCK_API void nock_release(nock_data* data);

/* Gives the data on `options->device`, and shares the memory if no copy is needed. A copy is queued
 * on `options->stream`, and the call returns without waiting for it. A copy to the CPU has finished
 * on return. Data that cannot be converted to `options->schema` gives NOCK_UNSUPPORTED. */
NOCK_API nock_status nock_to(const nock_data* data, const nock_options* options, nock_data** out);
/* Gives the data in a form that a consumer accepts, by the cheapest route. It copies and fails as
 * `nock_to` does, but ignores `options->device`. */
NOCK_API nock_status nock_offer(const nock_data* data, const nock_accepts* accepts,
                                const nock_options* options, nock_data** out);
/* Gives the route and the reason that `nock_offer` would give now, without moving anything. */
NOCK_API nock_status nock_dry_run(const nock_data* data, const nock_accepts* accepts,
                                  const nock_options* options, nock_receipt* out);
/* Gives a range of rows that shares the memory. A range past the end is cut short. A negative
 * `offset` or `length` gives NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_slice(const nock_data* data, int64_t offset, int64_t length,
                                nock_data** out);
/* Copies the rows at `indices`, a column of integers, on the data's device. Only the option
 * `stream` applies, and the host waits for the work. An index that is null or out of range gives
 * NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_take(const nock_data* data, const nock_data* indices,
                               const nock_options* options, nock_data** out);
/* Gives the column at `index`, which shares the batch's memory. An index out of range gives
 * NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_column(const nock_data* batch, int64_t index, nock_data** out);
/* Gives the column that has this name, or the struct's field at a path such as "user.age". A name
 * that matches no column, or several, gives NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_column_named(const nock_data* batch, const char* name, nock_data** out);
/* Gives a batch of the named columns, in that order. It shares their memory. Each name works as in
 * `nock_column_named`. */
NOCK_API nock_status nock_select(const nock_data* batch, const char* const* names, int64_t count,
                                 nock_data** out);
/* Makes a batch in which `columns[i]` is called `names[i]`, and then applies `options` as `nock_to`
 * does. Columns of different lengths or on different devices give NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_batch_of(const nock_data* const* columns, const char* const* names,
                                   int64_t count, const nock_options* options, nock_data** out);
/* Puts the rows of several batches, or of several columns, end to end, and applies `options` in the
 * same copy. Chunks of different types, or no chunks, give NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_join(const nock_data* const* chunks, int64_t count,
                               const nock_options* options, nock_data** out);

/* Gives the number of rows, the number of columns and the device. */
NOCK_API nock_status nock_get_info(const nock_data* data, nock_info* out);
/* Gives the receipt of the call that made `data`. */
NOCK_API nock_status nock_get_receipt(const nock_data* data, nock_receipt* out);

/* Makes `stream` wait until the data is ready. Here null is the device's default stream. */
NOCK_API nock_status nock_wait(const nock_data* data, void* stream);
/* Blocks the host until the data is ready. After NOCK_TIMEOUT the data is still valid. */
NOCK_API nock_status nock_synchronize(const nock_data* data, double seconds);

/* Exports the data without a copy. The caller must release `schema` and `array`, which may outlive
 * `data`. `schema` and `receipt` may be null. */
NOCK_API nock_status nock_export(const nock_data* data, struct ArrowSchema* schema,
                                 struct ArrowDeviceArray* array, nock_receipt* receipt);
/* Does the same with a plain ArrowArray. Data that is not on the CPU gives NOCK_COPY_REQUIRED. */
NOCK_API nock_status nock_export_cpu(const nock_data* data, struct ArrowSchema* schema,
                                     struct ArrowArray* array);
/* Exports only the schema, which has the names and the types. The caller must release it. */
NOCK_API nock_status nock_export_schema(const nock_data* data, struct ArrowSchema* out);

/* ---- Tensors ---- */

/* Tensors go in and out through DLPack. Your own dlpack.h defines this struct, and so does
 * "nock/dlpack_abi.h". */
struct DLManagedTensorVersioned;

/* Makes a column of a tensor, and takes ownership of `tensor`. Axes after the first become
 * fixed-size lists. The column shares the memory, unless the tensor is strided, or has booleans or
 * bfloat16. `options` then apply as in `nock_to`.
 *
 * The tensor is ready after the work now queued on the stream `producer`, where null is the
 * device's default stream. `mask` may be null. Otherwise it is a column of booleans, true for
 * valid, with one for each row or for each element. A malformed tensor gives NOCK_INVALID_ARRAY,
 * and one whose type Arrow lacks gives NOCK_UNSUPPORTED. */
NOCK_API nock_status nock_import_dlpack(struct DLManagedTensorVersioned* tensor, void* producer,
                                        const nock_data* mask, const nock_options* options,
                                        nock_data** out);

enum { NOCK_NO_FILL, NOCK_FILL_INTEGER, NOCK_FILL_UNSIGNED, NOCK_FILL_REAL }; /* nock_fill.kind */

/* The value that stands in for a null, such as {.kind = NOCK_FILL_REAL, .real = 0.5}. */
typedef struct nock_fill {
  int32_t kind;
  int64_t integer; /* NOCK_FILL_UNSIGNED reads this as a uint64_t. */
  double real;
} nock_fill;

enum {                           /* nock_cast.flags */
       NOCK_NAN_IS_NULL = 1,     /* Fill each NaN too. */
       NOCK_TEMPORAL_FLOATS = 2, /* Let times into a matrix of floats, which may round them. */
       NOCK_PAD_LEFT = 4,        /* Put the padding before a row's values. */
       NOCK_TRUNCATE = 8         /* Cut a row that is longer than the padded length. */
};

/* How Arrow's values become the elements of a tensor. */
typedef struct nock_cast {
  size_t size;
  /* "bool", "int8" to "int64", "uint8" to "uint64", "float16", "bfloat16", "float32" or "float64".
   * Null means the column's own type, or "float32" for a matrix. */
  const char* dtype;
  /* The value for nulls and for padding. Without one, padded rows use 0, and elsewhere a null is an
   * error. */
  nock_fill fill;
  /* In a matrix, `fills[i]` replaces `fill` for the column that is called `fill_columns[i]`. */
  const nock_fill* fills;
  const char* const* fill_columns;
  int64_t n_fills;
  /* The length of padded rows. 0 means the length of the longest row. */
  int64_t length;
  uint32_t flags;
} nock_cast;

/* The functions below export tensors, and have these rules in common.
 *
 * - The caller must call each tensor's deleter. A tensor may outlive the data that it came from.
 * - A tensor with DLPACK_FLAG_BITMASK_READ_ONLY shares the data's memory. Any other may be written.
 * - Only the options `device`, `stream` and `copy` apply. The tensor is ready for later work on
 *   `options->stream`. Without a stream, the host waits until the tensor is ready.
 * - A column of the wrong type, or a null without a fill, gives NOCK_UNSUPPORTED. A value or a fill
 *   that the tensor's type cannot hold gives NOCK_INVALID_ARGUMENT. The host waits for the work if
 *   only the device can find such a value. */

/* Exports a column with no cast and no fill. It may have numbers, booleans, or lists of them that
 * all have one length. */
NOCK_API nock_status nock_export_dlpack(const nock_data* column, const nock_options* options,
                                        struct DLManagedTensorVersioned** out);
/* Exports such a column, or one of decimals, with the type and the fill that `cast` gives. */
NOCK_API nock_status nock_export_tensor(const nock_data* column, const nock_cast* cast,
                                        const nock_options* options,
                                        struct DLManagedTensorVersioned** out);
/* Exports a boolean for each row, which is true unless the row is null. */
NOCK_API nock_status nock_export_mask(const nock_data* column, const nock_options* options,
                                      struct DLManagedTensorVersioned** out);
/* Exports the codes of a dictionary-encoded column, or of the result of `nock_encode`. */
NOCK_API nock_status nock_export_codes(const nock_data* column, const nock_cast* cast,
                                       const nock_options* options,
                                       struct DLManagedTensorVersioned** out);
/* Exports a batch's columns side by side, as one row-major matrix. Choose the columns with
 * `nock_select`. A list fills one column of the matrix for each of its numbers. */
NOCK_API nock_status nock_export_matrix(const nock_data* batch, const nock_cast* cast,
                                        const nock_options* options,
                                        struct DLManagedTensorVersioned** out);
/* Exports the elements of lists, or the bytes of strings, with int64 offsets that start at 0. Row
 * `i` is `values[offsets[i]]` up to `values[offsets[i + 1]]`, and a null row is empty. */
NOCK_API nock_status nock_export_ragged(const nock_data* column, const nock_cast* cast,
                                        const nock_options* options,
                                        struct DLManagedTensorVersioned** values,
                                        struct DLManagedTensorVersioned** offsets);
/* Exports lists padded to one length. `mask` is true where `values` has neither padding nor a null.
 * A row that is too long gives NOCK_INVALID_ARGUMENT, unless NOCK_TRUNCATE is set. */
NOCK_API nock_status nock_export_padded(const nock_data* column, const nock_cast* cast,
                                        const nock_options* options,
                                        struct DLManagedTensorVersioned** values,
                                        struct DLManagedTensorVersioned** mask);

/* ---- Encoding ---- */

/* An encoder turns strings, binaries and integers into int32 codes, which are the same on every
 * device. */
typedef struct nock_encoder nock_encoder;

/* Makes an encoder that gives each of `values` its position, or else the integer at that position
 * in `ids`, which may be null. Both columns are copied. Every other value gets the largest code
 * plus one, which is written to `unknown` unless that is null. Values that are repeated or null
 * give NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_encoder_vocabulary(const nock_data* values, const nock_data* ids,
                                             int32_t* unknown, nock_encoder** out);
/* Makes an encoder that gives a value the MurmurHash3 (x86, 32 bits, unsigned) of its bytes, modulo
 * `buckets`. An integer is hashed as a little-endian int64. `buckets` must be from 1 to 2^31. */
NOCK_API nock_status nock_encoder_hash(int64_t buckets, uint32_t seed, nock_encoder** out);
/* Frees the handle. Queued work and loaders keep what they need of the encoder. */
NOCK_API void nock_encoder_release(nock_encoder* encoder);

/* Gives a column of codes, on the device that has the data. Lists give lists of codes, and nulls
 * stay null. Only the option `stream` applies. The host waits for the work, unless the column is
 * plain integers. A type that the encoder cannot take gives NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_encode(const nock_data* column, const nock_encoder* encoder,
                                 const nock_options* options, nock_data** out);

/* ---- Leases ---- */

/* The sole right to write a batch's fixed-width columns. It owns the data while it is open. */
typedef struct nock_lease nock_lease;

/* Moves a batch's data into a lease, for writing on `options->stream`. No other thread may be using
 * `batch`, and using its data gives NOCK_LEASED until `nock_lease_close`. The lease is on a copy if
 * anybody else may still use the memory. `receipt` says which, and may be null. */
NOCK_API nock_status nock_lease_open(nock_data* batch, const nock_options* options,
                                     nock_receipt* receipt, nock_lease** out);
/* Gives the memory of a column's values, which stays the lease's. `bytes` may be null. A column
 * without a fixed width gives NOCK_UNSUPPORTED, and an index out of range NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_lease_values(nock_lease* lease, int64_t column, void** address,
                                       int64_t* bytes);
/* Does the same for the column's validity bitmap, whose first row is bit 0. A column that is not
 * nullable gives NOCK_UNSUPPORTED. */
NOCK_API nock_status nock_lease_validity(nock_lease* lease, int64_t column, void** address,
                                         int64_t* bytes);
/* Puts the data back into `batch`, and frees the lease. Any batch but the one that the lease was
 * opened on gives NOCK_INVALID_ARGUMENT. After an error the lease is still open. */
NOCK_API nock_status nock_lease_close(nock_lease* lease, nock_data* batch);
/* Frees the lease and its data. */
NOCK_API void nock_lease_discard(nock_lease* lease);

/* ---- Streams of batches ---- */

/* A sequence of batches of one type, which can be read once. */
typedef struct nock_reader nock_reader;

/* Imports an Arrow stream, and takes ownership of `source`. `options` apply to each batch as it is
 * read, so their stream must outlive the reader. A malformed stream gives NOCK_INVALID_ARRAY. */
NOCK_API nock_status nock_reader_import(struct ArrowDeviceArrayStream* source,
                                        const nock_options* options, nock_reader** out);
/* Does the same for a plain ArrowArrayStream, which is on the CPU. */
NOCK_API nock_status nock_reader_import_cpu(struct ArrowArrayStream* source,
                                            const nock_options* options, nock_reader** out);
/* Makes a reader that shares the memory of `count` batches. No batches, or batches of different
 * types, give NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_reader_of(const nock_data* const* batches, int64_t count,
                                    nock_reader** out);
/* Gives the next batch, which may outlive the reader, or null at the end. If the producer fails,
 * this call and every later one return NOCK_PRODUCER_ERROR. */
NOCK_API nock_status nock_reader_next(nock_reader* reader, nock_data** out);
/* Exports the batches' schema. The caller must release it. */
NOCK_API nock_status nock_reader_schema(const nock_reader* reader, struct ArrowSchema* out);
/* Frees the reader, and releases its source. */
NOCK_API void nock_reader_release(nock_reader* reader);

/* Takes ownership of `reader`, and turns it into an Arrow stream that the caller must release. */
NOCK_API nock_status nock_reader_export(nock_reader* reader, struct ArrowDeviceArrayStream* out);
/* Does the same with a plain ArrowArrayStream. Batches that are not on the CPU give
 * NOCK_COPY_REQUIRED. */
NOCK_API nock_status nock_reader_export_cpu(nock_reader* reader, struct ArrowArrayStream* out);
/* Takes ownership of `reader`, and acts as the producer of an async stream, on this thread, until
 * the stream ends, fails or is cancelled. It waits at most `seconds` for each of the consumer's
 * requests. It reports errors to `handler`, and releases `handler` before it returns. A handler
 * that lacks a callback gives NOCK_INVALID_ARGUMENT. */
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

/* The fields mean what they do in nock::LoadOptions, which "nock/loader.hpp" describes. */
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
  /* The column `encoder_columns[i]` becomes the codes that `encoders[i]` gives. The encoders stay
   * the caller's. */
  const nock_encoder* const* encoders;
  const char* const* encoder_columns;
  int64_t n_encoders;
} nock_load_options;

/* Gives a reader whose batches are copied to `device` ahead of time. It takes ownership of
 * `source`, which another thread then reads. Releasing the reader waits for any call to `source`
 * that is under way. A size out of range, or the name of a missing column, gives
 * NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_load(struct ArrowArrayStream* source, const char* device,
                               const nock_load_options* options, nock_reader** out);

/* A loader for several passes over the data. The passes share its cache, and a code means the same
 * in all of them. Any thread may use a loader. */
typedef struct nock_loader nock_loader;

/* Makes a loader, which reads nothing yet. `options->epoch` does not apply. A size out of range
 * gives NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_loader_create(const char* device, const nock_load_options* options,
                                        nock_loader** out);
/* Starts pass number `epoch` as `nock_load` does. It takes ownership of `source`, which may be on
 * any device. */
NOCK_API nock_status nock_loader_read(const nock_loader* loader, nock_reader* source,
                                      uint64_t epoch, nock_reader** out);
/* Frees the handle. The loader's readers go on working. */
NOCK_API void nock_loader_release(nock_loader* loader);

/* The consumer of an async stream. Releasing it or its reader before the end cancels the stream. */
typedef struct nock_receiver nock_receiver;

/* Makes a receiver that requests at most `credit` batches ahead of its reader. Give `handler` to
 * one producer, which must release it. A `credit` below 1 gives NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_receiver_create(int64_t credit,
                                          struct ArrowAsyncDeviceStreamHandler** handler,
                                          nock_receiver** out);
/* Waits for the schema, and gives the one reader. `seconds` limits this wait, and that of each
 * `nock_reader_next`. Either call can be retried after NOCK_TIMEOUT. */
NOCK_API nock_status nock_receiver_reader(nock_receiver* receiver, double seconds,
                                          const nock_options* options, nock_reader** out);
/* Frees the handle. A reader that it has given goes on working. */
NOCK_API void nock_receiver_release(nock_receiver* receiver);

/* ---- Other processes and other devices ---- */

/* Gives the names of the devices that can be used now, such as "cpu,cuda:0,cuda_host:0". Software
 * devices such as "sim" are left out. The text is nock's, as `nock_stats_json` describes. */
NOCK_API nock_status nock_list_devices(const char** out);

/* A share keeps a batch's memory for other processes: until the share is released, and then until
 * every importer has released the batch or died. */
typedef struct nock_share nock_share;

/* Shares a batch with other processes of the same user on this host. The batch is first copied to
 * an allocation of its own. Only the options `device`, `stream` and `copy` apply. `receipt` may be
 * null. A device that cannot share memory gives NOCK_UNSUPPORTED. */
NOCK_API nock_status nock_share_create(const nock_data* batch, const nock_options* options,
                                       nock_receipt* receipt, nock_share** out);
/* Gives the bytes to pass to `nock_open_shared`, which are valid while the share is. */
NOCK_API nock_status nock_share_descriptor(const nock_share* share, const void** bytes,
                                           size_t* size);
/* Frees the handle. Importers keep the batches that they have opened. */
NOCK_API void nock_share_release(nock_share* share);
/* Opens the batch that another process shares, and waits on the host until it is ready. Bytes that
 * are not a descriptor give NOCK_INVALID_ARGUMENT, and a share that has ended NOCK_PRODUCER_ERROR.
 * Another host, or a GPU that is not visible here, gives NOCK_DEVICE_UNAVAILABLE. */
NOCK_API nock_status nock_open_shared(const void* descriptor, size_t size, double seconds,
                                      nock_data** out);

/* The functions through which nock reads arrays on a kind of device that it has no backend for. Any
 * thread may call them. Each returns 0 or an errno value. */
typedef struct nock_device_callbacks {
  size_t size;
  void* context;
  /* Returns ETIMEDOUT if the event has not fired within `seconds`, which can be 0. */
  int (*wait)(void* context, int64_t device_id, void* sync_event, double seconds);
  /* Copies `bytes` bytes into `out`, starting at byte `offset` of a buffer. `buffer` is the
   * producer's own pointer, unchanged, so it can be a handle rather than an address. */
  int (*read)(void* context, int64_t device_id, const void* buffer, int64_t offset, int64_t bytes,
              void* out);
} nock_device_callbacks;

/* Makes nock read arrays of this device type through `callbacks`, if they are imported from now on.
 * The struct is copied, and its `context` stays the caller's. Null removes the callbacks. The CPU's
 * type, or a missing callback, gives NOCK_INVALID_ARGUMENT. */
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
  /* Frees memory from `allocate`, once no queued work uses it. */
  void (*deallocate)(void* context, void* memory, int64_t bytes);
  /* Runs once the allocator has been replaced and its last block is back. It may be null. */
  void (*release)(void* context);
} nock_allocator;

/* Makes the device's pool get its memory from `allocator`. The struct is copied, and its `context`
 * must stay valid until `release` runs. Null restores the default. An allocator without `allocate`
 * or `deallocate` gives NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_set_allocator(const char* device, const nock_allocator* allocator);
/* Limits the device's pool to `cap` bytes in all, of which at most `retain` are idle. A negative
 * number means the default. */
NOCK_API nock_status nock_set_pool_limits(const char* device, int64_t cap, int64_t retain);
/* Limits the quarantine, where released memory waits until no queued work can use it. `own` is for
 * bytes that nock allocated, and `producers` for imported bytes. A negative number means the
 * default. nock::QuarantineLimits in "nock/memory.hpp" says what happens past a limit. */
NOCK_API nock_status nock_set_quarantine_limits(const char* device, int64_t own, int64_t producers);
/* Waits until the quarantine is empty, and then frees all idle memory. It returns
 * NOCK_INVALID_ARGUMENT while a `nock_hold` exists. */
NOCK_API nock_status nock_trim(double seconds);

/* Allocates device memory on `options->device`, or else on the current GPU. The caller must pass it
 * to `nock_deallocate`. With `options->stream`, only that stream may use it. `name` is for checked
 * mode's reports, and may be null. The CPU as the device gives NOCK_INVALID_ARGUMENT. */
NOCK_API nock_status nock_allocate(size_t bytes, const char* name, const nock_options* options,
                                   void** out);
/* Frees memory from `nock_allocate`, which queued work may still be using. A second free gives
 * NOCK_MEMORY_FAULT. */
NOCK_API nock_status nock_deallocate(void* memory);
/* Waits for the devices, and inspects the memory that was allocated under NOCK_MEMCHECK. It returns
 * NOCK_MEMORY_FAULT if it finds an overrun or a use after free. */
NOCK_API nock_status nock_verify_memory(double seconds);

/* While a hold exists, nock makes no call that would invalidate a CUDA graph capture. */
typedef struct nock_hold nock_hold;
/* Starts a hold. */
NOCK_API nock_status nock_hold_collections(nock_hold** out);
/* Ends the hold, and frees the handle. */
NOCK_API void nock_hold_release(nock_hold* hold);

/* ---- Telemetry ---- */

/* The counters of the whole process. nock::Stats in "nock/stats.hpp" describes them. */
typedef struct nock_stats {
  size_t size;
  int64_t bytes_to_device, bytes_to_host, bytes_on_device, bytes_on_host;
  int64_t host_waits, host_wait_ns, timeouts, device_losses, release_errors;
  int64_t live_bytes, quarantined_bytes, reserved_bytes, staging_bytes;
  int64_t pool_hits, pool_misses, collections;
  int64_t live_imports, live_exports, double_releases;
  int64_t fallbacks; /* `nock_stats_json` has the count for each reason. */
} nock_stats;

/* Gives a copy of the counters. It calls no driver. */
NOCK_API nock_status nock_get_stats(nock_stats* out);
/* Gives the counters as JSON. The text is nock's, so do not free it. It is valid until this thread
 * next calls this function, `nock_list_exports` or `nock_list_devices`. */
NOCK_API nock_status nock_stats_json(const char** out);
/* Gives a line for each export that is not yet released, or was released twice. The text is nock's,
 * as `nock_stats_json` describes. */
NOCK_API nock_status nock_list_exports(const char** out);

enum { NOCK_LOG_INFO = 1, NOCK_LOG_WARNING, NOCK_LOG_ERROR };
/* Sends log messages to `callback`, which may run on any thread and must not call nock. `message`
 * is valid only during the call, and `context` stays the caller's. Null turns logging off. */
NOCK_API nock_status nock_set_log_callback(void (*callback)(void* context, int32_t level,
                                                            const char* message),
                                           void* context);

#ifdef __cplusplus
}
#endif
