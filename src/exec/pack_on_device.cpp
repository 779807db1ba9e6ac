/// Runs copy operations on a device, through the copy engine or the copy kernel.
#include <algorithm>

#include "exec/pack.hpp"
#include "telemetry/audit_log.hpp"

namespace nock::detail {
namespace {

/// A call to the copy engine costs about as much as moving this many bytes, so smaller operations
/// share one kernel launch, unless there are only a few.
constexpr int64_t worth_a_call = 512 * kib;
constexpr std::size_t few_ops = 3;

/// Tells the audit about a copy made by a kernel, which a vendor's tracing does not see as a copy.
/// Padding is counted with the bytes before it.
void note_kernel_copy(std::span<const CopyOp> ops, std::span<const CopyOp> tiles, std::byte* out,
                      Backend& backend) {
  const auto read = std::ranges::find_if(ops, &CopyOp::source);
  int64_t bytes = 0;
  for (const CopyOp& tile : tiles) bytes += tile.size;
  note_copy({read == ops.end() ? Space::device : backend.locate(read->source).space,
             backend.locate(out).space, bytes, false});
}

}  // namespace

void pack_on_device(std::span<const CopyOp> ops, int64_t begin, int64_t end, std::byte* out,
                    Submission& work) {
  ops = ops_between(ops, begin, end);
  Backend& backend = *work.stream().backend;
  const bool few_copies = ops.size() <= few_ops && std::ranges::all_of(ops, [](const CopyOp& op) {
                            return op.kind == CopyKind::copy;
                          });
  // Each tile gets a thread block.
  const int64_t tile = round_up(std::clamp((end - begin) / 1024, 16 * kib, 256 * kib), kib);

  std::vector<CopyOp> tiles;
  for (const CopyOp& whole : ops) {
    const CopyOp op = clip(whole, begin, end);
    if (op.kind == CopyKind::copy &&
        (!backend.kernels() || few_copies || op.size >= worth_a_call)) {
      work.copy(out + (op.at - begin), op.source, op.size);
      continue;
    }
    for (int64_t at = op.at; at < op.at + op.size; at += tiles.back().size) {
      tiles.push_back(clip(op, at, round_up(at + 1, tile)));
      tiles.back().at -= begin;
    }
  }
  if (tiles.empty()) return;
  if (is_audited()) note_kernel_copy(ops, tiles, out, backend);
  work.launch(CopyArgs{work.scratch().copy_of(tiles).data(), std::ssize(tiles), out});
}

}  // namespace nock::detail
