#include "memory/checked/inspection.hpp"

namespace nock::detail {

Inspection::Inspection(Backend& backend, std::vector<const CheckedBuffer*> buffers)
    : buffers_(std::move(buffers)) {
  using enum CheckedBuffer::Part;
  std::vector<ByteRange> ranges;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    for (const auto part : {before, after, contents, poison}) {
      ByteRange range = buffers_[i]->range(part);
      if (range.bytes == 0) continue;
      ranges.push_back(std::move(range));
      subjects_.emplace_back(i, part);
    }
  }
  if (!ranges.empty()) check_.emplace(BoundStream::after(nullptr, backend, {}), ranges);
}

std::vector<Inspection::Found> Inspection::findings() const {
  std::vector<Found> found;
  if (!check_) return found;
  await_uncounted(check_->event());
  for (std::size_t i = 0; i < subjects_.size(); ++i) {
    const auto [buffer, part] = subjects_[i];
    if (auto damage = buffers_[buffer]->damage(part, check_->result(i)))
      found.push_back({buffer, part, std::move(*damage)});
  }
  return found;
}

}  // namespace nock::detail
