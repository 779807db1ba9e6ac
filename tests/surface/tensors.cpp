/// This file uses column.hpp, tensor.hpp, lease.hpp and dlpack_abi.h.
#include <algorithm>
#include <array>

#include "nock/column.hpp"
#include "nock/dlpack_abi.h"
#include "nock/lease.hpp"
#include "nock/tensor.hpp"
#include "surface.hpp"

namespace surface {
namespace {

using namespace nock;

static_assert(counts_from(0, {DType::boolean, DType::int8, DType::int16, DType::int32, DType::int64,
                              DType::uint8, DType::uint16, DType::uint32, DType::uint64,
                              DType::float16, DType::bfloat16, DType::float32, DType::float64}));
static_assert(counts_from(0, {Lease::Part::values, Lease::Part::validity}));
static_assert(std::is_same_v<Fill, std::variant<std::int64_t, std::uint64_t, double>>);

/// Returns the length of the tensor's first axis, and releases the tensor.
template <class Managed>
std::int64_t rows_of(Managed* tensor) {
  const std::int64_t rows = tensor->dl_tensor.shape[0];
  tensor->deleter(tensor);
  return rows;
}

void use_tensor_options() {
  for (const CastOptions& each :
       {CastOptions{},
        CastOptions{.dtype = {}, .fill = {}, .copy = Copy::when_needed, .nan_is_null = false}}) {
    same(each.nan_is_null, false);
    same(each.dtype, std::optional<DType>{});
    same(each.fill, std::optional<Fill>{});
    same(each.copy, Copy::when_needed);
  }
  for (const MatrixOptions& each : {MatrixOptions{}, MatrixOptions{.columns = {},
                                                                   .dtype = DType::float32,
                                                                   .fill = {},
                                                                   .fills = {},
                                                                   .temporal_floats = false,
                                                                   .nan_is_null = false}}) {
    same(each.columns, std::optional<std::vector<std::string>>{});
    same(each.dtype, DType::float32);
    same(each.fill, std::optional<Fill>{});
    same(each.fills, std::map<std::string, Fill, std::less<>>{});
    same(each.temporal_floats, false);
    same(each.nan_is_null, false);
  }
  for (const PadOptions& each : {PadOptions{}, PadOptions{.length = {},
                                                          .fill = std::int64_t{0},
                                                          .dtype = {},
                                                          .side = Side::right,
                                                          .truncate = false,
                                                          .nan_is_null = false}}) {
    same(each.length, std::optional<std::int64_t>{});
    same(each.fill, Fill{std::int64_t{0}});
    same(each.dtype, std::optional<DType>{});
    same(each.side, Side::right);
    same(each.truncate, false);
    same(each.nan_is_null, false);
  }
  for (const TensorOptions& each :
       {TensorOptions{},
        TensorOptions{
            .consumer = StreamRef{}, .copy = Copy::when_needed, .device = {}, .alignment = 1}}) {
    const std::optional<StreamRef>& consumer = each.consumer;
    expect(consumer && !consumer->named());
    same(each.copy, Copy::when_needed);
    same(each.device, std::optional<Device>{});
    same(each.alignment, 1);
  }
  expect(name(DType::boolean) == std::string{"bool"});
  same(dtype_named("int8"), DType::int8);
}

/// `Column` and `Tensor` have these members in common.
template <class Source>
void use_exports(const Source& source) {
  same(rows_of<DLManagedTensorVersioned>(source.to_dlpack()), 3L);
  same(rows_of<DLManagedTensorVersioned>(source.to_dlpack(TensorOptions{})), 3L);
  same(rows_of<DLManagedTensor>(source.to_legacy_dlpack()), 3L);
  same(rows_of<DLManagedTensor>(source.to_legacy_dlpack(TensorOptions{})), 3L);
  const void* address = source.address();
  expect(address != nullptr);
}

void use_column(const Stream& stream) {
  const Column column = numbers().to(stream.device());
  same(column.length(), 3L);
  same(column.name(), std::string_view{"n"});
  same(column.format(), std::string_view{"l"});
  same(column.null_count(), 0L);
  use_exports(column);
  expect(has_numbers(Column::from_dlpack(column.to_dlpack())));
  const Column mask = Column::from_dlpack(column.mask().to_dlpack());
  expect(has_numbers(
      Column::from_dlpack(column.to_dlpack(), stream, mask, stream.device(), stream, Options{})));
  same(column.mask(stream).dtype(), DType::boolean);
  same(column.to_tensor({DType::int8}, stream).dtype(), DType::int8);

  static constexpr std::array<std::int32_t, 3> indices{0, 1, 2};
  const Buffers values{"l", 3, {nullptr, numbers().address()}};
  const Column encoded =
      Column::wrap({"i", 3, {nullptr, indices.data()}, "", {}, {values}}, Device::cpu(), {}, {})
          .to(stream.device());
  const std::optional<Column> dictionary = encoded.dictionary();
  expect(has_numbers(dictionary.value()));
  same(encoded.codes().dtype(), DType::int32);
  same(encoded.codes({DType::int64}, stream).dtype(), DType::int64);

  const Column lists =
      Column::wrap({"+l", 2, {nullptr, indices.data()}, "", {values}}, Device::cpu(), {}, {})
          .to(stream.device());
  const Ragged ragged{.values = lists.ragged().values,
                      .offsets = lists.ragged(CastOptions{}, stream).offsets};
  same(ragged.values.shape()[0], 2L);
  same(ragged.offsets.shape()[0], 3L);
  const Padded padded{.values = lists.padded().values,
                      .mask = lists.padded({.length = 4, .side = Side::left}, stream).mask};
  same(padded.values.shape()[1], 1L);
  same(padded.mask.shape()[1], 4L);
}

void use_tensor(const Stream& stream) {
  const Batch batch = table().to(stream.device());
  const Tensor tensor = batch.column(0).to_tensor();
  use_exports(tensor);
  same(tensor.device(), stream.device());
  const Receipt& receipt = tensor.receipt();
  expect(receipt.zero_copy);
  const Event ready = tensor.ready();
  expect(ready.done());
  const Tensor matrix = batch.to_matrix();
  const std::span<const std::int64_t> shape = matrix.shape();
  const std::span<const std::int64_t> strides = matrix.strides();
  expect(std::ranges::equal(shape, std::array{3, 1}) && strides.size() == 2);
  same(batch.to_matrix({.dtype = DType::int16}, stream).dtype(), DType::int16);
}

void use_lease(const Stream& stream) {
  static_assert(!std::is_copy_constructible_v<Lease>);
  Batch batch = table().to(stream.device());
  Lease first = batch.lease();
  Lease lease{std::move(first)};
  batch = lease.close();
  lease = batch.lease(stream, Copy::always);
  const Receipt& receipt = lease.receipt();
  same(receipt.reason, Reason::copy_requested);
  const Lease::Writable values{.data = lease.writable(0).data, .bytes = lease.writable(0).bytes};
  same(values.bytes, 24L);
  expect(lease.writable(0, Lease::Part::validity).data != values.data);
  same(rows_of<DLManagedTensorVersioned>(lease.to_dlpack(0)), 3L);
  same(rows_of<DLManagedTensorVersioned>(lease.to_dlpack(0, Lease::Part::validity, stream)), 1L);
  same(rows_of<DLManagedTensor>(lease.to_legacy_dlpack(0)), 3L);
  same(rows_of<DLManagedTensor>(lease.to_legacy_dlpack(0, Lease::Part::values, std::nullopt)), 3L);
  expect(has_numbers(lease.close().column(0)));
}

}  // namespace

void use_tensors() {
  const Stream stream{Device::named("sim")};
  use_tensor_options();
  use_column(stream);
  use_tensor(stream);
  use_lease(stream);
}

}  // namespace surface
