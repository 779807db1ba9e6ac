#include "exec/context.hpp"

#include "base/job.hpp"
#include "exec/pack.hpp"
#include "telemetry/audit_log.hpp"
#include "telemetry/counters.hpp"

namespace nock::detail {

namespace {

BoundStream stream_for(const DeviceArray& source, const StreamRef& stream) {
  Backend& backend = source.location.require_backend();
  source.probe();
  if (!is_host(source.location.space)) return BoundStream::after(source.ready, backend, stream);
  source.synchronize();
  return {ResolvedDevice::cpu().backend, nullptr};
}

}  // namespace

ExecContext::ExecContext(const DeviceArray& source, const StreamRef& stream, const char* name)
    : Submission(stream_for(source, stream)),
      range_(name),
      space_(source.location.space),
      allocator_(*source.location.backend, space_) {}

PoolOptions ExecContext::pool_options() const noexcept {
  return {.first_stream = is_on_host() ? nullptr : &stream()};
}

void ExecContext::count_result(int64_t bytes) const {
  const int64_t padded = round_up(bytes, buffer_alignment);
  count_copy(space_, space_, padded);
  if (!is_on_host()) note_copy({space_, space_, padded, false});
}

Buffer ExecContext::allocate(int64_t bytes, std::string_view name) {
  if (bytes == 0) return {};
  const BlockPtr block =
      allocator_.allocate({std::string{name}, bytes, buffer_alignment}, pool_options());
  keep(block);
  count_result(bytes);
  return {block->data(), bytes, block};
}

std::vector<BlockPtr> ExecContext::allocate(const std::vector<BufferRequest>& requests) {
  if (requests.empty()) return {};
  std::vector<BlockPtr> blocks = allocator_.allocate(requests, pool_options());
  for (const BlockPtr& block : blocks) keep(block);
  for (const BufferRequest& request : requests) count_result(request.bytes);
  return blocks;
}

void ExecContext::keep(const Array& array) {
  for_each_buffer(array, [&](const Buffer& buffer) { keep(buffer); });
}

void ExecContext::run(const CopyOp& op, std::byte* out) {
  if (op.size == 0) return;
  if (!is_on_host()) return pack_on_device({&op, 1}, 0, op.size, out, *this);
  parallel_for(ceil_div(op.size, host_task_bytes), [&](int64_t task) {
    const int64_t begin = task * host_task_bytes;
    pack_on_host({&op, 1}, begin, std::min(op.size, begin + host_task_bytes), out + begin,
                 Stores::cached);
  });
}

}  // namespace nock::detail
