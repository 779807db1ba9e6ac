/// The C functions that import, move, inspect and export batches and columns.
#include "api/c/boundary.hpp"
#include "base/limits.hpp"
#include "cdata/owned.hpp"
#include "device/resolved_device.hpp"

using namespace nock;
using namespace nock::c;

namespace {

template <class Action>
nock_status with_data(const nock_data* data, const Action& action) noexcept {
  return guarded([&] { std::visit(action, required(data, "data").value); });
}

/// Stores in `out` a new handle, which `action` makes from the batch or column in `data`.
template <class Action>
nock_status derive(const nock_data* data, nock_data** out, const Action& action) {
  return with_data(data, [&](const auto& chunk) {
    nock_data*& result = required(out, "out");
    result = new nock_data{action(chunk)};
  });
}

Accepts accepts_of(const nock_accepts* given) {
  const nock_accepts all = read_sized(given);
  check_flags(all.flags, NOCK_NO_OFFSETS);
  const auto has = [&](std::uint32_t flag) { return (all.flags & flag) != 0; };
  return {.devices = split_names(all.devices),
          .device_arrays = !has(NOCK_PLAIN_ARRAYS_ONLY),
          .waits_on_events = !has(NOCK_CANNOT_WAIT),
          .pinned = has(NOCK_PINNED_WILL_DO),
          .managed = has(NOCK_MANAGED_WILL_DO),
          .alignment = all.alignment == 0 ? 1 : all.alignment,
          .offsets = !has(NOCK_NO_OFFSETS)};
}

Buffers buffers_of(const nock_buffers* given, int depth, int64_t& nodes_left) {
  const nock_buffers from = read_sized(&required(given, "buffers"));
  if (depth > detail::max_depth || --nodes_left < 0) {
    throw InvalidArray{"the buffers are nested too deeply, are too many, or have a cycle"};
  }
  if (!from.format || from.n_buffers < 0 || from.n_children < 0 ||
      (from.n_buffers > 0 && !from.buffers) || (from.n_children > 0 && !from.children)) {
    throw InvalidArray{"buffers need a format, and as many buffers and children as they state"};
  }
  Buffers out{.format = from.format,
              .length = from.length,
              .buffers = std::vector(from.buffers, from.buffers + from.n_buffers),
              .name = from.name ? from.name : "",
              .null_count = from.null_count == 0 ? -1 : from.null_count,
              .offset = from.offset,
              .nullable = from.not_nullable == 0};
  for (int64_t i = 0; i < from.n_children; ++i)
    out.children.push_back(buffers_of(from.children[i], depth + 1, nodes_left));
  if (from.dictionary) out.dictionary.push_back(buffers_of(from.dictionary, depth + 1, nodes_left));
  return out;
}

}  // namespace

nock_status nock_import(ArrowSchema* schema, ArrowDeviceArray* array, const nock_options* options,
                        nock_data** out) {
  detail::Owned owned_schema{schema};
  detail::Owned owned_array{array};
  return guarded([&] {
    nock_data*& result = required(out, "out");
    const Request request{options};
    const auto import = [&]<class Chunk>(std::type_identity<Chunk>) {
      return new nock_data{Chunk::import(owned_schema.get(), owned_array.get(), request.destination,
                                         request.stream, request.options)};
    };
    result = request.as_column ? import(std::type_identity<Column>{})
                               : import(std::type_identity<Batch>{});
  });
}

nock_status nock_import_cpu(ArrowSchema* schema, ArrowArray* array, const nock_options* options,
                            nock_data** out) {
  return nock_import(schema, detail::on_cpu(array).get(), options, out);
}

nock_status nock_wrap(const nock_buffers* buffers, void (*release)(void*), void* context,
                      const nock_options* options, nock_data** out) {
  bool handed_over = false;
  const nock_status status = guarded([&] {
    nock_data*& result = required(out, "out");
    const Request request{options};
    int64_t nodes_left = detail::max_nodes;
    const Buffers described = buffers_of(buffers, 0, nodes_left);
    const Device device = request.destination.device().value_or(Device::cpu());
    const auto location = detail::ResolvedDevice::of_import(device);
    const StreamRef stream = location.backend && !location.is_cpu()
                                 ? StreamRef{request.stream.native()}
                                 : request.stream;
    const auto wrap = [&]<class Chunk>(std::type_identity<Chunk>) {
      std::function<void()> give_back = [=] {
        if (release) release(context);
      };
      handed_over = true;
      auto chunk = Chunk::wrap(described, device, stream, std::move(give_back), request.options);
      return new nock_data{std::move(chunk)};
    };
    result =
        request.as_column ? wrap(std::type_identity<Column>{}) : wrap(std::type_identity<Batch>{});
  });
  if (!handed_over && release) release(context);
  return status;
}

void nock_release(nock_data* data) { delete data; }

