#include "memory/submission.hpp"

#include "base/strings.hpp"
#include "kernels/copy.hpp"

namespace nock::detail {

namespace {

/// A block reads this much with one load in each thread, and so waits for the link only once.
constexpr int64_t staged_tile_bytes = int64_t{16} * block_threads<CopyArgs>;

Pool& table_pool(Backend& backend) {
  return Pool::of(backend, backend.is_asynchronous() ? Space::pinned : Space::pageable);
}

bool is_known_done(const EventPtr& event) noexcept { return event && event->known_done(); }

}  // namespace

Submission::Submission(const BoundStream& stream)
    : Submission(stream, Scratch{table_pool(*stream.backend)}) {}

Submission::~Submission() {
  if (has_unfinished_work_ && !is_known_done(recorded_)) {
    // `kept_` abandons its own allocations.
    for (const BlockPtr& block : scratch_.blocks()) block->abandon();
  } else {
    kept_.clear();
  }
}

std::byte* Submission::temporary(int64_t bytes) {
  if (bytes == 0) return nullptr;
  if (is_on_host()) return scratch_.take<std::byte>(bytes).data();
  const BlockPtr block =
      Pool::of(*stream_.backend, Space::device).allocate_without_collecting(bytes, &stream_);
  keep(block);
  return block->data();
}

std::byte* Submission::stage(std::span<std::byte> table) {
  if (is_on_host() || table.empty()) return table.data();
  std::byte* on_device = temporary(std::ssize(table));
  // A kernel fetches the table, because the copy engine may have a long queue of uploads.
  const CopyOp whole{.source = table.data(), .size = std::ssize(table)};
  const auto tiles = scratch_.take<CopyOp>(ceil_div(whole.size, staged_tile_bytes));
  for (int64_t i = 0; i < std::ssize(tiles); ++i)
    tiles[i] = clip(whole, i * staged_tile_bytes, (i + 1) * staged_tile_bytes);
  launch(CopyArgs{tiles.data(), std::ssize(tiles), on_device});
  return on_device;
}

void Submission::note_work() noexcept {
  recorded_.reset();
  has_unfinished_work_ = !is_on_host();
}

void Submission::launch(const KernelLaunch& launch) {
  if (launch.grid.blocks == 0) return;
  if (launch.grid.shared_bytes > max_shared_bytes) {
    throw Unsupported{str_cat(launch.kernel.name, " asks for ", size_text(launch.grid.shared_bytes),
                              " of shared memory, but a block has at most ",
                              size_text(max_shared_bytes))};
  }
  note_work();
  stream_.backend->kernels()->launch(launch, stream_.handle);
}

void Submission::copy(std::byte* to, const std::byte* from, int64_t bytes) {
  note_work();
  stream_.backend->copy(to, from, bytes, stream_.handle);
}

EventPtr Submission::record() {
  if (!recorded_ && !is_on_host()) recorded_ = stream_.record();
  return recorded_;
}

EventPtr Submission::finish(EventPtr event) {
  if (event && !event->known_done()) {
    for (const BlockPtr& block : scratch_.blocks()) keep(block);
    kept_.ends_with(event);
  }
  kept_.clear();
  has_unfinished_work_ = false;
  return event;
}

}  // namespace nock::detail
