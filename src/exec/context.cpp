#include "exec/context.hpp"

#include "base/job.hpp"
#include "exec/pack.hpp"
#include "memory/checked/checker.hpp"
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

ExecContext::ExecContext(const DeviceArray& source, const StreamRef& stream)
    : location_(source.location),
      stream_(stream_for(source, stream)),
      scratch_(Pool::of(*stream_.backend, is_on_host() ? Space::pageable : Space::pinned)),
      work_(scratch_.keep_alive()) {}

Buffer ExecContext::allocate(int64_t bytes, std::string_view name) {
  if (bytes == 0) return {};
  const auto mode = memcheck::mode();
  const BlockPtr block = mode == memcheck::Mode::off || bytes > max_bytes
                             ? Pool::of(*location_.backend, location_.space)
                                   .allocate(bytes, is_on_host() ? nullptr : &stream_)
                             : allocate_checked(mode, *location_.backend, location_.space,
                                                {{std::string{name}, bytes, buffer_alignment}},
                                                SourceLine::unknown())[0];
  work_.add(block);
  count_copy(location_.space, location_.space, round_up(bytes, buffer_alignment));
  if (!is_on_host())
    note_copy({location_.space, location_.space, round_up(bytes, buffer_alignment), false});
  return {block->data(), bytes, block};
}

std::byte* ExecContext::send(std::span<std::byte> table) {
  if (is_on_host() || table.empty()) return table.data();
  const BlockPtr block =
      Pool::of(*stream_.backend, Space::device).allocate_quietly(std::ssize(table), &stream_);
  work_.add(block);
  awaited_.reset();
  stream_.backend->copy(block->data(), table.data(), std::ssize(table), stream_.handle);
  return block->data();
}

void ExecContext::run(const TensorWork& work) {
  if (blocks_of(work) == 0) return;
  awaited_.reset();
  stream_.backend->kernels()->run(work, stream_.handle);
}

void ExecContext::run(const CopyOp& op, std::byte* out) {
  if (op.size == 0) return;
  awaited_.reset();
  if (!is_on_host()) return pack_on_device({&op, 1}, 0, op.size, out, stream_, scratch_);
  constexpr int64_t task_bytes = 128 * kib;
  parallel_for(ceil_div(op.size, task_bytes), [&](int64_t task) {
    const int64_t begin = task * task_bytes;
    pack_on_host({&op, 1}, begin, std::min(op.size, begin + task_bytes), out + begin,
                 Stores::cached);
  });
}

void ExecContext::await(const char* what) {
  if (is_on_host()) return;
  awaited_ = stream_.record();
  synchronize(awaited_, what);
}

void ExecContext::await_table(const char* what, std::byte* table, const std::byte* sent,
                              int64_t bytes) {
  if (!is_on_host()) stream_.backend->copy(table, sent, bytes, stream_.handle);
  await(what);
}

EventPtr ExecContext::finish() {
  EventPtr event = is_on_host() || awaited_ ? awaited_ : stream_.record();
  work_.ends_with(event);
  return event;
}

}  // namespace nock::detail
