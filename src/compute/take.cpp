#include "compute/take.hpp"

#include <bit>

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "compute/row_major.hpp"
#include "compute/take_level.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "transfer/array_source.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// Returns an array without rows that is ready once all of the inputs are.
DeviceArray when_ready(std::span<const DeviceArrayPtr> chunks, const DeviceArray* indices) {
  std::vector<EventPtr> events;
  const auto add = [&](const DeviceArray& input) {
    input.probe();
    events.push_back(input.ready);
  };
  for (const DeviceArrayPtr& chunk : chunks) add(*chunk);
  if (indices) add(*indices);
  return {chunks.front()->field, {}, chunks.front()->location, after_all(std::move(events))};
}

[[noreturn]] void throw_out_of_range(const DeviceArray& indices, int64_t position, int64_t rows) {
  DeviceArray one = indices;
  one.array = slice(*one.field, one.array, position, 1);
  const Layout& layout = one.field->layout;
  const bool is_signed = layout.number == Number::signed_integer;
  const int64_t index = load_integer(copy_to(ResolvedDevice::cpu(), one)->array.buffers[1].data, 0,
                                     layout.width, is_signed);
  throw InvalidArgument{str_cat(
      "the index ",
      is_signed ? std::to_string(index) : std::to_string(static_cast<std::uint64_t>(index)),
      ", at position ", position, ", is out of range for ", rows, rows == 1 ? " row" : " rows")};
}

/// One call, which goes down the tree a level at a time.
class Take {
 public:
  /// With `indices`, only the size of the order matters.
  Take(std::span<const DeviceArrayPtr> chunks, const DeviceArray* indices, const OrderedRows& rows,
       const StreamRef& stream, const MemoryLimiter* limiter)
      : indices_(indices),
        rows_(rows),
        context_(when_ready(chunks, indices), stream, "nock: take"),
        outputs_(context_, stream, limiter),
        work_{context_, outputs_, chunks,
              Tags{63 - static_cast<int>(std::bit_width(chunks.size() - 1))}} {}

  std::vector<std::shared_ptr<DeviceArray>> run(const FieldPtr& field,
                                                const RowMajorLayout* layout = nullptr) {
    for (const DeviceArrayPtr& chunk : work_.chunks) context_.keep(chunk->array);
    const int64_t* tags = list_rows();

    std::vector<std::shared_ptr<DeviceArray>> batches;
    const Field others = layout ? layout->without_columns(*field) : Field{};
    TakeNode root{layout ? &others : field.get(),
                  &work_.paths.emplace_back(Path{.name = field->name})};
    for (const DeviceArrayPtr& chunk : work_.chunks)
      root.sources.push_back({chunk->field.get(), &chunk->array, chunk->array.offset});
    int64_t at = 0;
    do {
      batches.push_back(std::make_shared<DeviceArray>(
          DeviceArray{field, {}, work_.chunks.front()->location, nullptr}));
      const int64_t count = std::min(rows_.batch_rows, rows_.count - at);
      root.outputs.push_back({&batches.back()->array, tags + at, count});
      at += count;
    } while (at < rows_.count);

    std::deque<TakeLevel> levels;
    for (std::vector nodes{root}; !nodes.empty();)
      nodes = levels.emplace_back(work_, std::move(nodes)).launch();
    std::optional<RowMajorTake> interleaved;
    if (layout) interleaved.emplace(work_, *layout, std::move(root.outputs));
    context_.await("rows to be taken");
    check_indices();
    const EventPtr ready = outputs_.finish();
    for (const TakeLevel& level : levels) level.finish();
    if (interleaved) interleaved->finish();
    for (const auto& batch : batches) batch->ready = ready;
    return batches;
  }

