/// Fills in an `ArrowDeviceArray`, and keeps its memory alive until the consumer releases it.
#include <algorithm>

#include "cdata/export.hpp"
#include "cdata/export_release.hpp"
#include "memory/pool.hpp"
#include "memory/zeros.hpp"
#include "transfer/array_source.hpp"

namespace nock::detail {
namespace {

class ExportedArray final : public ExportedTree<ArrowArray> {
 public:
  ExportedArray(const DeviceArray& data, std::size_t nodes)
      : ExportedTree(nodes),
        holdings_(nodes),
        ready_(data.ready),
        device_(data.location.device),
        rows_(data.array.length) {
    write(data, *data.field, data.array, root());
  }

  /// Marks the memory as exported. Call it only once nothing can fail any more, so that a failed
  /// export delays no release.
  void mark_exported(const StreamRef& confined_to) const noexcept {
    for (const Held& held : owners_) held.owner->mark_exported(confined_to);
  }

  [[nodiscard]] std::string describe() const override {
    return str_cat("array of ", rows_, " rows on ", device_.name());
  }

 private:
  /// An allocation, and how many nodes still use it. Neighbouring nodes mostly share their memory,
  /// and then share one entry.
  struct Held {
    AllocationPtr owner;
    std::uint32_t nodes = 0;
  };

  struct Holding {
    std::array<const void*, max_fixed_buffers> buffers{};
    /// The node's range of entries in `owners_`.
    std::uint32_t first_owner = 0;
    std::uint32_t owners = 0;
  };

  void write(const DeviceArray& data, const Field& field, const Array& array, ArrowArray& node) {
    Holding& holding = holdings_[index_of(node)];
    const LayoutSpec& parts = layout_spec(field.layout.kind);
    const bool is_opaque = !data.location.backend;
    node.length = array.length;
    // PyArrow takes an empty array's buffers to be empty, and then fails to write it at an offset.
    node.offset = array.length == 0 ? 0 : array.offset;
    node.null_count = array.null_count.get();
    if (node.null_count == NullCount::unknown && !is_opaque)
      node.null_count = null_count(array, data);
    node.n_buffers = parts.buffers;
    node.buffers = holding.buffers.data();
    for (std::size_t i = 0; i < holding.buffers.size(); ++i) {
      holding.buffers[i] = hold(array.buffers[i], holding);
    }
    if (field.layout.has_offsets() && !holding.buffers[1] && !is_opaque) {
      holding.buffers[1] = zeros_in(data.location);
    }
    if (field.layout.kind == Kind::binary_view)
      write_data_buffers(data.location, array, node, holding);

    branch(node, field);
    for (std::size_t i = 0; i < field.children.size(); ++i) {
      write(data, field.children[i], array.children[i], *node.children[i]);
    }
    if (field.dictionary) write(data, *field.dictionary, *array.dictionary, *node.dictionary);
  }

  void write_data_buffers(const ResolvedDevice& location, const Array& array, ArrowArray& node,
                          Holding& holding) {
    auto& pointers = view_pointers_.emplace_back(node.buffers, node.buffers + 2);
    for (const Buffer& data : array.data_buffers) pointers.push_back(hold(data, holding));
    pointers.push_back(holding.buffers[Array::view_sizes]);
    if (!pointers.back() && !array.data_buffers.empty()) {
      // Some consumers read the sizes on the host and others on the device. Pinned suits both.
      const BlockPtr sizes =
          Pool::of(*location.backend, location.is_cpu() ? location.space : Space::pinned)
              .allocate(8 * std::ssize(array.data_buffers));
      std::ranges::transform(array.data_buffers, reinterpret_cast<int64_t*>(sizes->data()),
                             &Buffer::size);
      pointers.back() = hold({sizes->data(), 0, sizes}, holding);
    }
    node.buffers = pointers.data();
    node.n_buffers = std::ssize(pointers);
  }

  const void* hold(const Buffer& buffer, Holding& holding) {
    if (!buffer.owner) return buffer.data;
    const bool is_new = owners_.empty() || owners_.back().owner != buffer.owner;
    if (is_new) owners_.push_back({buffer.owner});
    if (holding.owners == 0) holding.first_owner = static_cast<std::uint32_t>(owners_.size() - 1);
    if (is_new || holding.owners == 0) {
      ++holding.owners;
      ++owners_.back().nodes;
    }
    return buffer.data;
  }

  void drop(std::size_t index) noexcept override {
    const Holding& holding = holdings_[index];
    for (Held& held : std::span{owners_}.subspan(holding.first_owner, holding.owners)) {
      if (--std::atomic_ref{held.nodes} == 0) held.owner.reset();
    }
  }

  std::vector<Holding> holdings_;
  std::vector<Held> owners_;
  std::vector<std::vector<const void*>> view_pointers_;
  EventPtr ready_;
  Device device_;
  int64_t rows_;
};

}  // namespace

Owned<ArrowDeviceArray> export_array(const DeviceArray& data, const ExportOptions& options) {
  data.probe();
  void* event = data.ready && options.consumer_waits
                    ? data.ready->sync_event(options.consumer_stream)
                    : nullptr;
  if (!event) synchronize(data.ready, "the data to be ready");
  const auto tree = std::make_shared<ExportedArray>(data, count_nodes(*data.field));
  Owned<ArrowDeviceArray> out;
  ExportedArray::open(tree).move_to(&out->array);
  tree->mark_exported(data.confined_to);
  out->device_type = data.location.device.type();
  out->device_id = data.location.device.id();
  out->sync_event = event;
  return out;
}

void require_cpu(ArrowDeviceType type) {
  if (type == ARROW_DEVICE_CPU) return;
  throw CopyRequired{
      Reason::different_device,
      "the data is not on the CPU, and this interface knows no other device; use the device "
      "interface, or copy the data with .to(\"cpu\")"};
}

}  // namespace nock::detail
