#include "tensor/from_tensor.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/strings.hpp"
#include "cdata/import.hpp"
#include "cdata/wrap.hpp"
#include "compute/host_fallback.hpp"
#include "exchange/stream_release.hpp"
#include "exec/context.hpp"
#include "kernels/restride.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/dtype.hpp"

namespace nock::detail {
namespace {

template <class... Parts>
[[noreturn]] void malformed(const Parts&... why) {
  throw InvalidArray{str_cat("the tensor ", why...)};
}

/// Where a tensor's elements lie.
struct StridedView {
  /// The axes, innermost first. Those of one element are left out, and those that continue another
  /// are joined.
  std::vector<RestrideArgs::Axis> axes;
  int64_t elements = 1;
  /// The lowest and the highest element, counted from the first.
  int64_t least = 0;
  int64_t most = 0;

  [[nodiscard]] bool is_dense() const noexcept {
    return axes.empty() || (axes.size() == 1 && axes[0].stride == 1);
  }
};

StridedView strided_view_of(const DLTensor& tensor) {
  if (tensor.ndim < 1 || tensor.ndim > max_depth || !tensor.shape) {
    malformed("must have from 1 to ", max_depth, " axes, the first of which is its rows, but has ",
              tensor.ndim);
  }
  const std::span shape{tensor.shape, static_cast<std::size_t>(tensor.ndim)};
  for (const int64_t& size : shape) {
    if (size < 0 || (&size != shape.data() && size > INT32_MAX))
      malformed("has an axis of ", size, " elements");
  }
  if (std::ranges::find(shape, 0) != shape.end()) return {{}, 0, 0, -1};
  StridedView strided;
  constexpr int64_t farthest = size_limit / 8;
  for (std::size_t i = shape.size(); i-- > 0;) {
    const int64_t stride = tensor.strides ? tensor.strides[i] : strided.elements;
    if (shape[i] == 1) continue;
    strided.elements = saturating_product(strided.elements, shape[i]);
    const int64_t reach = saturating_product(shape[i] - 1, std::abs(std::max(stride, -size_limit)));
    if (stride < 0) {
      strided.least -= reach;
    } else {
      strided.most += reach;
    }
    if (strided.elements > farthest || strided.most - strided.least > farthest)
      malformed("is too large for any memory");
    if (!strided.axes.empty() && stride == strided.axes.back().size * strided.axes.back().stride) {
      strided.axes.back().size *= shape[i];
    } else {
      strided.axes.push_back({shape[i], stride});
    }
  }
  return strided;
}

Device device_of(const DLTensor& tensor) {
  // An enum with a value outside its enumerators may not be read as one.
  const auto type = load<ArrowDeviceType>(reinterpret_cast<const std::byte*>(&tensor.device), 0);
  if (type != ARROW_DEVICE_CUDA || tensor.device.device_id >= 0)
    return {type, tensor.device.device_id};
  const ResolvedDevice current = ResolvedDevice::of(Device::named("cuda"));
  const PointerAttributes found = current.backend->locate(tensor.data);
  if (found.space == Space::pinned) return Device::named("cuda_host");
  return found.space == Space::device ? found.owner->device() : current.device;
}

/// Returns the stream whose queued work may still write the tensor. A producer that names none, as
/// Numba does, may be working on the legacy default stream. The CPU and Vulkan have no such stream.
StreamRef writing_stream(Device device, const StreamRef& producer) {
  if (producer.named() || device.type() == ARROW_DEVICE_CPU || device.type() == ARROW_DEVICE_VULKAN)
    return producer;
  return ResolvedDevice::of_import(device).backend ? StreamRef{static_cast<void*>(nullptr)}
                                                   : producer;
}

/// Imports all the bytes that the tensor spans, and checks them against their allocation.
DeviceArrayPtr import_bytes(OwnedTensor owned, const StridedView& strided, int64_t width,
                            const StreamRef& producer) {
  const DLTensor& tensor = owned->dl_tensor;
  const std::uintptr_t lowest =
      reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset + (strided.least * width);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const void* address = tensor.data ? reinterpret_cast<const void*>(lowest) : nullptr;
  const Buffers bytes{"C", (strided.most - strided.least + 1) * width, {nullptr, address}};
  const Device device = device_of(tensor);
  return import_array(plain_field("C"), as_arrow(bytes, device, [kept = std::move(owned)] {}).array,
                      Root::any, writing_stream(device, producer));
}

Receipt why_copy(const StridedView& strided, DType dtype) {
  if (dtype == DType::boolean)
    return copy_receipt(Reason::converted, "Arrow packs booleans in bits");
  if (dtype == DType::bfloat16)
    return copy_receipt(Reason::converted, "Arrow has no bfloat16, so it becomes float32");
  return strided.is_dense()
             ? Receipt{}
             : copy_receipt(Reason::strided, "the tensor is not contiguous in row-major order");
}

/// Copies the elements into row-major order, packing booleans and widening bfloat16. `source` and
/// the result are columns of bytes.
DeviceArray made_dense(const DeviceArray& source, const StreamRef& stream,
                       const StridedView& strided, const DTypeInfo& type) {
  ExecContext context{source, stream, "nock: tensor"};
  const Buffer& bytes = source.array.buffers[1];
  if (std::ssize(strided.axes) > RestrideArgs::max_axes) {
    throw Unsupported{str_cat("a tensor with more than ", RestrideArgs::max_axes,
                              " strided axes must be made contiguous first")};
  }
  using enum RestrideArgs::Change;
  RestrideArgs args{.source = bytes.data - (strided.least * type.width),
                    .elements = strided.elements,
                    .width = type.width,
                    .change = type.dtype == DType::boolean    ? pack_bits
                              : type.dtype == DType::bfloat16 ? widen_bfloat
                                                              : none,
                    .axis_count = std::max(1, static_cast<int>(strided.axes.size()))};
  std::ranges::copy(strided.axes, args.axes);
  const int64_t unit = args.change == widen_bfloat ? 4 : type.width;
  const int64_t size =
      args.change == pack_bits ? ceil_div(strided.elements, 8) : strided.elements * unit;
  const Buffer out = context.allocate(size, "a tensor's copy");
  args.out = writable(out);
  args.units = context.writable_bytes(out) / unit;
  context.keep(bytes);
  context.launch(args);
  return {source.field,
          {.length = size, .buffers = {Buffer{}, out}},
          source.location,
          context.finish()};
}

/// Makes `mask` the validity of the level that has its shape. Returns false if no level has, or if
/// the mask has nulls.
bool attach(const Field& field, Array& array, const Field& mask_field, const Array& mask) {
  if (array.length != mask.length) return false;
  if (mask_field.layout.kind == Kind::boolean) {
    if (array.length == 0) return true;
    array.buffers[0] = mask.buffers[1];
    array.null_count = NullCount::unknown;
    return mask.null_count.get() == 0;
  }
  return mask_field.layout.kind == Kind::fixed_list && mask_field.format == field.format &&
         mask.null_count.get() == 0 &&
         attach(field.children[0], array.children[0], mask_field.children[0], mask.children[0]);
}

}  // namespace

OwnedTensor own_tensor(DLManagedTensorVersioned* tensor) {
  if (!tensor) malformed("is null");
  return {tensor, [](DLManagedTensorVersioned* own) {
            if (own->deleter) own->deleter(own);
          }};
}

ArrayResult from_tensor(OwnedTensor owned, const StreamRef& producer, const Options& options) {
  if (owned->version.major != 1)
    throw Unsupported{
        str_cat("the tensor is of DLPack ", owned->version.major, ", and nock knows only 1")};
  const DLDataType given = owned->dl_tensor.dtype;
  const DTypeInfo* type = find_type(given);
  if (!type) {
    throw Unsupported{str_cat("Arrow has no type for the tensor's elements (DLPack code ",
                              int{given.code}, ", ", int{given.bits}, " bits, ", int{given.lanes},
                              " lanes)")};
  }
  const Meter meter;
  const StridedView strided = strided_view_of(owned->dl_tensor);
  const std::vector shape(owned->dl_tensor.shape, owned->dl_tensor.shape + owned->dl_tensor.ndim);
  Receipt receipt = strided.elements == 0 ? Receipt{} : why_copy(strided, type->dtype);
  refuse_if_forbidden(receipt, options.copy);
  DeviceArray column = *import_bytes(std::move(owned), strided, type->width, producer);
  // After a copy, the result no longer leads to the producer's memory.
  if (options.release == Release::stream) return_promptly(column);
  if (!receipt.zero_copy && HostFallback::is_needed(column.location)) {
    static_cast<void>(column.location.require_backend());
    column = *HostFallback{column}.run(producer, receipt, "converted", [&](const auto& on_host) {
      return made_dense(*on_host, {}, strided, *type);
    });
  } else if (!receipt.zero_copy) {
    column = made_dense(column, producer, strided, *type);
  }
  column.array.length = strided.elements;
  column.array.packed = false;

  auto field = plain_field(type->dtype == DType::boolean    ? "b"
                           : type->dtype == DType::bfloat16 ? "f"
                                                            : type->format);
  field->flags = ARROW_FLAG_NULLABLE;
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    field->name = "item";
    auto list = plain_field(str_cat("+w:", shape[axis]));
    list->flags = ARROW_FLAG_NULLABLE;
    list->children.push_back(std::move(*field));
    field = std::move(list);
    const int64_t rows = std::accumulate(shape.begin(), shape.begin() + static_cast<int64_t>(axis),
                                         int64_t{1}, saturating_product);
    if (rows > size_limit) malformed("has too many rows");
    column.array = {.length = rows, .children = {std::move(column.array)}};
  }
  column.field = std::move(field);
  meter.read_into(receipt);
  record_receipt(receipt);
  return {std::make_shared<const DeviceArray>(std::move(column)), receipt};
}

DeviceArrayPtr with_validity(const DeviceArray& column, const DeviceArray& mask) {
  DeviceArray masked = column;
  if (!attach(*column.field, masked.array, *mask.field, mask.array)) {
    throw InvalidArgument{
        "a mask must have booleans without nulls, and the tensor's shape or its first axes"};
  }
  masked.ready = after_all({column.ready, mask.ready});
  return std::make_shared<const DeviceArray>(std::move(masked));
}

}  // namespace nock::detail