nock_status nock_to(const nock_data* data, const nock_options* options, nock_data** out) {
  return derive(data, out, [&](const auto& chunk) {
    const Request request{options};
    return chunk.to(request.destination, request.stream, request.options);
  });
}

nock_status nock_offer(const nock_data* data, const nock_accepts* accepts,
                       const nock_options* options, nock_data** out) {
  return derive(data, out, [&](const auto& chunk) {
    const Request request{options};
    return chunk.offer(accepts_of(accepts), request.stream, request.options);
  });
}

nock_status nock_dry_run(const nock_data* data, const nock_accepts* accepts,
                         const nock_options* options, nock_receipt* out) {
  return with_data(data, [&](const auto& chunk) {
    SizedOutput{&required(out, "out")}.write(
        receipt_of(chunk.dry_run(accepts_of(accepts), Request{options}.options)));
  });
}

nock_status nock_slice(const nock_data* data, int64_t offset, int64_t length, nock_data** out) {
  return derive(data, out, [&](const auto& chunk) { return chunk.slice(offset, length); });
}

nock_status nock_take(const nock_data* data, const nock_data* indices, const nock_options* options,
                      nock_data** out) {
  return derive(data, out, [&](const auto& chunk) {
    return chunk.take(as<Column>(indices), Request{options}.stream);
  });
}

nock_status nock_column(const nock_data* batch, int64_t index, nock_data** out) {
  return derive(batch, out, [&](const auto& /*either*/) { return as<Batch>(batch).column(index); });
}

nock_status nock_column_named(const nock_data* batch, const char* name, nock_data** out) {
  return derive(batch, out, [&](const auto& /*either*/) {
    return as<Batch>(batch).column(&required(name, "name"));
  });
}

nock_status nock_select(const nock_data* batch, const char* const* names, int64_t count,
                        nock_data** out) {
  return derive(batch, out, [&](const auto& /*either*/) {
    return as<Batch>(batch).select(listed_names(names, count, "names"));
  });
}

nock_status nock_batch_of(const nock_data* const* columns, const char* const* names, int64_t count,
                          const nock_options* options, nock_data** out) {
  return guarded([&] {
    nock_data*& result = required(out, "out");
    const Request request{options};
    const auto parts = listed_as<Column>(columns, count, "columns");
    std::vector<std::pair<std::string, Column>> named;
    for (const std::string& name : listed_names(names, count, "names"))
      named.emplace_back(name, parts[named.size()]);
    result = new nock_data{
        Batch::from_columns(named, request.destination, request.stream, request.options)};
  });
}

nock_status nock_join(const nock_data* const* chunks, int64_t count, const nock_options* options,
                      nock_data** out) {
  return guarded([&] {
    nock_data*& result = required(out, "out");
    const Request request{options};
    if (listed(chunks, count, "chunks").empty())
      throw InvalidArgument{"there are no chunks to join"};
    const auto join = [&]<class Chunk>(const Chunk& /*first*/) {
      return new nock_data{Chunk::join(listed_as<Chunk>(chunks, count, "chunks"),
                                       request.destination, request.stream, request.options)};
    };
    result = std::visit(join, required(chunks[0], "chunks").value);
  });
}

nock_status nock_get_info(const nock_data* data, nock_info* out) {
  return with_data(data, [&]<class Chunk>(const Chunk& chunk) {
    nock_info info{0, 0, -1, chunk.device().id(), chunk.device().type()};
    if constexpr (std::is_same_v<Chunk, Batch>) {
      info.length = chunk.num_rows();
      info.columns = chunk.num_columns();
    } else {
      info.length = chunk.length();
    }
    SizedOutput{&required(out, "out")}.write(info);
  });
}

nock_status nock_get_receipt(const nock_data* data, nock_receipt* out) {
  return with_data(data, [&](const auto& chunk) {
    SizedOutput{&required(out, "out")}.write(receipt_of(chunk.receipt()));
  });
}

nock_status nock_wait(const nock_data* data, void* stream) {
  return with_data(data, [&](const auto& chunk) { chunk.wait(StreamRef{stream}); });
}

nock_status nock_synchronize(const nock_data* data, double seconds) {
  return with_data(data, [&](const auto& chunk) { chunk.synchronize(patience_of(seconds)); });
}

nock_status nock_export(const nock_data* data, ArrowSchema* schema, ArrowDeviceArray* array,
                        nock_receipt* receipt) {
  return with_data(data, [&](const auto& chunk) {
    const SizedOutput output{receipt};
    output.write(receipt_of(chunk.export_to(schema, array)));
  });
}

nock_status nock_export_cpu(const nock_data* data, ArrowSchema* schema, ArrowArray* array) {
  return with_data(data, [&](const auto& chunk) { chunk.export_to(schema, array); });
}

nock_status nock_export_schema(const nock_data* data, ArrowSchema* out) {
  return with_data(data, [&](const auto& chunk) { chunk.export_schema(out); });
}
