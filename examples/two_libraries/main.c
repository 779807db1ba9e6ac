/* Passes GPU batches both ways between two libraries, and checks that nock copied nothing. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "libraries.h"

enum { SKIPPED = 77 };

int main(void) {
  const char* missing = with_nock_missing_gpu();
  if (missing) {
    puts(missing);
    return getenv("NOCK_REQUIRE_GPU") ? EXIT_FAILURE : SKIPPED;  // NOLINT(concurrency-mt-unsafe)
  }

  const int64_t rows = 10000000;
  struct ArrowSchema schema;
  struct ArrowSchema tail_schema;
  struct ArrowDeviceArray array;
  struct ArrowDeviceArray tail;
  int64_t last_two = 0;
  int64_t ones = 0;
  int64_t copied = 0;
  if (by_hand_count(rows, &schema, &array) ||
      with_nock_tail(&schema, &array, rows - 2, &tail_schema, &tail) ||
      by_hand_sum(&tail_schema, &tail, &last_two) || with_nock_ones(rows, &schema, &array) ||
      by_hand_sum(&schema, &array, &ones) || with_nock_finish(&copied)) {
    return EXIT_FAILURE;
  }
  printf("Sums: %" PRId64 " and %" PRId64 ". Bytes copied: %" PRId64 ".\n", last_two, ones, copied);
  return last_two == (2 * rows) - 3 && ones == rows * 0x01010101 && copied == 0 ? EXIT_SUCCESS
                                                                                : EXIT_FAILURE;
}
