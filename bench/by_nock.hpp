#pragma once

#include "nock/nock.hpp"
#include "tables.hpp"

namespace nock::bench {

/// Shares the table's memory.
inline Batch imported(const Table& table) {
  ArrowSchema schema{};
  ArrowArray array{};
  table.export_to(&schema, &array);
  return Batch::import(&schema, &array);
}

}  // namespace nock::bench
