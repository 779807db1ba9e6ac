/// This file binds `Tensor`, and the methods of `Batch` and `Column` that make one.

#include <algorithm>
#include "dlpack.hpp"
#include "nock/dlpack_abi.h"

namespace nock::python {
namespace {

using namespace nb::literals;

/// Accepts a name, or a dtype object of NumPy or PyTorch.
DType as_dtype(nb::handle dtype) {
  const nb::object named = nb::getattr(dtype, "__name__", dtype);
  const std::string text = utf8_of(named);
  const std::string name = text.substr(text.rfind('.') + 1);
  return dtype_named(name == "bool_" ? "bool" : name);
}

std::optional<Fill> as_fill(nb::handle fill) {
  if (fill.is_none()) return std::nullopt;
  // A tensor of one float has __index__ too, but it raises.
  const auto whole = nb::steal(PyNumber_Index(fill.ptr()));
  PyErr_Clear();
  if (whole.is_valid()) {
    if (std::int64_t value = 0; nb::try_cast(whole, value)) return value;
    if (std::uint64_t value = 0; nb::try_cast(whole, value)) return value;
  }
  if (!nb::hasattr(fill, "__float__")) throw_type_error("a fill must be a number", fill);
  return nb::cast<double>(nb::float_{fill});
}

std::optional<DType> as_optional_dtype(nb::handle dtype) {
  return dtype.is_none() ? std::nullopt : std::optional{as_dtype(dtype)};
}

/// Calls a method of `Column` that takes `CastOptions` and a stream.
template <auto Method>
auto call_with_cast(const Column& self, nb::handle dtype, nb::handle fill, nb::handle stream,
                    std::optional<bool> copy, bool nan_is_null) {
  const CastOptions options{as_optional_dtype(dtype), as_fill(fill), as_copy(copy), nan_is_null};
  const StreamRef stream_ref = as_stream(stream);
  return without_gil([&] { return (self.*Method)(options, stream_ref); });
}

nb::tuple padded(const Column& self, std::optional<std::int64_t> length, nb::handle fill,
                 nb::handle dtype, const std::string& side, bool truncate, bool nan_is_null,
                 nb::handle stream) {
  const std::optional<Fill> value = as_fill(fill);
  if (!value) throw_type_error("a fill must be a number", fill);
  if (side != "left" && side != "right")
    throw InvalidArgument{"side must be 'left' or 'right', not '" + side + "'"};
  const PadOptions options{
      length,   *value,     as_optional_dtype(dtype), side == "left" ? Side::left : Side::right,
      truncate, nan_is_null};
  const StreamRef stream_ref = as_stream(stream);
  const auto [values, mask] = without_gil([&] { return self.padded(options, stream_ref); });
  return nb::make_tuple(values, mask);
}

Tensor to_matrix(const Batch& self, std::optional<std::vector<std::string>> columns,
                 nb::handle dtype, nb::handle fill, nb::handle stream, bool temporal_floats,
                 bool nan_is_null) {
  const Batch batch = close_dropped_lease(self);
  MatrixOptions options{.columns = std::move(columns),
                        .dtype = as_dtype(dtype),
                        .temporal_floats = temporal_floats,
                        .nan_is_null = nan_is_null};
  if (nb::hasattr(fill, "items")) {
    for (const nb::handle item : fill.attr("items")()) {
      if (!nb::isinstance<nb::str>(item[0]))
        throw_type_error("a fill's key must be a column's name", item[0]);
      if (const auto value = as_fill(item[1]))
        options.fills.emplace(nb::cast<std::string>(item[0]), *value);
    }
  } else if (nb::isinstance<nb::list>(fill) || nb::isinstance<nb::tuple>(fill)) {
    throw_type_error("a fill must be a number, or a dict of them by column", fill);
  } else {
    options.fill = as_fill(fill);
  }
  const StreamRef stream_ref = as_stream(stream);
  try {
    return without_gil([&] { return batch.to_matrix(options, stream_ref); });
  } catch (const InvalidArgument&) {
    if (options.columns) with_key_errors([&] { return batch.select(*options.columns); });
    throw;
  }
}

nb::tuple as_tuple(std::span<const std::int64_t> numbers, std::int64_t factor = 1) {
  nb::list all;
  for (const std::int64_t number : numbers) all.append(number * factor);
  return nb::tuple{all};
}

/// `source` is a column or a tensor.
template <class Source>
nb::object dlpack(const Source& source, nb::handle stream,
                  const std::optional<IntPair>& max_version, nb::handle dl_device,
                  std::optional<bool> copy) {
  const DlpackRequest request{source.device(), stream, max_version, dl_device};
  // JAX asks for the old capsule, and fails much later unless the memory is aligned to 16.
  const bool may_be_jax = request.device.type() == ARROW_DEVICE_CUDA && !request.is_versioned;
  return export_tensor(
      request, source,
      TensorOptions{request.consumer, as_copy(copy), request.device, may_be_jax ? 16 : 1});
}

void require_cuda(Device device) {
  if (device.type() == ARROW_DEVICE_CUDA || device.type() == ARROW_DEVICE_CUDA_MANAGED) return;
  throw nb::attribute_error("only data on a CUDA GPU has __cuda_array_interface__");
}

nb::dict cuda_array_interface(const Tensor& tensor) {
  require_cuda(tensor.device());
  constexpr std::array types{"|b1", "|i1", "<i2", "<i4", "<i8", "|u1", "<u2",
                             "<u4", "<u8", "<f2", "",    "<f4", "<f8"};
  const std::string_view type = types.at(static_cast<std::size_t>(tensor.dtype()));
  if (type.empty())
    throw nb::attribute_error("__cuda_array_interface__ has no bfloat16; use DLPack");
  const void* address = without_gil([&] { return tensor.address(); });
  const bool is_row_major =
      std::ranges::is_sorted(tensor.strides(), std::greater{}) && tensor.strides().back() == 1;
  nb::dict out;
  out["version"] = 3;
  out["shape"] = as_tuple(tensor.shape());
  out["typestr"] = to_python_str(type);
  // PyTorch refuses the read-only flag, so it is not set even for a batch's own memory.
  out["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(address), false);
  out["strides"] =
      is_row_major ? nb::none() : nb::object{as_tuple(tensor.strides(), type.back() - '0')};
  // Some consumers ignore this key, so `address()` has waited for the data instead.
  out["stream"] = nb::none();
  return out;
}

nb::dict cuda_array_interface_of(const Column& column) {
  require_cuda(column.device());
  try {
    // The memory must last as long as the column, so this first refuses whatever needs a copy.
    return cuda_array_interface(without_gil([&] {
      std::ignore = column.address();
      return column.to_tensor();
    }));
  } catch (const Unsupported& error) {
    // Consumers probe with hasattr, and may have another protocol to try.
    throw nb::attribute_error(error.what());
  }
}

}  // namespace

#define NOCK_CAST_KEYWORDS nb::kw_only(), "stream"_a = nb::none(), "copy"_a = nb::none()

void bind_tensors(nb::module_& module, nb::class_<Column>& column, nb::class_<Batch>& batch) {
  nb::class_<Tensor>(module, "Tensor", nb::is_weak_referenceable())
      .def_prop_ro("shape", [](const Tensor& self) { return as_tuple(self.shape()); })
      .def_prop_ro("dtype", [](const Tensor& self) { return name(self.dtype()); })
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("receipt", [](const Tensor& self) { return self.receipt(); })
      .def("__dlpack__", dlpack<Tensor>, NOCK_DLPACK_KEYWORDS)
      .def("__dlpack_device__", [](const Tensor& self) { return self.device().dlpack(); })
      .def_prop_ro("__cuda_array_interface__", cuda_array_interface)
      .def(
          "__array__",
          [](nb::handle self, nb::handle dtype, nb::handle copy) {
            if (nb::cast<const Tensor&>(self).device() != Device::cpu()) {
              throw nb::type_error(
                  "the tensor is not on the CPU; use numpy.from_dlpack(tensor, device='cpu')");
            }
            const auto numpy = nb::module_::import_("numpy");
            return numpy.attr("asarray")(numpy.attr("from_dlpack")(self), dtype, "copy"_a = copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__", [](const Tensor& self) {
        return nb::str("<nock.Tensor: {} of shape {} on {}>")
            .format(name(self.dtype()), as_tuple(self.shape()), self.device().name());
      });

  column.def("__dlpack__", dlpack<Column>, NOCK_DLPACK_KEYWORDS)
      .def("__dlpack_device__", [](const Column& self) { return self.device().dlpack(); })
      .def_prop_ro("__cuda_array_interface__", cuda_array_interface_of)
      .def_prop_ro("dictionary", &Column::dictionary)
      .def("to_tensor", call_with_cast<&Column::to_tensor>, "dtype"_a = nb::none(),
           "fill"_a = nb::none(), NOCK_CAST_KEYWORDS, "nan_is_null"_a = false)
      .def(
          "codes",
          [](const Column& self, nb::handle dtype, nb::handle fill, nb::handle stream,
             std::optional<bool> copy) {
            return call_with_cast<&Column::codes>(self, dtype, fill, stream, copy, false);
          },
          "dtype"_a = nb::none(), "fill"_a = nb::none(), NOCK_CAST_KEYWORDS)
      .def(
          "ragged",
          [](const Column& self, nb::handle fill, nb::handle dtype, nb::handle stream,
             std::optional<bool> copy, bool nan_is_null) {
            const auto [values, offsets] =
                call_with_cast<&Column::ragged>(self, dtype, fill, stream, copy, nan_is_null);
            return nb::make_tuple(values, offsets);
          },
          "fill"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(), "stream"_a = nb::none(),
          "copy"_a = nb::none(), "nan_is_null"_a = false)
      .def("padded", padded, "length"_a = nb::none(), nb::kw_only(), "fill"_a.none() = 0,
           "dtype"_a = nb::none(), "side"_a = "right", "truncate"_a = false,
           "nan_is_null"_a = false, "stream"_a = nb::none())
      .def(
          "mask",
          [](const Column& self, nb::handle stream) {
            const StreamRef stream_ref = as_stream(stream);
            return without_gil([&] { return self.mask(stream_ref); });
          },
          nb::kw_only(), "stream"_a = nb::none());

  batch.def("to_matrix", to_matrix, "columns"_a = nb::none(), "dtype"_a = "float32",
            "fill"_a = nb::none(), nb::kw_only(), "stream"_a = nb::none(),
            "temporal_floats"_a = false, "nan_is_null"_a = false);
}

}  // namespace nock::python