 private:
  const int64_t* list_rows() {
    std::vector<int64_t> starts;
    int64_t total = 0;
    for (const DeviceArrayPtr& chunk : work_.chunks)
      starts.push_back(std::exchange(total, total + chunk->array.length));
    ListRowsArgs args{.order = rows_.order,
                      .first = rows_.first,
                      .count = rows_.count,
                      .chunk_starts = starts.size() > 1 ? context_.stage(starts) : nullptr,
                      .chunks = std::ssize(starts),
                      .tags = work_.tags};
    if (indices_) {
      context_.keep(indices_->array);
      args.indices = indices_->array.buffers[1].data;
      args.index_width = indices_->field->layout.width;
      args.is_signed = indices_->field->layout.number == Number::signed_integer;
      args.first = indices_->array.offset;
    }
    args.out = reinterpret_cast<int64_t*>(context_.temporary(saturating_product(args.count, 8)));
    first_bad_ = context_.scratch().take<int64_t>(args.grid().blocks);
    args.results = first_bad_.data();
    context_.launch(args);
    return args.out;
  }

  void check_indices() const {
    for (const int64_t position : first_bad_) {
      if (position < rows_.count) throw_out_of_range(*indices_, position, rows_.order.size());
    }
  }

  const DeviceArray* indices_;
  const OrderedRows& rows_;
  ExecContext context_;
  OutputBuffers outputs_;
  TakeWork work_;
  std::span<int64_t> first_bad_;
};

void check_index_type(const DeviceArray& indices) {
  const Field& field = *indices.field;
  // An empty list has no type to speak of.
  if (indices.array.length == 0 && field.children.empty()) return;
  if (!field.layout.is_integer() || field.dictionary) {
    throw InvalidArgument{
        str_cat("the indices must be integers in one dimension, not ", type_name(field))};
  }
  if (const int64_t nulls = null_count(indices.array, indices); nulls > 0)
    throw InvalidArgument{str_cat("an index cannot be null, but ", nulls, " of them are")};
}

}  // namespace

DeviceArrayPtr take_with_kernels(const DeviceArrayPtr& data, DeviceArrayPtr indices,
                                 const StreamRef& stream) {
  const int64_t count = indices->array.length;
  if (count > 0 && data->array.length == 0) throw_out_of_range(*indices, 0, 0);
  if (indices->location != data->location) indices = copy_to(data->location, *indices);
  const OrderedRows rows{Permutation{data->array.length}, 0, count, count};
  return Take{{&data, 1}, indices.get(), rows, stream, nullptr}.run(data->field).front();
}

DeviceArrayPtr take_all(const DeviceArrayPtr& data, const StreamRef& stream) {
  const int64_t count = data->array.length;
  const OrderedRows rows{Permutation{count}, 0, count, count};
  return Take{{&data, 1}, nullptr, rows, stream, nullptr}.run(data->field).front();
}

ArrayResult take(const DeviceArrayPtr& data, const DeviceArrayPtr& indices,
                 const StreamRef& stream) {
  const Meter meter;
  static_cast<void>(data->location.require_backend());
  data->probe();
  indices->probe();
  check_index_type(*indices);
  ArrayResult out{nullptr, copy_receipt(Reason::copy_requested,
                                        str_cat(indices->array.length, " rows are taken"))};
  if (HostFallback::is_needed(data->location)) {
    out.data = HostFallback{*data}.run(stream, out.receipt, "gathered", [&](const auto& on_host) {
      return *take_with_kernels(on_host, indices, {});
    });
  } else {
    out.data = take_with_kernels(data, indices, stream);
  }
  meter.read_into(out.receipt);
  record_receipt(out.receipt);
  return out;
}

std::vector<std::shared_ptr<DeviceArray>> take_batches(const FieldPtr& field,
                                                       std::span<const DeviceArrayPtr> chunks,
                                                       const OrderedRows& rows,
                                                       const MemoryLimiter* limiter,
                                                       const RowMajorLayout* layout) {
  const StreamRef own_stream;
  return Take{chunks, nullptr, rows, own_stream, limiter}.run(field, layout);
}

}  // namespace nock::detail
