/// Plans the copy of validity bitmaps and booleans.
#include <algorithm>

#include "transfer/plan/planner.hpp"
#include "types/bitmap.hpp"

namespace nock::detail {
namespace {

/// Joins runs of bits. A byte that two runs share is made on the host, so that no two copy
/// operations write it.
class BitWriter {
 public:
  explicit BitWriter(Planner& planner) : planner_(planner) {}

  /// Appends `count` bits, starting at bit `first`. A missing bitmap stands for ones.
  void append(const Buffer& bitmap, int64_t first, int64_t count, bool is_last) {
    const int64_t head = carried_ == 0 ? 0 : std::min(8 - carried_, count);
    carry(bitmap, first, head);
    first += head;
    count -= head;
    const int64_t tail = is_last && bitmap.data ? 0 : count % 8;
    emit_run(bitmap, first, count - tail);
    carry(bitmap, first + count - tail, tail);
    if (is_last) flush();
  }

 private:
  void emit_run(const Buffer& bitmap, int64_t first, int64_t count) {
    if (count == 0) return;
    if (!bitmap.data) return planner_.emit_fill(0xff, count / 8);
    const std::byte* from = bitmap.data + (first / 8);
    if (first % 8 == 0) {
      planner_.emit_copy(from, count / 8);
      from += count / 8;
      count %= 8;
    }
    planner_.emit({.kind = CopyKind::bits,
                   .source = from,
                   .delta = first % 8,
                   .limit = count,
                   .size = ceil_div(count, 8)});
  }

  void carry(const Buffer& bitmap, int64_t first, int64_t count) {
    if (count == 0) return;
    Validity bits{nullptr, first % 8};
    if (bitmap.data) {
      bits.bits = planner_.source().read(bitmap, first / 8, ceil_div(bits.first + count, 8));
    }
    for (int64_t i = 0; i < count; ++i) byte_ |= int64_t{bits[i] ? 1 : 0} << carried_++;
    if (carried_ == 8) flush();
  }

  void flush() {
    if (carried_ > 0) planner_.emit_fill(byte_, 1);
    byte_ = 0;
    carried_ = 0;
  }

  Planner& planner_;
  int64_t byte_ = 0;
  int64_t carried_ = 0;
};

int64_t nulls_in(Planner& planner, const Segment& segment) {
  const int64_t known = segment.array->null_count.get();
  if (known == 0 || segment.length == 0) return 0;
  if (known > 0 && segment.is_whole()) return known;
  // Counting would wait for the device, and often nobody asks.
  if (!planner.source().is_pageable() || !planner.options().counts_nulls) return NullCount::unknown;
  return segment.length - count_set_bits(segment.buffer(0).data, segment.first, segment.length);
}

}  // namespace

void plan_bits(Planner& planner, const Node& node, std::size_t buffer) {
  planner.emit_buffer(node.out.buffers[buffer], [&] {
    BitWriter writer{planner};
    int64_t left = node.out.length;
    for (const Segment& segment : node.segments) {
      if (segment.length == 0) continue;
      left -= segment.length;
      writer.append(segment.buffer(buffer), segment.first, segment.length, left == 0);
    }
  });
}

void plan_validity(Planner& planner, const Node& node) {
  int64_t total = 0;
  for (const Segment& segment : node.segments) {
    const int64_t nulls = nulls_in(planner, segment);
    total = nulls < 0 || total < 0 ? NullCount::unknown : total + nulls;
  }
  node.out.null_count = total;
  if (total != 0) plan_bits(planner, node, 0);
}

}  // namespace nock::detail
