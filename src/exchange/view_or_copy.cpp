#include "exchange/view_or_copy.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "compute/validate.hpp"
#include "exchange/cudf.hpp"
#include "exchange/cudf_types.hpp"
#include "exchange/stream_release.hpp"
#include "exchange/target_type.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "transfer/array_source.hpp"
#include "transfer/transfer.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// Returns the chunks that have rows, or else the first chunk. Throws unless all are of one type.
std::vector<const DeviceArray*> chunks_that_matter(std::span<const DeviceArrayPtr> chunks) {
  std::vector<const DeviceArray*> kept;
  for (const DeviceArrayPtr& chunk : chunks) {
    if (!same_type(*chunk->field, *chunks.front()->field)) {
      throw InvalidArgument{str_cat("chunk ", &chunk - chunks.data(),
                                    " differs in type from the first: ",
                                    type_difference(*chunk->field, *chunks.front()->field))};
    }
    chunk->probe();
    if (chunk->array.length > 0) kept.push_back(chunk.get());
  }
  if (kept.empty()) kept.push_back(chunks.front().get());
  return kept;
}

/// Throws if `to` declares a node with nulls not nullable. Without `data`, only null counts that
/// are already known are looked at.
void check_nullability(const Field& from, const Field& to, const Array& array,
                       const DeviceArray* data, const Path& path) {
  if (&from == &to) return;
  if ((from.flags & ~to.flags & ARROW_FLAG_NULLABLE) != 0 &&
      (data ? null_count(array, *data) : array.null_count.get()) > 0) {
    throw Unsupported{str_cat(path.describe(), " has nulls, but the requested schema allows none")};
  }
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    check_nullability(from.children[i], to.children[i], array.children[i], data,
                      path.child(from, i));
  }
  if (!from.dictionary) return;
  check_nullability(*from.dictionary, *to.dictionary, *array.dictionary, data, path.dictionary());
}

/// Returns whether the copy in this receipt may leave the arrays that need none where they are.
bool is_only_in_part(const Receipt& receipt, const Options& options) noexcept {
  return (receipt.reason == Reason::layout || receipt.reason == Reason::misaligned) &&
         options.copy != Copy::always;
}

/// Negotiates, and with cuDF's preset also examines data that might otherwise stay where it is.
Negotiated decide(std::span<const DeviceArray* const> chunks, const ExchangeRequest& request,
                  CudfRules& cudf) {
  const Field& target = *request.target();
  if (request.options.layouts.for_cudf) require_cudf_length(chunks);
  Negotiated out = negotiate(chunks, target, request.spec, request.options);
  const bool may_stay = !out.route || is_only_in_part(out.receipt, request.options);
  if (!request.options.layouts.for_cudf || !may_stay) return out;
  return negotiate(chunks, target, request.spec, request.options,
                   cudf.examine(*chunks.front(), target));
}

DeviceArrayPtr copy(std::span<const DeviceArray* const> chunks, const CopyRoute& route,
                    const ExchangeRequest& request, CudfRules& cudf, Receipt& receipt) {
  CopyRequest how = request.copy;
  if (is_only_in_part(receipt, request.options) && chunks.front()->location == route.to) {
    how.plan.may_alias = [&](const Field& from, const Field& to, const Array& array,
                             int64_t first) {
      return same_formats(from, to) && request.spec.accepts_layout(array, first) &&
             (!request.options.layouts.for_cudf || cudf.may_keep(array, first));
    };
  }
  auto [data, widened, needed_host] = transfer(chunks.front()->field, chunks, route, how);
  if (needed_host && !route.to.is_cpu()) HostFallback::explain(receipt, route.to, "reshaped");
  if (!widened.empty()) {
    receipt.reason = Reason::widened;
    receipt.detail += "; " + widened;
  }
  if (request.options.layouts.for_cudf) cudf.fix_nulls(*data, receipt);
  return data;
}

/// Returns the same memory, under the type and the device label that were asked for.
DeviceArrayPtr view(DeviceArrayPtr data, const ExchangeRequest& request) {
  const ResolvedDevice& location = request.spec.location;
  if (data->ready && location.is_cpu()) {
    data->synchronize();
  } else if (data->ready && request.copy.stream.named()) {
    BoundStream::after(data->ready, location.require_backend(), request.copy.stream);
  }
  if (data->field == request.target() && data->location == location) return data;
  const auto labelled =
      std::make_shared<DeviceArray>(DeviceArray{request.target(), data->array, location, nullptr});
  if (location.is_cpu()) return labelled;
  labelled->ready = data->ready;
  labelled->confined_to = data->confined_to;
  return labelled;
}

DeviceArrayPtr without_ready_event(DeviceArrayPtr data) {
  if (!data->ready) return data;
  data->synchronize();
  const auto finished = std::make_shared<DeviceArray>(*data);
  finished->ready = nullptr;
  return finished;
}

