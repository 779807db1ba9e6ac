#include "tensor/dlpack.hpp"

#include "base/strings.hpp"
#include "cdata/export_registry.hpp"
#include "tensor/dtype.hpp"

namespace nock::detail {
namespace {

template <class Managed>
class ExportedTensor final : public Export {
 public:
  ExportedTensor(DeviceTensor from, std::uint64_t flags, std::shared_ptr<const void> writers)
      : writers_(std::move(writers)),
        owner_(from.buffer().owner),
        confined_to_(std::move(from.confined_to)),
        device_(from.flat->location.device),
        length_(from.flat->array.length),
        shape_(std::move(from.shape)),
        strides_(std::move(from.strides)) {
    const auto [type, id] = device_.dlpack();
    const DTypeInfo& info = dtype_info(from.dtype);
    DLTensor& tensor = managed_.dl_tensor;
    // Consumers ignore byte_offset, so any offset is in the pointer.
    tensor.data = (flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0
                      ? const_cast<std::byte*>(from.buffer().data)
                      : first_value_to_write(*from.flat);
    tensor.device = {static_cast<DLDeviceType>(type), id};
    tensor.ndim = static_cast<std::int32_t>(shape_.size());
    tensor.dtype = {static_cast<std::uint8_t>(info.code), static_cast<std::uint8_t>(8 * info.width),
                    1};
    tensor.shape = shape_.data();
    tensor.strides = strides_.data();
    managed_.deleter = [](Managed* self) {
      if (!close_export(id_of(self))) note_double_release("tensor", id_of(self));
    };
    if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
      managed_.version = {1, 0};
      managed_.flags = flags;
    }
  }

  static Managed* open(const std::shared_ptr<ExportedTensor>& tensor) {
    open_export(id_of(&tensor->managed_), tensor);
    if (tensor->owner_ && !tensor->writers_) tensor->owner_->mark_exported(tensor->confined_to_);
    return &tensor->managed_;
  }

  [[nodiscard]] std::string describe() const override {
    return str_cat("tensor of ", length_, " elements on ", device_.name());
  }

 private:
  /// The id is made from the address. That is all the deleter gets, and it may not read through it
  /// if it runs twice.
  static ExportId id_of(const Managed* managed) noexcept {
    return reinterpret_cast<std::uintptr_t>(managed) | (ExportId{1} << 63U);
  }

  Managed managed_{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  std::shared_ptr<const void> writers_;
  AllocationPtr owner_;
  StreamRef confined_to_;
  Device device_;
  int64_t length_;
  std::vector<int64_t> shape_;
  std::vector<int64_t> strides_;
};

}  // namespace

std::byte* first_value_to_write(const DeviceArray& column) {
  const Buffer& values = column.array.buffers[1];
  if (column.array.length == 0 || !values.data) return nullptr;
  return values.owner->open_for_writing(values.data +
                                        (column.array.offset * column.field->layout.width));
}

template <class Managed>
Managed* export_tensor(DeviceTensor tensor, std::uint64_t flags,
                       std::shared_ptr<const void> writers) {
  return ExportedTensor<Managed>::open(
      std::make_shared<ExportedTensor<Managed>>(std::move(tensor), flags, std::move(writers)));
}

template DLManagedTensor* export_tensor(DeviceTensor, std::uint64_t, std::shared_ptr<const void>);
template DLManagedTensorVersioned* export_tensor(DeviceTensor, std::uint64_t,
                                                 std::shared_ptr<const void>);

}  // namespace nock::detail
