/// The C functions that import and export tensors through DLPack.
#include <utility>

#include "api/c/boundary.hpp"
#include "base/strings.hpp"
#include "nock/dlpack_abi.h"
#include "telemetry/receipt.hpp"

using namespace nock;
using namespace nock::c;

namespace {

struct CallDeleter {
  void operator()(DLManagedTensorVersioned* tensor) const noexcept {
    if (tensor->deleter) tensor->deleter(tensor);
  }
};
using ManagedTensor = std::unique_ptr<DLManagedTensorVersioned, CallDeleter>;

std::optional<Fill> fill_given(const nock_fill& fill) {
  switch (fill.kind) {
    case NOCK_NO_FILL: return std::nullopt;
    case NOCK_FILL_INTEGER: return fill.integer;
    case NOCK_FILL_UNSIGNED: return static_cast<uint64_t>(fill.integer);
    case NOCK_FILL_REAL: return fill.real;
    default: throw InvalidArgument{detail::str_cat(fill.kind, " is not a kind of nock_fill")};
  }
}

/// Reads a caller's options for an export, and turns the tensors that it makes into DLPack's.
class TensorRequest {
 public:
  TensorRequest(const nock_cast* cast, const nock_options* options)
      : cast_(read_sized(cast)), request_(options) {
    check_flags(cast_.flags, NOCK_TRUNCATE);
  }

  /// Returns the stream for a conversion on `source`. If the tensor is going to another device, the
  /// caller's stream may belong to that one.
  [[nodiscard]] StreamRef stream_on(Device source) const {
    return request_.destination.device().value_or(source) == source ? request_.stream : StreamRef{};
  }

  [[nodiscard]] CastOptions for_cast() const {
    return {.dtype = dtype(),
            .fill = fill_given(cast_.fill),
            .copy = request_.options.copy,
            .nan_is_null = has(NOCK_NAN_IS_NULL)};
  }

  [[nodiscard]] MatrixOptions for_matrix() const {
    MatrixOptions options{.dtype = dtype().value_or(DType::float32),
                          .fill = fill_given(cast_.fill),
                          .temporal_floats = has(NOCK_TEMPORAL_FLOATS),
                          .nan_is_null = has(NOCK_NAN_IS_NULL)};
    const auto fills = listed(cast_.fills, cast_.n_fills, "fills");
    const auto names = listed_names(cast_.fill_columns, cast_.n_fills, "fill_columns");
    for (std::size_t i = 0; i < fills.size(); ++i) {
      const std::optional<Fill> fill = fill_given(fills[i]);
      if (!fill) {
        throw InvalidArgument{
            detail::str_cat("the fill for ", detail::quote(names[i]), " has no kind")};
      }
      if (!options.fills.emplace(names[i], *fill).second)
        throw InvalidArgument{detail::str_cat(detail::quote(names[i]), " has two fills")};
    }
    return options;
  }

  [[nodiscard]] PadOptions for_padding() const {
    return {.length = cast_.length == 0 ? std::nullopt : std::optional{cast_.length},
            .fill = fill_given(cast_.fill).value_or(int64_t{0}),
            .dtype = dtype(),
            .side = has(NOCK_PAD_LEFT) ? Side::left : Side::right,
            .truncate = has(NOCK_TRUNCATE),
            .nan_is_null = has(NOCK_NAN_IS_NULL)};
  }

  /// Throws under `NOCK_COPY_NEVER`, for a result that always needs new memory.
  void require_copy(const char* why) const {
    detail::refuse_if_forbidden(detail::copy_receipt(Reason::converted, why),
                                request_.options.copy);
  }

  [[nodiscard]] ManagedTensor exported(const Tensor& tensor) const {
    // A conversion has already made the copy that `NOCK_COPY_ALWAYS` asks for.
    const bool is_done = request_.options.copy == Copy::always && !tensor.receipt().zero_copy;
    ManagedTensor managed{
        tensor.to_dlpack({request_.stream, is_done ? Copy::when_needed : request_.options.copy,
                          request_.destination.device()})};
    if (is_done) managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
    return managed;
  }

  /// Writes both outputs, or else neither.
  void export_both(const Tensor& first, const Tensor& second, DLManagedTensorVersioned*& first_out,
                   DLManagedTensorVersioned*& second_out) const {
    ManagedTensor kept = exported(first);
    second_out = exported(second).release();
    first_out = kept.release();
  }