/// Waits for the chunks and the stream, so that a copy of borrowed memory runs at once, and a
/// timeout leaves no read of it queued.
void await_source_and_stream(std::span<const DeviceArray* const> chunks,
                             const ExchangeRequest& request) {
  const ResolvedDevice& to = request.spec.location;
  for (const DeviceArray* chunk : chunks) {
    chunk->synchronize();
    if (!to.backend || chunk->location.backend != to.backend || to.is_cpu() ||
        !request.copy.stream.named())
      continue;
    synchronize(BoundStream::after(nullptr, *to.backend, request.copy.stream).record(),
                "the stream of a copy");
  }
}

}  // namespace

ExchangeRequest::ExchangeRequest(TargetSpec spec, const FieldPtr& field, StreamRef stream,
                                 const Options& options)
    : spec(std::move(spec)),
      options(options),
      copy{std::move(stream), {target_type(field, options)}} {
  if (options.schema) return;
  copy.plan.may_widen = [layouts = options.layouts](std::string_view format, bool has_dictionary) {
    return allows(layouts, format, has_dictionary);
  };
}

Receipt dry_run(const DeviceArray& chunk, const ExchangeRequest& request) {
  chunk.probe();
  CudfRules cudf{request.copy.stream};
  Receipt receipt = decide(std::array{&chunk}, request, cudf).receipt;
  check_nullability(*chunk.field, *request.target(), chunk.array, nullptr,
                    Path{.name = chunk.field->name});
  note_fallback(request.spec, receipt);
  return receipt;
}

ArrayResult view_or_copy(std::span<const DeviceArrayPtr> chunks, const ExchangeRequest& request) {
  const bool is_confined = request.options.release == Release::stream;
  if (is_confined) {
    check_release_stream(request.copy.stream, request.spec.location);
    for (const DeviceArrayPtr& chunk : chunks) return_promptly(*chunk);
  }
  const Meter meter;
  const std::vector<const DeviceArray*> kept = chunks_that_matter(chunks);
  CudfRules cudf{request.copy.stream};
  auto [receipt, route] = decide(kept, request, cudf);
  ArrayResult out{nullptr, std::move(receipt)};
  if (request.options.validate == Validate::full) {
    for (const DeviceArrayPtr& chunk : chunks) {
      // The stream is the destination's, which may be another device.
      const bool same_backend = chunk->location.backend == request.spec.location.backend;
      validate_contents(*chunk, same_backend ? request.copy.stream : StreamRef{});
    }
  }
  for (const DeviceArray* chunk : kept) {
    check_nullability(*chunk->field, *request.target(), chunk->array, chunk,
                      Path{.name = chunk->field->name});
  }
  if (request.options.borrowed) await_source_and_stream(kept, request);
  out.data = route ? copy(kept, *route, request, cudf, out.receipt)
                   : view(*std::ranges::find(chunks, kept.front(), &DeviceArrayPtr::get), request);
  if (!request.spec.waits_on_events) out.data = without_ready_event(std::move(out.data));
  const StreamRef promise =
      is_confined ? request.copy.stream : promise_after(out.data->confined_to, request.copy.stream);
  out.data = confined(std::move(out.data), promise);
  const auto is_read_later = [](const DeviceArray* chunk) { return !chunk->location.is_cpu(); };
  if (request.options.borrowed && std::ranges::any_of(kept, is_read_later)) out.data->synchronize();
  if (request.options.validate == Validate::full && !kept.front()->location.can_compute() &&
      out.receipt.reason == Reason::none) {
    HostFallback::explain(out.receipt, kept.front()->location, "validated");
  }
  note_fallback(request.spec, out.receipt);
  meter.read_into(out.receipt);
  record_receipt(out.receipt);
  return out;
}

ArrayResult view_or_copy(std::span<const DeviceArrayPtr> chunks, const Destination& destination,
                         const StreamRef& stream, const Options& options) {
  if (chunks.empty()) throw InvalidArgument{"there are no chunks to join"};
  const auto has_rows = [](const DeviceArrayPtr& chunk) { return chunk->array.length > 0; };
  const auto found = std::ranges::find_if(chunks, has_rows);
  const DeviceArray& first = found == chunks.end() ? *chunks.front() : **found;
  return view_or_copy(chunks,
                      {TargetSpec::of(destination, first.location), first.field, stream, options});
}

ArrayResult join_as(const FieldPtr& type, std::span<const DeviceArrayPtr> chunks,
                    const TargetSpec& spec, const MemoryLimiter* limiter, int threads) {
  ExchangeRequest request{spec, type, {}, {}};
  request.copy.plan.may_widen = nullptr;
  request.copy.limiter = limiter;
  request.copy.most_threads = threads;
  return view_or_copy(chunks, request);
}

}  // namespace nock::detail
