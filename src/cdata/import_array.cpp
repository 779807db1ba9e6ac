/// Checks the structure of an `ArrowDeviceArray`, and makes a device array of it.
#include <algorithm>
#include <limits>

#include "cdata/buffer_locator.hpp"
#include "cdata/import.hpp"
#include "memory/manager.hpp"
#include "telemetry/counters.hpp"
#include "transfer/array_source.hpp"
#include "types/invalid.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

class ImportedArray final : public Allocation {
 public:
  ImportedArray(Owned<ArrowDeviceArray> array, std::function<void()> probe)
      : Allocation(nullptr), array_(std::move(array)), probe_(std::move(probe)) {
    count(&Stats::live_imports);
    if (probe_) ++probed_count;
  }
  ~ImportedArray() override {
    count(&Stats::live_imports, -1);
    if (probe_) --probed_count;
  }

  void probe() const override {
    if (probe_) probe_();
  }

  [[nodiscard]] int64_t producer_bytes() const noexcept override { return bytes_; }
  void set_producer_bytes(int64_t bytes) noexcept { bytes_ = bytes; }

  const ArrowDeviceArray& get() noexcept { return *array_.get(); }

 private:
  Owned<ArrowDeviceArray> array_;
  std::function<void()> probe_;
  int64_t bytes_ = 0;
};

void check_counts(const Field& field, const ArrowArray& array, const Path& path) {
  if (array.length < 0) invalid(path, "its length is ", array.length);
  if (array.offset < 0) invalid(path, "its offset is ", array.offset);
  if (array.offset >= std::numeric_limits<int64_t>::max() - array.length) {
    invalid(path, "its offset plus its length overflows 64 bits");
  }
  if (array.null_count < NullCount::unknown || array.null_count > array.length) {
    invalid(path, "its null count is ", array.null_count, ", but its length is ", array.length);
  }
  if (array.n_children != std::ssize(field.children)) {
    invalid(path, "it has ", array.n_children, " children, but its schema has ",
            field.children.size());
  }
  if (array.n_children > 0 && !array.children) invalid(path, "its list of children is null");
  if (!array.dictionary != !field.dictionary) {
    invalid(path, array.dictionary ? "it has a dictionary, but its schema has none"
                                   : "its schema has a dictionary, but it has none");
  }
}

/// Returns the array's buffers, without the leading one that old producers give nulls and unions.
std::span<const void* const> buffer_list(const Field& field, const ArrowArray& array,
                                         const Path& path) {
  const Layout& layout = field.layout;
  const bool is_view = layout.kind == Kind::binary_view;
  const int64_t wanted = layout_spec(layout.kind).buffers + (is_view ? 1 : 0);
  const bool legacy =
      (layout.kind == Kind::null || layout.is_union()) && array.n_buffers == wanted + 1;
  const bool fits = is_view
                        ? array.n_buffers >= wanted && array.n_buffers - wanted <= 16 * max_nodes
                        : array.n_buffers == wanted || legacy;
  if (!fits) {
    invalid(path, type_name(field), " needs ", wanted, is_view ? " or more" : "",
            " buffers, but it has ", array.n_buffers);
  }
  if (wanted == 0) return {};
  if (!array.buffers) invalid(path, "its list of buffers is null");
  return {array.buffers + (legacy ? 1 : 0), array.buffers + array.n_buffers};
}

void check_children(const Field& field, const Array& array, const Path& path) {
  const Layout& layout = field.layout;
  const int64_t rows = array.offset + array.length;
  const auto require_length = [&](std::size_t child, int64_t needed) {
    if (array.children[child].length >= needed) return;
    invalid(path.child(field, child), "its length is ", array.children[child].length,
            ", but its parent needs ", needed);
  };
  const auto require_no_nulls = [&](const Array& child, const char* what) {
    if (child.null_count.get() > 0) invalid(path, what, " must not be null");
  };
  if (layout.kind == Kind::structure || layout.kind == Kind::sparse_union) {
    for (std::size_t i = 0; i < array.children.size(); ++i) require_length(i, rows);
  } else if (layout.kind == Kind::fixed_list) {
    const int64_t elements = saturating_product(rows, layout.width);
    if (elements > size_limit) invalid(path, "its number of elements overflows");
    require_length(0, elements);
  } else if (layout.kind == Kind::run_end) {
    require_length(0, 1);
    require_length(1, array.children[0].length);
    require_no_nulls(array.children[0], "run ends");
    if (rows > field.children[0].layout.max_integer()) {
      invalid(path, "its ", rows, " rows are more than its run ends can count");
    }
  } else if (layout.is_map) {
    require_no_nulls(array.children[0], "a map's entries");
    require_no_nulls(array.children[0].children[0], "a map's keys");
  }
}

