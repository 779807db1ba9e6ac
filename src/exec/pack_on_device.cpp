#include <algorithm>

#include "exec/pack.hpp"
#include "telemetry/audit_log.hpp"

namespace nock::detail {
namespace {

/// A call to the copy engine costs about as much as moving this much, so smaller pieces share
/// one kernel launch, unless there are few.
constexpr int64_t worth_a_call = 512 * kib;
constexpr std::size_t few_pieces = 3;

/// A vendor's tracing sees no copy in a kernel. Padding counts with the bytes that it follows.
void note_kernel_copy(std::span<const Piece> pieces, std::span<const Piece> tiles, std::byte* out,
                      Backend& backend) {
  const auto read = std::ranges::find_if(pieces, &Piece::source);
  int64_t bytes = 0;
  for (const Piece& tile : tiles) bytes += tile.size;
  note_copy({read == pieces.end() ? Space::device : backend.locate(read->source).space,
             backend.locate(out).space, bytes, false});
}

}  // namespace

void pack_on_device(std::span<const Piece> pieces, int64_t begin, int64_t end, std::byte* out,
                    const BoundStream& stream, Scratch& scratch) {
  pieces = pieces_between(pieces, begin, end);
  Kernels* kernels = stream.backend->kernels();
  const bool few_copies =
      pieces.size() <= few_pieces &&
      std::ranges::all_of(pieces, [](const Piece& piece) { return piece.op == Op::copy; });
  // Each tile gets a thread block.
  const int64_t tile = round_up(std::clamp((end - begin) / 1024, 16 * kib, 256 * kib), kib);

  std::vector<Piece> tiles;
  for (const Piece& whole : pieces) {
    const Piece piece = clip(whole, begin, end);
    if (piece.op == Op::copy && (!kernels || few_copies || piece.size >= worth_a_call)) {
      stream.backend->copy(out + (piece.at - begin), piece.source, piece.size, stream.handle);
      continue;
    }
    for (int64_t at = piece.at; at < piece.at + piece.size; at += tiles.back().size) {
      tiles.push_back(clip(piece, at, round_up(at + 1, tile)));
      tiles.back().at -= begin;
    }
  }
  if (tiles.empty()) return;
  if (is_audited()) note_kernel_copy(pieces, tiles, out, *stream.backend);
  const auto table = scratch.take<Piece>(std::ssize(tiles));
  std::ranges::copy(tiles, table.begin());
  kernels->run_pieces(table.data(), std::ssize(table), out, stream.handle);
}

}  // namespace nock::detail
