#include "exchange/deliver.hpp"

#include <algorithm>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {
namespace {

/// The chunks that have rows, or else the first.
std::vector<const Stored*> chunks_that_matter(std::span<const StoredPtr> chunks) {
  if (chunks.empty()) throw InvalidArgument{"there are no chunks to join"};
  std::vector<const Stored*> kept;
  for (const StoredPtr& chunk : chunks) {
    if (!same_type(*chunk->field, *chunks.front()->field)) {
      throw InvalidArgument{
          text("chunk ", &chunk - chunks.data(), " differs in type from the first")};
    }
    chunk->probe();
    if (chunk->array.length > 0) kept.push_back(chunk.get());
  }
  if (kept.empty()) kept.push_back(chunks.front().get());
  return kept;
}

Receipt why_copy(std::span<const Stored* const> chunks, const Place& to, const Options& options) {
  const auto because = [](Reason reason, std::string detail) {
    return Receipt{.zero_copy = false, .reason = reason, .detail = std::move(detail)};
  };
  for (const Stored* chunk : chunks) {
    if (chunk->place == to) continue;
    return because(Reason::different_device,
                   text("from ", chunk->place.device.name(), " to ", to.device.name()));
  }
  if (chunks.size() > 1) return because(Reason::chunks_joined, text(chunks.size(), " chunks"));
  if (options.copy == Copy::always) return because(Reason::copy_requested, "a copy was asked for");
  return {};
}

}  // namespace

Delivery deliver(std::span<const StoredPtr> chunks, const Destination& destination,
                 const StreamRef& stream, const Options& options) {
  if (options.release == Release::stream && !stream.named()) {
    throw InvalidArgument{"a release that follows one stream needs that stream to be named"};
  }
  const Meter meter;
  const std::vector<const Stored*> kept = chunks_that_matter(chunks);
  const Place to = destination.device() ? Place::of(*destination.device()) : kept.front()->place;
  Delivery out{nullptr, why_copy(kept, to, options)};
  Receipt& receipt = out.receipt;

  if (receipt.zero_copy) {
    out.stored = *std::ranges::find(chunks, kept.front(), &StoredPtr::get);
    if (stream.named() && out.stored->ready)
      Queue::after(out.stored->ready, to.require_backend(), stream);
  } else if (options.copy == Copy::never) {
    throw CopyRequired{text("a copy is needed (", name(receipt.reason), ": ", receipt.detail,
                            "), but copying was ruled out")};
  } else {
    auto [stored, widened] = transfer(chunks.front()->field, kept, {to, stream, options.release});
    out.stored = std::move(stored);
    if (!widened.empty()) {
      receipt.reason = Reason::widened;
      receipt.detail += "; " + widened;
    }
  }
  if (!destination.passed_over().empty()) {
    receipt.reason = Reason::device_unavailable;
    receipt.detail =
        destination.passed_over() + (receipt.detail.empty() ? "" : "; ") + receipt.detail;
  }
  meter.add_to(receipt);
  return out;
}

}  // namespace nock::detail
