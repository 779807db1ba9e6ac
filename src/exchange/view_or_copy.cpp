#include "exchange/view_or_copy.hpp"

#include <algorithm>

#include "compute/validate.hpp"
#include "exchange/target_type.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/log.hpp"
#include "transfer/array_source.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {
namespace {

/// The chunks that have rows, or else the first. Throws unless they are of one type.
std::vector<const Stored*> chunks_that_matter(std::span<const StoredPtr> chunks) {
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

/// A schema may not declare nulls away. Without `stored`, only counts that are known are looked at.
void check_nullability(const Field& from, const Field& to, const Array& array, const Stored* stored,
                       const Path& path) {
  if (&from == &to) return;
  if ((from.flags & ~to.flags & ARROW_FLAG_NULLABLE) != 0 &&
      (stored ? null_count(array, *stored) : array.null_count.get()) > 0) {
    throw Unsupported{text(path.describe(), " has nulls, but the requested schema allows none")};
  }
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    check_nullability(from.children[i], to.children[i], array.children[i], stored,
                      path.child(from, i));
  }
  if (!from.dictionary) return;
  check_nullability(*from.dictionary, *to.dictionary, *array.dictionary, stored, path.dictionary());
}

StoredPtr copy(std::span<const Stored* const> chunks, const Order& order, Receipt& receipt) {
  Transfer request{order.demand.place,
                   order.stream,
                   order.options.release,
                   {order.target, order.rows},
                   order.admission};
  if (order.may_widen) {
    request.plan.may_widen = [&](std::string_view format, bool is_codes) {
      return allows(order.options.layouts, format, is_codes);
    };
  }
  const bool only_in_part =
      (receipt.reason == Reason::layout || receipt.reason == Reason::misaligned) &&
      order.options.copy != Copy::always && chunks.front()->place == order.demand.place;
  if (only_in_part) {
    request.plan.may_share = [&](const Field& from, const Field& to, const Array& array,
                                 int64_t first) {
      return same_formats(from, to) && order.demand.takes(array, first);
    };
  }
  auto [stored, widened, needed_host] = transfer(chunks.front()->field, chunks, request);
  if (needed_host && !request.to.is_cpu()) note_no_kernel(receipt, request.to, "reshaped");
  if (!widened.empty()) {
    receipt.reason = Reason::widened;
    receipt.detail += "; " + widened;
  }
  return stored;
}

/// The same memory, under the type and the label that were asked for.
StoredPtr share(StoredPtr stored, const Order& order) {
  const Place& place = order.demand.place;
  if (stored->ready && place.is_cpu()) {
    stored->synchronize();
  } else if (stored->ready && order.stream.named()) {
    Queue::after(stored->ready, place.require_backend(), order.stream);
  }
  if (stored->field == order.target && stored->place == place) return stored;
  return std::make_shared<const Stored>(
      Stored{order.target, stored->array, place, place.is_cpu() ? nullptr : stored->ready});
}

StoredPtr without_event(StoredPtr stored) {
  if (!stored->ready) return stored;
  stored->synchronize();
  return std::make_shared<const Stored>(
      Stored{stored->field, stored->array, stored->place, nullptr});
}

/// So that a copy of borrowed memory runs at once, and a timeout leaves no read of it queued.
void await_turn(std::span<const Stored* const> chunks, const Order& order) {
  const Place& to = order.demand.place;
  for (const Stored* chunk : chunks) {
    chunk->synchronize();
    if (!to.backend || chunk->place.backend != to.backend || to.is_cpu() || !order.stream.named())
      continue;
    synchronize(Queue::after(nullptr, *to.backend, order.stream).record(), "the stream of a copy");
  }
}

/// The stream is used long after the call, perhaps from another thread.
void check_release_stream(const Order& order) {
  constexpr std::uintptr_t per_thread_stream = 2;
  if (!order.stream.named() ||
      reinterpret_cast<std::uintptr_t>(order.stream.native()) == per_thread_stream) {
    throw InvalidArgument{
        "a release that follows one stream needs that stream to be named, and not the per-thread "
        "one"};
  }
  const Place& to = order.demand.place;
  if (!to.is_cpu()) Queue::after(nullptr, to.require_backend(), order.stream);
}

Receipt allowed_route(std::span<const Stored* const> chunks, const Order& order) {
  Receipt receipt = choose_route(chunks, *order.target, order.demand, order.options);
  refuse_if_forbidden(receipt, order.options.copy);
  return receipt;
}

}  // namespace