 private:
  [[nodiscard]] bool has(uint32_t flag) const noexcept { return (cast_.flags & flag) != 0; }
  [[nodiscard]] std::optional<DType> dtype() const {
    return cast_.dtype ? std::optional{dtype_named(cast_.dtype)} : std::nullopt;
  }

  nock_cast cast_;
  Request request_;
};

/// Stores in `out` the tensor that `make` makes of the batch or column in `data`.
template <class Chunk, class Make>
nock_status export_one(const nock_data* data, const nock_cast* cast, const nock_options* options,
                       DLManagedTensorVersioned** out, const Make& make) {
  return guarded([&] {
    DLManagedTensorVersioned*& result = required(out, "out");
    const Chunk& source = as<Chunk>(data);
    const TensorRequest request{cast, options};
    result = request.exported(make(source, request, request.stream_on(source.device()))).release();
  });
}

}  // namespace

nock_status nock_import_dlpack(DLManagedTensorVersioned* tensor, void* producer,
                               const nock_data* mask, const nock_options* options,
                               nock_data** out) {
  ManagedTensor owned{tensor};
  return guarded([&] {
    nock_data*& result = required(out, "out");
    const Request request{options};
    required(tensor, "tensor");
    const auto valid = mask ? std::optional{as<Column>(mask)} : std::nullopt;
    Column column =
        Column::from_dlpack(owned.release(), producer ? StreamRef{producer} : StreamRef{}, valid,
                            request.destination, request.stream, request.options);
    result = new nock_data{std::move(column)};
  });
}

nock_status nock_export_dlpack(const nock_data* column, const nock_options* options,
                               DLManagedTensorVersioned** out) {
  return guarded([&] {
    DLManagedTensorVersioned*& result = required(out, "out");
    const Request request{options};
    result = as<Column>(column).to_dlpack(
        {request.stream, request.options.copy, request.destination.device()});
  });
}

nock_status nock_export_tensor(const nock_data* column, const nock_cast* cast,
                               const nock_options* options, DLManagedTensorVersioned** out) {
  return export_one<Column>(column, cast, options, out,
                            [](const Column& source, const auto& request, const auto& stream) {
                              return source.to_tensor(request.for_cast(), stream);
                            });
}

nock_status nock_export_mask(const nock_data* column, const nock_options* options,
                             DLManagedTensorVersioned** out) {
  return export_one<Column>(column, nullptr, options, out,
                            [](const Column& source, const auto& request, const auto& stream) {
                              request.require_copy("a mask has a byte for each row");
                              return source.mask(stream);
                            });
}

nock_status nock_export_codes(const nock_data* column, const nock_cast* cast,
                              const nock_options* options, DLManagedTensorVersioned** out) {
  return export_one<Column>(column, cast, options, out,
                            [](const Column& source, const auto& request, const auto& stream) {
                              return source.codes(request.for_cast(), stream);
                            });
}

nock_status nock_export_matrix(const nock_data* batch, const nock_cast* cast,
                               const nock_options* options, DLManagedTensorVersioned** out) {
  return export_one<Batch>(batch, cast, options, out,
                           [](const Batch& source, const auto& request, const auto& stream) {
                             request.require_copy("a matrix puts the columns side by side");
                             return source.to_matrix(request.for_matrix(), stream);
                           });
}

nock_status nock_export_ragged(const nock_data* column, const nock_cast* cast,
                               const nock_options* options, DLManagedTensorVersioned** values,
                               DLManagedTensorVersioned** offsets) {
  return guarded([&] {
    DLManagedTensorVersioned*& values_out = required(values, "values");
    DLManagedTensorVersioned*& offsets_out = required(offsets, "offsets");
    const Column& source = as<Column>(column);
    const TensorRequest request{cast, options};
    const Ragged rows = source.ragged(request.for_cast(), request.stream_on(source.device()));
    request.export_both(rows.values, rows.offsets, values_out, offsets_out);
  });
}

nock_status nock_export_padded(const nock_data* column, const nock_cast* cast,
                               const nock_options* options, DLManagedTensorVersioned** values,
                               DLManagedTensorVersioned** mask) {
  return guarded([&] {
    DLManagedTensorVersioned*& values_out = required(values, "values");
    DLManagedTensorVersioned*& mask_out = required(mask, "mask");
    const Column& source = as<Column>(column);
    const TensorRequest request{cast, options};
    request.require_copy("the rows are padded");
    const Padded rows = source.padded(request.for_padding(), request.stream_on(source.device()));
    request.export_both(rows.values, rows.mask, values_out, mask_out);
  });
}