class ArrayReader {
 public:
  ArrayReader(const ResolvedDevice& location, AllocationPtr owner, bool is_ready)
      : locator_(location), owner_(std::move(owner)), is_ready_(is_ready) {}

  // The walk follows the schema, whose depth and size are bounded, so a cycle cannot trap it.
  void read(const Field& field, const ArrowArray* array, Array& out, const Path& path) {
    if (!array) invalid(path, "its array is null");
    if (!array->release) invalid(path, "its array was already released");
    check_counts(field, *array, path);
    const auto buffers = buffer_list(field, *array, path);
    // Producers leave anything at all in the offset and the pointers of an empty array.
    if (array->length > 0 || is_opaque()) {
      out.length = array->length;
      out.offset = array->offset;
      read_buffers(field, *array, buffers, out, path);
    }
    if (array->n_children == 0 && !field.dictionary) return;
    out.children.resize(field.children.size());
    for (std::size_t i = 0; i < out.children.size(); ++i) {
      read(field.children[i], array->children[i], out.children[i], path.child(field, i));
    }
    if (out.length > 0) check_children(field, out, path);
    if (field.dictionary) {
      auto values = std::make_shared<Array>();
      read(*field.dictionary, array->dictionary, *values, path.dictionary());
      out.dictionary = std::move(values);
    }
  }

  [[nodiscard]] const ResolvedDevice& location() const noexcept { return locator_.location(); }
  /// Returns about how many bytes the buffers so far hold.
  [[nodiscard]] int64_t bytes() const noexcept { return bytes_; }

 private:
  [[nodiscard]] bool is_opaque() const noexcept { return !location().backend; }

  void read_buffers(const Field& field, const ArrowArray& array,
                    std::span<const void* const> buffers, Array& out, const Path& path) {
    const Layout& layout = field.layout;
    const LayoutSpec& parts = layout_spec(layout.kind);
    if (layout.kind == Kind::null) {
      out.null_count = array.length;
    } else if (layout.has_validity() && buffers[0]) {
      out.null_count = array.null_count;
    } else if (array.null_count > 0) {
      invalid(path, "its null count is ", array.null_count, ", but it has no validity bitmap");
    }
    for (int i = 0; i < parts.buffers; ++i) {
      const auto index = static_cast<std::size_t>(i);
      const Role role = parts.roles[index];
      if (role == Role::validity && out.null_count.get() == 0 && !is_address(buffers[0])) continue;
      const int64_t needed =
          out.length == 0 ? 0 : layout.buffer_bytes(role, out.offset + out.length);
      read_buffer(buffers[index], needed, path, i, out.buffers[index]);
      if (role == Role::bytes) count_text(out.buffers[index].size, out.length);
    }
    if (layout.kind == Kind::binary_view) read_data_buffers(buffers.subspan(2), out, path);
  }

