#include "transfer/plan/plan.hpp"

#include <algorithm>

#include "transfer/plan/planner.hpp"

namespace nock::detail {

Plan plan_copy(const FieldPtr& field, std::span<const Array* const> chunks, PlanSource& source,
               const PlanOptions& options, Array& out) {
  std::vector<Segment> segments;
  segments.reserve(chunks.size());
  for (const Array* chunk : chunks) segments.push_back(Segment::whole(*chunk));
  return Planner{source, options}.run(field, segments, out);
}

void Plan::bind(std::span<const BlockPtr> blocks) const noexcept {
  std::size_t index = 0;
  int64_t block_begin = 0;
  for (const auto& [buffer, at] : placements) {
    if (at >= block_ends[index]) block_begin = block_ends[index++];
    buffer->data = blocks[index]->shared_data() + (at - block_begin);
    buffer->owner = blocks[index];
  }
}

std::span<const CopyOp> ops_between(std::span<const CopyOp> ops, int64_t begin,
                                    int64_t end) noexcept {
  const auto first = std::ranges::upper_bound(ops, begin, {}, &CopyOp::at) - 1;
  return {first, std::find_if(first, ops.end(), [&](const CopyOp& p) { return p.at >= end; })};
}

}  // namespace nock::detail
