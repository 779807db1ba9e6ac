/* A batch of one column, for the manual's examples in C++. */
#pragma once

#include <nock/nock.h>
#include <stdlib.h>

static const double fare_values[] = {9.5, 52.0};

static void produce(struct ArrowSchema* schema, struct ArrowArray* array,
                    struct ArrowArrayStream* stream) {
  const void* values[] = {NULL, fare_values};
  const nock_buffers column = {sizeof column, "g", "fare", 2, 0, 2, values};
  const nock_buffers* columns[] = {&column};
  const nock_buffers root = {sizeof root, "+s", "", 2, 0, 1, values, 1, columns};
  nock_data* batch = NULL;
  nock_reader* reader = NULL;
  if (nock_wrap(&root, NULL, NULL, NULL, &batch) || nock_export_cpu(batch, schema, array) ||
      nock_reader_of((const nock_data* const*)&batch, 1, &reader) ||
      nock_reader_export_cpu(reader, stream)) {
    abort();
  }
  nock_release(batch);
}