Order::Order(Demand demand, const FieldPtr& field, StreamRef stream, const Options& options)
    : demand(std::move(demand)),
      target(target_type(field, options)),
      stream(std::move(stream)),
      options(options),
      may_widen(!options.schema) {}

Receipt dry_run(const Stored& chunk, const Order& order) {
  chunk.probe();
  Receipt receipt = allowed_route(std::array{&chunk}, order);
  check_nullability(*chunk.field, *order.target, chunk.array, nullptr,
                    Path{.name = chunk.field->name});
  note_fallback(order.demand, receipt);
  return receipt;
}

Delivery deliver(std::span<const StoredPtr> chunks, const Order& order) {
  if (order.options.release == Release::stream) check_release_stream(order);
  const Meter meter;
  const std::vector<const Stored*> kept = chunks_that_matter(chunks);
  Delivery out{nullptr, allowed_route(kept, order)};
  if (order.options.validate == Validate::full) {
    for (const StoredPtr& chunk : chunks) {
      // The stream is the destination's, which may be another device.
      const bool same_backend = chunk->place.backend == order.demand.place.backend;
      validate_contents(*chunk, same_backend ? order.stream : StreamRef{});
    }
  }
  for (const Stored* chunk : kept) {
    check_nullability(*chunk->field, *order.target, chunk->array, chunk,
                      Path{.name = chunk->field->name});
  }
  if (order.options.borrowed) await_turn(kept, order);
  out.stored = out.receipt.zero_copy
                   ? share(*std::ranges::find(chunks, kept.front(), &StoredPtr::get), order)
                   : copy(kept, order, out.receipt);
  if (!order.demand.waits_on_events) out.stored = without_event(std::move(out.stored));
  const auto is_read_later = [](const Stored* chunk) { return !chunk->place.is_cpu(); };
  if (order.options.borrowed && std::ranges::any_of(kept, is_read_later)) out.stored->synchronize();
  if (order.options.validate == Validate::full && !kept.front()->place.can_compute() &&
      out.receipt.reason == Reason::none) {
    note_no_kernel(out.receipt, kept.front()->place, "validated");
  }
  note_fallback(order.demand, out.receipt);
  meter.read_into(out.receipt);
  publish(out.receipt);
  return out;
}

Delivery deliver(std::span<const StoredPtr> chunks, const Destination& destination,
                 const StreamRef& stream, const Options& options) {
  if (chunks.empty()) throw InvalidArgument{"there are no chunks to join"};
  const auto has_rows = [](const StoredPtr& chunk) { return chunk->array.length > 0; };
  const auto found = std::ranges::find_if(chunks, has_rows);
  const Stored& first = found == chunks.end() ? *chunks.front() : **found;
  return deliver(chunks, {Demand::of(destination, first.place), first.field, stream, options});
}

void refuse_if_forbidden(const Receipt& receipt, Copy copy) {
  if (receipt.zero_copy || copy != Copy::never) return;
  throw CopyRequired{receipt.reason, text("a copy is needed (", name(receipt.reason), ": ",
                                          receipt.detail, "), but copying was ruled out")};
}

void note_fallback(const Demand& demand, Receipt& receipt) {
  if (demand.passed_over.empty()) return;
  receipt.reason = Reason::device_unavailable;
  receipt.detail = demand.passed_over + (receipt.detail.empty() ? "" : "; ") + receipt.detail;
}

void note_no_kernel(Receipt& receipt, const Place& place, const char* done) {
  receipt.reason = Reason::no_kernel;
  receipt.detail += text(receipt.detail.empty() ? "" : "; ", "nock has no kernels for ",
                         place.device.name(), ", so the host ", done, " the data");
}

void add(Receipt& total, const Receipt& part) {
  total.zero_copy = total.zero_copy && part.zero_copy;
  total.bytes_to_device += part.bytes_to_device;
  total.bytes_to_host += part.bytes_to_host;
  total.bytes_on_device += part.bytes_on_device;
  total.bytes_on_host += part.bytes_on_host;
  total.host_waits += part.host_waits;
  if (total.reason != Reason::none || part.reason == Reason::none) return;
  total.route = part.route;
  total.reason = part.reason;
  total.detail = part.detail;
}

void publish(const Receipt& receipt) noexcept {
  if (receipt.reason == Reason::none) return;
  count(receipt.reason);
  log(LogLevel::info, name(receipt.route), " (", name(receipt.reason), "): ", receipt.detail);
}

}  // namespace nock::detail
