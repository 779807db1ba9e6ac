/* Producers and consumers for `nock check library.so:symbol`. */
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "nock/arrow_abi.h"

/* NOLINTBEGIN(misc-use-internal-linkage): `nock check` finds them by name */
static const int32_t values[] = {1, 2, 3};
static const void* buffers[] = {NULL, values};

static void release_schema(struct ArrowSchema* schema) { schema->release = NULL; }
static void release_array(struct ArrowArray* array) { array->release = NULL; }

static void fill_schema(struct ArrowSchema* schema) {
  *schema = (struct ArrowSchema){.format = "i", .release = release_schema};
}

static void fill_all_but_reserved(struct ArrowDeviceArray* out) {
  out->array = (struct ArrowArray){
      .length = 3, .n_buffers = 2, .buffers = buffers, .release = release_array};
  out->device_type = ARROW_DEVICE_CPU;
  out->device_id = -1;
  out->sync_event = NULL;
}

int forgets_reserved(struct ArrowSchema* schema, struct ArrowDeviceArray* out) {
  fill_schema(schema);
  fill_all_but_reserved(out);
  return 0;
}

int make_array(struct ArrowSchema* schema, struct ArrowDeviceArray* out) {
  memset(out, 0, sizeof *out);
  return forgets_reserved(schema, out);
}

int points_into_itself(struct ArrowSchema* schema, struct ArrowDeviceArray* out) {
  make_array(schema, out);
  out->array.private_data = out;
  return 0;
}

static int get_schema(struct ArrowDeviceArrayStream* stream, struct ArrowSchema* out) {
  (void)stream;
  fill_schema(out);
  return 0;
}

static int get_next(struct ArrowDeviceArrayStream* stream, struct ArrowDeviceArray* out) {
  memset(out, 0, sizeof *out);
  if (stream->private_data) fill_all_but_reserved(out);
  stream->private_data = NULL;
  return 0;
}

static const char* get_last_error(struct ArrowDeviceArrayStream* stream) {
  (void)stream;
  return NULL;
}

static void release_stream(struct ArrowDeviceArrayStream* stream) { stream->release = NULL; }

int make_stream(struct ArrowDeviceArrayStream* out) {
  *out = (struct ArrowDeviceArrayStream){ARROW_DEVICE_CPU, get_schema,     get_next,
                                         get_last_error,   release_stream, (void*)buffers};
  return 0;
}

int take_array(struct ArrowSchema* schema, struct ArrowDeviceArray* array) {
  if (array->array.length == 0) return EINVAL;
  schema->release(schema);
  array->array.release(&array->array);
  return 0;
}

int keeps_schema(struct ArrowSchema* schema, struct ArrowDeviceArray* array) {
  (void)schema;
  array->array.release(&array->array);
  return 0;
}

int take_stream(struct ArrowDeviceArrayStream* stream) {
  struct ArrowDeviceArray chunk;
  int code;
  while ((code = stream->get_next(stream, &chunk)) == 0 && chunk.array.release) {
    chunk.array.release(&chunk.array);
  }
  stream->release(stream);
  return code;
}

static int (*holds_gil)(void);
static void (*release_in_python)(struct ArrowArray*);

static void release_with_gil_only(struct ArrowArray* array) {
  if (!holds_gil()) abort();
  release_in_python(array);
}

/* Makes the array's release crash without the GIL, as pylibcudf's does. */
void demand_gil(struct ArrowArray* array, int (*check)(void)) {
  holds_gil = check;
  release_in_python = array->release;
  array->release = release_with_gil_only;
}
/* NOLINTEND(misc-use-internal-linkage) */
