#include "load/feeder.hpp"

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "compute/take.hpp"
#include "exchange/stream_release.hpp"
#include "exchange/view_or_copy.hpp"
#include "load/window_uploader.hpp"
#include "memory/checked/checker.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "telemetry/trace.hpp"
#include "transfer/array_source.hpp"

namespace nock::detail {
namespace {

/// A group has at most this many columns in all of its batches together, since each costs host
/// memory. In checked mode, each also costs pages of its own.
constexpr int64_t max_group_columns = 1 << 16;
constexpr int64_t max_checked_group_columns = 256;
/// Batches that the host takes wait for their upload, so it makes only a few at a time.
constexpr int64_t host_group_bytes = 32 * mib;

int64_t payload_bytes(std::span<const DeviceArrayPtr> chunks) {
  int64_t bytes = 0;
  for (const DeviceArrayPtr& chunk : chunks) bytes += detail::payload_bytes(*chunk);
  return bytes;
}

}  // namespace

Feeder::Feeder(std::shared_ptr<const LoaderState> state, std::shared_ptr<const Columns> columns,
               std::uint64_t key)
    : state_(std::move(state)),
      columns_(std::move(columns)),
      key_(key),
      budget_(options_.max_bytes),
      dictionaries_(columns_, location_),
      filling_(options_.cache ? std::make_shared<CachedRows>(CachedRows{columns_}) : nullptr) {}

void Feeder::accept(Window window) {
  order_ = options_.shuffle ? Permutation{window.rows, key_} : Permutation{window.rows};
  // A cache's order must not depend on whether this pass filled it.
  if (!filling_) ++key_;
  move_counts(window.receipt, unreported_);
  if (options_.release == Release::stream) {
    for (const DeviceArrayPtr& chunk : window.chunks) return_promptly(*chunk);
  }
  window_ = std::move(window);
}

void Feeder::accept_end() {
  if (!filling_) return;
  const auto cache = state_->fill_cache(std::exchange(filling_, nullptr));
  if (cache->rows < (options_.remainder == Remainder::drop ? options_.rows.value_or(1) : 1)) return;
  Window all;
  all.rows = cache->rows;
  all.row_bytes = std::max<int64_t>(1, cache->bytes / cache->rows);
  all.dictionary_parts = cache->dictionary_parts;
  encoded_ = cache->chunks;
  accept(std::move(all));
}

std::vector<Loaded> Feeder::step(const std::function<void()>& pause) {
  const TraceRange range{"nock: load"};
  const Meter meter;
  Budget::Reservation reservation;
  const MemoryLimiter limiter{[&](std::span<const BufferRequest> blocks) {
                                while (!budget_.has_room(reservation, pooled_bytes(blocks)))
                                  pause();
                              },
                              [&](Block& block) { budget_.charge(reservation, block); }};
  std::vector<ArrayResult> batches;
  try {
    batches = make_batches(limiter);
  } catch (const OutOfMemory& error) {
    if (!retreat(error)) throw;
  }
  Receipt counts;
  meter.read_into(counts);
  move_counts(counts, unreported_);
  if (batches.empty()) return {};

  std::vector<Loaded> loaded;
  loaded.reserve(batches.size());
  move_counts(unreported_, batches.front().receipt);
  for (ArrayResult& batch : batches) loaded.push_back({std::move(batch)});
  loaded.back().reservation = std::move(reservation);
  return loaded;
}

std::vector<ArrayResult> Feeder::make_batches(const MemoryLimiter& limiter) {
  group_ = 0;
  budget_.set_aside(staging_bytes(location_));
  if (!on_host_.empty()) {
    std::vector batches{upload({&on_host_.front(), 1}, limiter)};
    on_host_.pop_front();
    return batches;
  }
  Window& window = window_.value();  // NOLINT(bugprone-unchecked-optional-access)
  if (filling_) {
    add_to_cache(window);
    return {};
  }
  why_on_host_ = window.uploaded ? Receipt{} : window.receipt;
  const bool takes = takes_rows(window);
  if (HostFallback::is_needed(location_) && (takes || !columns_->encoded_later.empty()))
    HostFallback::explain(why_on_host_, location_, takes ? "gathered" : "encoded");
  dictionaries_.update(window.dictionary_parts, limiter);
  StageClock& gather = state_->clocks.gather;
  if (encoded_.empty()) {
    encoded_ = takes || !columns_->encoded_later.empty()
                   ? gather.time([&] { return encoded_chunks(window); })
                   : window.chunks;
  }
  if (takes) return gather.time([&] { return take_group(window, limiter); });
  std::vector batches{upload(encoded_, limiter)};
  end_window();
  return batches;
}

/// Returns whether the window's batches are taken from it, rather than being the window itself.
bool Feeder::takes_rows(const Window& window) const noexcept {
  if (options_.shuffle || options_.cache || window.uploaded) return true;
  if (options_.remainder == Remainder::pad && window.rows < options_.rows) return true;
  // On a device, a slice or a join would leave the null counts unknown.
  return !window.is_exact && !is_host(location_.space) && location_.can_compute() &&
         window.is_on(location_);
}

/// Returns the window's rows as codes: on the loader's device if they are there, else on the CPU.
std::vector<DeviceArrayPtr> Feeder::encoded_chunks(const Window& window) const {
  std::vector<DeviceArrayPtr> chunks =
      window.uploaded ? std::vector{window.uploaded} : window.chunks;
  const bool stays = window.uploaded || (window.is_on(location_) && location_.can_compute());
  if (columns_->has_own_dictionaries && chunks.size() > 1) {
    // Taking needs the chunks to have one dictionary between them.
    const TargetSpec there{stays ? location_ : ResolvedDevice::cpu()};
    chunks = {join_as(columns_->window_type, chunks, there, nullptr).data};
  }
  for (DeviceArrayPtr& chunk : chunks) {
    if (!stays && !chunk->location.is_cpu()) chunk = copy_to(ResolvedDevice::cpu(), *chunk);
    if (!columns_->encoded_later.empty()) chunk = encode_nodes(*chunk, columns_->encoded_later);
  }
  return chunks;
}

void Feeder::add_to_cache(Window& window) {
  CachedRows& cache = *filling_;
  const auto too_large = [&](int64_t bytes, const std::string& why) {
    return OutOfMemory{str_cat("the cache needs ", size_text(bytes), " for its first ",
                               cache.rows + window.rows, " rows, but ", why)};
  };
  std::vector<DeviceArrayPtr> chunks;
  try {
    if (!window.uploaded && window.receipt.reason == Reason::no_room)
      window.uploaded = WindowUploader::upload(window, *state_).data;
    chunks = encoded_chunks(window);
    // The first window decides the layout. One that was on the device already is kept in place.
    if (cache.chunks.empty() && window.uploaded && may_interleave_)
      cache.layout = RowMajorLayout::of(*columns_->encoded_type);
    if (cache.layout) {
      for (DeviceArrayPtr& chunk : chunks) chunk = cache.layout->interleave(*chunk);
    } else if (window.uploaded && !columns_->encoded_later.empty()) {
      // A copy lets go of the blocks that also hold the values from before they were encoded.
      chunks = {copy_to(location_, *chunks.front())};
    }
  } catch (const OutOfMemory& error) {
    if (cache.layout && cache.chunks.empty()) {
      cache.layout.reset();
      may_interleave_ = false;
      return;
    }
    const int64_t copies = cache.layout ? 2 : 1;
    throw too_large(cache.bytes + (copies * window.rows * window.row_bytes),
                    str_cat("nock ", error.what(),
                            cache.layout ? "; with max_bytes set, it would need less" : ""));
  }
  const int64_t bytes = cache.bytes + payload_bytes(chunks);
  if (bytes > options_.max_bytes.value_or(INT64_MAX))
    throw too_large(bytes, str_cat("max_bytes is ", size_text(options_.max_bytes.value_or(0)),
                                   ", so retrying cannot help"));
  cache.chunks.insert(cache.chunks.end(), chunks.begin(), chunks.end());
  cache.bytes = bytes;
  cache.rows += window.rows;
  cache.dictionary_parts = std::move(window.dictionary_parts);
  end_window();
}

int64_t Feeder::batches_in_group(const Window& window) const {
  const bool is_there = encoded_.front()->location == location_;
  const int64_t bytes = is_there
                            ? std::min(3 * default_window_bytes / 2, WindowUploader::room(*state_))
                            : host_group_bytes;
  const int64_t columns = mode_on(*location_.backend) == memcheck::Mode::off
                              ? max_group_columns
                              : max_checked_group_columns;
  const int64_t batch_bytes = saturating_product(options_.rows.value_or(0), window.row_bytes);
  return std::max<int64_t>(1, std::min({group_limit_, bytes / (batch_bytes + 1),
                                        columns / (std::ssize(columns_->positions) + 1)}));
}

std::vector<ArrayResult> Feeder::take_group(const Window& window, const MemoryLimiter& limiter) {
  const int64_t batch = options_.rows.value_or(window.rows);
  int64_t end = window.rows;
  if (options_.remainder == Remainder::drop) end -= end % batch;
  if (options_.remainder == Remainder::pad) end = std::max(batch, round_up(end, batch));
  if (batch > window.rows && end > window.rows) {
    // Even the list of so many repeated rows may be huge, so the cap is checked before it is made.
    std::ignore =
        budget_.has_room({}, saturating_product(payload_bytes(encoded_), batch / window.rows));
  }
  const bool is_there = encoded_.front()->location == location_;
  const int64_t held = options_.cache    ? window.rows * window.row_bytes
                       : window.uploaded ? 2 * WindowUploader::room(*state_)
                                         : 0;
  budget_.set_aside(staging_bytes(location_) + held);
  group_ = std::min(batches_in_group(window), ceil_div(end - taken_, batch));
  const int64_t count = std::min(saturating_product(group_, batch), end - taken_);
  const auto cache = state_->cache();
  const RowMajorLayout* layout = cache && cache->layout ? &*cache->layout : nullptr;
  const auto taken = take_batches(columns_->encoded_type, encoded_, {order_, taken_, count, batch},
                                  is_there ? &limiter : nullptr, layout);

  std::vector<ArrayResult> batches;
  if (is_there) {
    Receipt receipt = window.receipt;
    if (!window.uploaded) {
      receipt = copy_receipt(Reason::copy_requested, options_.cache
                                                         ? "its rows are taken from the cache"
                                                         : "its rows are taken from the source's");
      note_fallback(state_->spec, receipt);
      record_receipt(receipt);
    }
    batches.reserve(taken.size());
    for (const auto& each : taken) {
      complete(*each);
      batches.push_back({each, receipt});
    }
  } else {
    on_host_.assign(taken.begin(), taken.end());
  }
  taken_ += count;
  if (taken_ == end) end_window();
  return batches;
}

ArrayResult Feeder::upload(std::span<const DeviceArrayPtr> chunks, const MemoryLimiter& limiter) {
  auto [data, receipt] = pace_.run([&](int threads) {
    return state_->clocks.copy.time(
        [&] { return join_as(columns_->encoded_type, chunks, state_->spec, &limiter, threads); });
  });
  const auto batch = std::make_shared<DeviceArray>(*data);
  complete(*batch);
  if (why_on_host_.reason != Reason::none) {
    receipt.reason = why_on_host_.reason;
    receipt.detail = why_on_host_.detail;
    record_receipt(receipt);
  }
  // The step's own meter counts this copy too.
  Receipt counted;
  move_counts(receipt, counted);
  return {batch, std::move(receipt)};
}

void Feeder::complete(DeviceArray& batch) const {
  dictionaries_.attach(batch);
  batch.confined_to = options_.release == Release::stream ? options_.stream : StreamRef{};
}

/// Makes the next step need less memory on the device. Returns false if nothing would.
bool Feeder::retreat(const OutOfMemory& error) {
  if (group_ > 1) {
    group_limit_ = group_ / 2;
    return true;
  }
  if (options_.cache || !window_ || !window_->uploaded) return false;
  window_->receipt = no_room_receipt(error);
  window_->uploaded.reset();
  encoded_.clear();
  return true;
}

void Feeder::end_window() noexcept {
  window_.reset();
  encoded_.clear();
  taken_ = 0;
  group_limit_ = INT64_MAX;
}

}  // namespace nock::detail
