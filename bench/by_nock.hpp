/// Turns the benchmarks' tables into nock batches.
#pragma once

#include "nock/nock.hpp"
#include "tables.hpp"

namespace nock::bench {

/// Returns a batch that shares the table's memory, so the table must outlive it.
inline Batch imported(const Table& table) {
  ArrowSchema schema{};
  ArrowArray array{};
  table.export_to(&schema, &array);
  return Batch::import(&schema, &array);
}

}  // namespace nock::bench
