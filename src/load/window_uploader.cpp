#include "load/window_uploader.hpp"

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "exchange/view_or_copy.hpp"
#include "load/budget.hpp"
#include "telemetry/trace.hpp"

namespace nock::detail {
namespace {

struct OverCap : OutOfMemory {
  using OutOfMemory::OutOfMemory;
};

}  // namespace

Receipt no_room_receipt(const Error& error) {
  return {.reason = Reason::no_room,
          .detail = str_cat("the host shuffled and encoded the rows, as a window found no room on "
                            "the device: ",
                            error.what())};
}

bool WindowUploader::is_useful(const LoaderState& state, const Columns& columns) noexcept {
  return !HostFallback::is_needed(state.spec.location) &&
         (state.options.shuffle || state.options.cache || !columns.encoded_later.empty());
}

int64_t WindowUploader::room(const LoaderState& state) noexcept {
  if (!state.options.max_bytes) return size_limit;
  return std::max<int64_t>(0, *state.options.max_bytes - staging_bytes(state.spec.location)) / 4;
}

ArrayResult WindowUploader::upload(const Window& window, const LoaderState& state, int64_t room,
                                   int threads) {
  const TraceRange range{"nock: load a window"};
  const auto check_size = [&](std::span<const BufferRequest> blocks) {
    if (const int64_t bytes = pooled_bytes(blocks); bytes > room) {
      throw OverCap{str_cat("it needs ", size_text(bytes), ", but max_bytes leaves it ",
                            size_text(room), "; raise max_bytes, or shuffle fewer rows")};
    }
  };
  const MemoryLimiter limiter{check_size, [](Block& /*block*/) {}};
  ExchangeRequest request{state.spec, window.chunks.front()->field, {}, {}};
  // A batch's offsets are narrow again once it is taken, but its codes would not be.
  request.copy.plan.may_widen = [](std::string_view, bool has_dictionary) {
    return !has_dictionary;
  };
  request.copy.limiter = &limiter;
  request.copy.most_threads = threads;
  // Taking the batches counts their nulls, and the link would be idle while the host did.
  request.copy.plan.counts_nulls = false;
  return view_or_copy(window.chunks, request);
}

void WindowUploader::try_upload(Window& window) {
  if (window.is_on(state_->spec.location)) return;
  if (over_cap_) {
    window.receipt = *over_cap_;
    return;
  }
  try {
    const int64_t most = state_->options.cache ? size_limit : room(*state_);
    auto [data, receipt] =
        pace_.run([&](int threads) { return upload(window, *state_, most, threads); });
    window.uploaded = std::move(data);
    window.receipt = std::move(receipt);
  } catch (const OverCap& error) {
    window.receipt = over_cap_.emplace(no_room_receipt(error));
  } catch (const OutOfMemory& error) {
    window.receipt = no_room_receipt(error);
  }
}

}  // namespace nock::detail
