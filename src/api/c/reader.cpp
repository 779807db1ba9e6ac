/// The C functions for readers, loaders and async receivers.
#include "api/c/boundary.hpp"
#include "base/strings.hpp"
#include "cdata/owned.hpp"
#include "device/access.hpp"
#include "nock/loader.hpp"

using namespace nock;
using namespace nock::c;

// NOLINTBEGIN(readability-identifier-naming)
struct nock_reader {
  Reader<Batch> value;
};
struct nock_loader {
  Loader value;
};
struct nock_receiver {
  Receiver value;
};
// NOLINTEND(readability-identifier-naming)

namespace {

template <class Stream>
nock_status import_reader(Stream* source, const nock_options* options, nock_reader** out) {
  detail::Owned owned{source};
  return guarded([&] {
    nock_reader*& result = required(out, "out");
    const Request request{options};
    result = new nock_reader{
        Reader<Batch>::import(owned.get(), request.destination, request.stream, request.options)};
  });
}

template <class Action>
nock_status consume(nock_reader* reader, const Action& action) {
  const std::unique_ptr<nock_reader> owned{reader};
  return guarded([&] { action(std::move(required(reader, "reader").value)); });
}

LoadOptions load_options_of(const nock_load_options& all) {
  check_flags(all.flags, NOCK_LOAD_RELEASE_ON_STREAM);
  if (all.remainder < 0 || all.remainder > NOCK_PAD_REMAINDER)
    throw InvalidArgument{"the remainder is not one of the NOCK_..._REMAINDER values"};
  const auto unless_zero = [](int64_t value) {
    return value == 0 ? std::nullopt : std::optional{value};
  };
  LoadOptions options{.rows = unless_zero(all.rows),
                      .max_bytes = unless_zero(all.max_bytes),
                      .remainder = static_cast<Remainder>(all.remainder),
                      .shuffle = (all.flags & NOCK_SHUFFLE) != 0,
                      .window = unless_zero(all.window),
                      .seed = all.seed,
                      .is_shard = (all.flags & NOCK_IS_SHARD) != 0,
                      .cache = (all.flags & NOCK_CACHE) != 0};
  if (all.stream) options.stream = StreamRef{all.stream};
  if ((all.flags & NOCK_LOAD_RELEASE_ON_STREAM) != 0) options.release = Release::stream;
  if (all.prefetch != 0)
    options.prefetch = static_cast<int>(std::clamp<int64_t>(all.prefetch, -1, INT32_MAX));
  if ((all.flags & NOCK_NO_PREFETCH) != 0) options.prefetch = 0;
  auto columns = listed_names(all.columns, all.n_columns, "columns");
  if (all.columns) options.columns = std::move(columns);
  const auto values = listed_as<Column>(all.categories, all.n_categories, "categories");
  const auto categorical = listed_names(all.category_columns, all.n_categories, "category_columns");
  for (std::size_t i = 0; i < values.size(); ++i)
    options.categories.emplace(categorical[i], values[i]);
  const auto encoders = listed(all.encoders, all.n_encoders, "encoders");
  const auto encoded = listed_names(all.encoder_columns, all.n_encoders, "encoder_columns");
  for (std::size_t i = 0; i < encoders.size(); ++i) {
    if (!options.encoders.emplace(encoded[i], required(encoders[i], "encoders").value).second)
      throw InvalidArgument{detail::str_cat(detail::quote(encoded[i]), " has two encoders")};
  }
  return options;
}

Loader loader_of(const char* device, const nock_load_options& options) {
  return Loader{device ? Destination::first_of(split_names(device)) : Destination{},
                load_options_of(options)};
}

}  // namespace

nock_status nock_reader_import(ArrowDeviceArrayStream* source, const nock_options* options,
                               nock_reader** out) {
  return import_reader(source, options, out);
}

nock_status nock_reader_import_cpu(ArrowArrayStream* source, const nock_options* options,
                                   nock_reader** out) {
  return import_reader(source, options, out);
}

nock_status nock_reader_of(const nock_data* const* batches, int64_t count, nock_reader** out) {
  return guarded([&] {
    nock_reader*& result = required(out, "out");
    result = new nock_reader{Reader<Batch>::of(listed_as<Batch>(batches, count, "batches"))};
  });
}

nock_status nock_reader_next(nock_reader* reader, nock_data** out) {
  return guarded([&] {
    nock_data*& result = required(out, "out");
    // The handle is allocated first, so that no batch is read and then lost.
    auto handle = std::make_unique<nock_data>(nock_data{detail::Access::make<Batch>(nullptr)});
    auto batch = required(reader, "reader").value.next();
    if (batch) handle->value = std::move(*batch);
    result = batch ? handle.release() : nullptr;
  });
}

nock_status nock_reader_schema(const nock_reader* reader, ArrowSchema* out) {
  return guarded([&] { required(reader, "reader").value.export_schema(out); });
}

void nock_reader_release(nock_reader* reader) { delete reader; }

nock_status nock_reader_export(nock_reader* reader, ArrowDeviceArrayStream* out) {
  return consume(reader, [&](Reader<Batch> own) { std::move(own).export_to(out); });
}

nock_status nock_reader_export_cpu(nock_reader* reader, ArrowArrayStream* out) {
  return consume(reader, [&](Reader<Batch> own) { std::move(own).export_to(out); });
}

nock_status nock_reader_serve(nock_reader* reader, ArrowAsyncDeviceStreamHandler* handler,
                              double seconds) {
  return consume(
      reader, [&](Reader<Batch> own) { std::move(own).serve(handler, {}, patience_of(seconds)); });
}

nock_status nock_load(ArrowArrayStream* source, const char* device,
                      const nock_load_options* options, nock_reader** out) {
  detail::Owned owned{source};
  return guarded([&] {
    nock_reader*& result = required(out, "out");
    const nock_load_options all = read_sized(options);
    result = new nock_reader{loader_of(device, all).read(owned.get(), all.epoch)};
  });
}

nock_status nock_loader_create(const char* device, const nock_load_options* options,
                               nock_loader** out) {
  return guarded([&] {
    nock_loader*& result = required(out, "out");
    result = new nock_loader{loader_of(device, read_sized(options))};
  });
}

nock_status nock_loader_read(const nock_loader* loader, nock_reader* source, uint64_t epoch,
                             nock_reader** out) {
  return consume(source, [&](Reader<Batch> own) {
    nock_reader*& result = required(out, "out");
    result = new nock_reader{required(loader, "loader").value.read(std::move(own), epoch)};
  });
}

void nock_loader_release(nock_loader* loader) { delete loader; }

nock_status nock_receiver_create(int64_t credit, ArrowAsyncDeviceStreamHandler** handler,
                                 nock_receiver** out) {
  return guarded([&] {
    ArrowAsyncDeviceStreamHandler*& given = required(handler, "handler");
    nock_receiver*& result = required(out, "out");
    result = new nock_receiver{Receiver{credit}};
    given = result->value.handler();
  });
}

nock_status nock_receiver_reader(nock_receiver* receiver, double seconds,
                                 const nock_options* options, nock_reader** out) {
  return guarded([&] {
    nock_reader*& result = required(out, "out");
    const Request request{options};
    result = new nock_reader{required(receiver, "receiver")
                                 .value.reader(patience_of(seconds), request.destination,
                                               request.stream, request.options)};
  });
}

void nock_receiver_release(nock_receiver* receiver) { delete receiver; }
