#include "transfer/plan/plan.hpp"

#include "transfer/plan/planner.hpp"

namespace nock::detail {

Plan plan_copy(const FieldPtr& field, std::span<const Array* const> chunks, PlanSource& source,
               const PlanOptions& options, Array& out) {
  std::vector<Segment> segments;
  segments.reserve(chunks.size());
  for (const Array* chunk : chunks) segments.push_back(Segment::whole(*chunk));
  return Planner{source, options}.run(field, segments, out);
}

std::vector<BufferRequest> Plan::blocks() const {
  std::vector<BufferRequest> requests(block_ends.size());
  for (std::size_t i = 0; i < requests.size(); ++i)
    requests[i].bytes = block_ends[i] - (i == 0 ? 0 : block_ends[i - 1]);
  return requests;
}

void Plan::bind(std::span<const BlockPtr> blocks) const noexcept {
  std::size_t index = 0;
  int64_t block_begin = 0;
  for (const auto& [buffer, at] : placements) {
    if (at >= block_ends[index]) block_begin = block_ends[index++];
    buffer->data = blocks[index]->reader_data() + (at - block_begin);
    buffer->owner = blocks[index];
  }
}

}  // namespace nock::detail