  void read_data_buffers(std::span<const void* const> buffers, Array& out, const Path& path) {
    const int64_t count = std::ssize(buffers) - 1;
    if (count == 0) return;
    const auto* sizes = static_cast<const std::byte*>(buffers.back());
    const Space space =
        is_address(sizes) ? locator_.space_of_sizes(sizes, 8 * count, path) : Space::device;
    // Queued work may be about to write pinned memory.
    const bool readable = space == Space::pageable || (space == Space::pinned && is_ready_);
    if (!readable && space == Space::pinned) {
      out.buffers[Array::view_sizes] = {sizes, 8 * count, owner_};
    } else if (!readable) {
      read_buffer(sizes, 8 * count, path, 2 + count, out.buffers[Array::view_sizes]);
    }
    out.data_buffers.reserve(buffers.size() - 1);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t size = readable ? load<int64_t>(sizes, i) : 0;
      if (size < 0) invalid(path, "the size of data buffer ", i, " is ", size);
      Buffer& data = out.data_buffers.emplace_back();
      if (readable && size == 0) continue;
      read_buffer(buffers[static_cast<std::size_t>(i)], size, path, 2 + i, data);
      if (readable) data.size = size;
      if (!readable) count_text(data.size, ceil_div(out.length, count));
    }
  }

  /// Returns whether `pointer` can be a real address. Rust gives an empty buffer its alignment as
  /// an address.
  [[nodiscard]] bool is_address(const void* pointer) const noexcept {
    return reinterpret_cast<std::uintptr_t>(pointer) >= (is_opaque() ? 1 : 4096);
  }

  void read_buffer(const void* pointer, int64_t needed, const Path& path, int64_t index,
                   Buffer& out) {
    if (needed > size_limit) invalid(path, "the size of buffer ", index, " overflows");
    if (!is_address(pointer)) {
      if (needed > 0)
        invalid(path, "buffer ", index, " is null, but must hold ", size_text(needed));
      return;
    }
    out.data = static_cast<const std::byte*>(pointer);
    out.size = locator_.bytes_at(out.data, needed, path, index);
    out.owner = owner_;
    count_bytes(needed);
  }

  void count_bytes(int64_t bytes) noexcept { bytes_ = std::min(bytes_ + bytes, 1024 * gib); }
  /// Only the device knows the size of its text, and the rest of the allocation may be a producer's
  /// whole pool.
  void count_text(int64_t rest_of_allocation, int64_t rows) noexcept {
    count_bytes(std::min(rest_of_allocation, saturating_product(rows, 256)));
  }

  BufferLocator locator_;
  AllocationPtr owner_;
  bool is_ready_;
  int64_t bytes_ = 0;
};

void make_batch(DeviceArray& data) {
  Array& root = data.array;
  if (null_count(root, data) > 0) {
    invalid(Path{.name = data.field->name}, "a record batch cannot have null rows, but it has ",
            root.null_count.get(), "; import it as a column instead");
  }
  root.buffers[0] = {};
  const bool exact =
      root.offset == 0 && std::ranges::all_of(root.children, [&](const Array& child) {
        return child.length == root.length;
      });
  if (!exact) root = slice_columns(*data.field, root, 0, root.length);
}

}  // namespace

std::shared_ptr<DeviceArray> import_array(FieldPtr field, Owned<ArrowDeviceArray> array, Root root,
                                          const StreamRef& producer, std::function<void()> probe) {
  const Path path{.name = field->name};
  if (!array.is_live()) invalid(path, "its array is null, or was already released");
  if (!is_known_device_type(array->device_type)) {
    invalid(path, array->device_type, " is not an Arrow device type");
  }
  const ResolvedDevice declared = ResolvedDevice::of_import({array->device_type, array->device_id});
  if (declared.backend) {
    declared.backend->probe();
    // Allocating is what usually collects. A program that only imports never allocates, and its
    // producer would run out of memory.
    auto& quarantine = MemoryManager::of(*declared.backend).quarantine;
    if (quarantine.holds_imports()) quarantine.await_room();
  }
  const auto owner =
      make_allocation_ptr(std::make_unique<ImportedArray>(std::move(array), std::move(probe)));
  const ArrowDeviceArray& foreign = owner->get();
  if (foreign.sync_event && declared.is_cpu()) invalid(path, "an array on the CPU has no event");

  auto data = std::make_shared<DeviceArray>();
  ArrayReader reader{declared, owner, !foreign.sync_event && !producer.named()};
  reader.read(*field, &foreign.array, data->array, path);
  data->field = std::move(field);
  data->location = reader.location();
  owner->used_by(data->location.backend);
  owner->set_producer_bytes(reader.bytes());
  if (foreign.sync_event) {
    data->ready = RecordedEvent::foreign(data->location, foreign.sync_event, owner);
    if (data->location.backend && !data->ready->handle()) {
      invalid(path, "its sync_event must point to an event, but points to null");
    }
  }
  if (producer.named() && !declared.is_cpu()) {
    KeepAlive writing;
    writing.add(owner);
    data->ready = BoundStream::after(nullptr, data->location.require_backend(), producer).record();
    writing.ends_with(data->ready);
  }
  if (root == Root::batch) make_batch(*data);
  return data;
}

}  // namespace nock::detail
