#include "exec/context.hpp"

#include "base/job.hpp"
#include "exec/pack.hpp"
#include "memory/checked/checker.hpp"
#include "telemetry/audit_log.hpp"
#include "telemetry/counters.hpp"

namespace nock::detail {
namespace {

Queue queue_for(const DeviceArray& source, const StreamRef& stream) {
  Backend& backend = source.place.require_backend();
  source.probe();
  if (!is_host(source.place.space)) return Queue::after(source.ready, backend, stream);
  source.synchronize();
  return {Place::cpu().backend, nullptr};
}

}  // namespace

ExecContext::ExecContext(const DeviceArray& source, const StreamRef& stream)
    : place_(source.place),
      queue_(queue_for(source, stream)),
      scratch_(Pool::of(*queue_.backend, is_on_host() ? Space::pageable : Space::pinned)),
      work_(scratch_.in_flight()) {}

Buffer ExecContext::allocate(int64_t bytes, std::string_view name) {
  if (bytes == 0) return {};
  const auto mode = memcheck::mode();
  const BlockPtr block = mode == memcheck::Mode::off || bytes > max_bytes
                             ? Pool::of(*place_.backend, place_.space)
                                   .allocate(bytes, is_on_host() ? nullptr : &queue_)
                             : allocate_checked(mode, *place_.backend, place_.space,
                                                {{std::string{name}, bytes, buffer_alignment}},
                                                SourceLine::unknown())[0];
  work_.add(block);
  count_copy(place_.space, place_.space, round_up(bytes, buffer_alignment));
  if (!is_on_host())
    note_copy({place_.space, place_.space, round_up(bytes, buffer_alignment), false});
  return {block->data(), bytes, block};
}

std::byte* ExecContext::send(std::span<std::byte> table) {
  if (is_on_host() || table.empty()) return table.data();
  const BlockPtr block =
      Pool::of(*queue_.backend, Space::device).allocate_quietly(std::ssize(table), &queue_);
  work_.add(block);
  awaited_.reset();
  queue_.backend->copy(block->data(), table.data(), std::ssize(table), queue_.handle);
  return block->data();
}

void ExecContext::run(const TensorWork& work) {
  if (blocks_of(work) == 0) return;
  awaited_.reset();
  queue_.backend->kernels()->run(work, queue_.handle);
}

void ExecContext::run(const Piece& piece, std::byte* out) {
  if (piece.size == 0) return;
  awaited_.reset();
  if (!is_on_host()) return pack_on_device({&piece, 1}, 0, piece.size, out, queue_, scratch_);
  constexpr int64_t task_bytes = 128 * kib;
  parallel_for(ceil_div(piece.size, task_bytes), [&](int64_t task) {
    const int64_t begin = task * task_bytes;
    pack_on_host({&piece, 1}, begin, std::min(piece.size, begin + task_bytes), out + begin,
                 Stores::cached);
  });
}

void ExecContext::await(const char* what) {
  if (is_on_host()) return;
  awaited_ = queue_.record();
  synchronize(awaited_, what);
}

void ExecContext::await_table(const char* what, std::byte* table, const std::byte* sent,
                              int64_t bytes) {
  if (!is_on_host()) queue_.backend->copy(table, sent, bytes, queue_.handle);
  await(what);
}

FencePtr ExecContext::finish() {
  FencePtr fence = is_on_host() || awaited_ ? awaited_ : queue_.record();
  work_.ends_with(fence);
  return fence;
}

}  // namespace nock::detail
