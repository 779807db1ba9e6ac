#include "load/recoder.hpp"

#include "compute/host_fallback.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {
namespace {

/// Returns whether two dictionaries on the CPU have the same bytes. A Parquet file repeats its
/// dictionary in each row group, and comparing is faster than hashing.
bool same_bytes(const Field& field, const Array& left, const Array& right) noexcept {
  const auto is_plain = [](const Array& it) { return it.offset == 0 && it.null_count.get() == 0; };
  const Layout& layout = field.layout;
  if (left.length != right.length || !is_plain(left) || !is_plain(right) || field.dictionary)
    return false;
  const auto same = [&](std::size_t buffer, int64_t bytes) {
    if (bytes <= 0) return bytes == 0;
    return bytes <= std::min(left.buffers[buffer].size, right.buffers[buffer].size) &&
           std::memcmp(left.buffers[buffer].data, right.buffers[buffer].data, bytes) == 0;
  };
  if (layout.kind == Kind::fixed) return same(1, left.length * layout.width);
  return layout.kind == Kind::binary && left.length > 0 &&
         same(1, (left.length + 1) * layout.width) &&
         same(2, load_integer(left.buffers[1].data, left.length, layout.width));
}

bool is_copy_of(const DeviceArray& left, const DeviceArray& right) noexcept {
  return left.location == right.location &&
         (identical(left.array, right.array) ||
          (left.location.is_cpu() && same_bytes(*left.field, left.array, right.array)));
}

}  // namespace

DeviceArrayPtr Recoder::recode(DeviceArray chunk) {
  std::vector<EncodedNode> nodes;
  for (std::size_t i = 0; i < known_.size(); ++i) {
    const Steps& steps = columns_->coded[i].steps;
    if (!node_at(*chunk.field, steps).dictionary) continue;
    if (HostFallback::is_needed(chunk.location)) chunk = *HostFallback{chunk}.download();
    // In a dictionary of categories, the null entry has the code of unknown values.
    const CodedNode& node = columns_->coded[i];
    const std::int32_t null_code =
        node.encoder && node.dictionary ? std::get<TablePtr>(*node.encoder)->unknown() : -1;
    nodes.push_back({steps, NewCodes{codes_for(i, chunk), null_code}});
  }
  if (!nodes.empty()) chunk = *encode_nodes(chunk, nodes);
  chunk.field = columns_->window_type;
  return std::make_shared<const DeviceArray>(std::move(chunk));
}

DeviceArrayPtr Recoder::codes_for(std::size_t index, const DeviceArray& chunk) {
  const CodedNode& node = columns_->coded[index];
  Known& known = known_[index];
  const std::shared_ptr<const Array>& dictionary = node_at(chunk.array, node.steps).dictionary;
  if (known.by_address.size() >= known.prune_at) {
    std::erase_if(known.by_address,
                  [](const auto& entry) { return entry.second.dictionary.expired(); });
    known.prune_at = 2 * (known.by_address.size() + 1);
  }
  const std::byte* address = nullptr;
  for_each_buffer(*dictionary, [&](const Buffer& buffer) { address = buffer.data; });
  Codes& entry = known.by_address[address];
  // Equal addresses mean equal values only while the earlier dictionary is alive.
  const auto earlier = entry.dictionary.lock();
  if (earlier && entry.codes->location == chunk.location && identical(*earlier, *dictionary))
    return entry.codes;

  const Field& field = node_at(*chunk.field, node.steps);
  const auto type = std::make_shared<Field>(*field.dictionary);
  type->name = chunk.field->children[node.steps.front()].name;
  auto values = std::make_shared<const DeviceArray>(
      DeviceArray{type, *dictionary, chunk.location, chunk.ready});
  if (!known.latest || !is_copy_of(*values, *known.latest)) {
    if (node.encoder) {
      known.latest_codes = encode(*values, *node.encoder, {}).data;
    } else {
      const DeviceArrayPtr on_host =
          chunk.location.is_cpu() ? values : copy_to(ResolvedDevice::cpu(), *values);
      const auto codes = node.dictionary->add(field, on_host, {.name = type->name});
      known.latest_codes = copy_to(chunk.location, host_column("i", codes));
    }
  }
  known.latest = std::move(values);
  entry = {dictionary, known.latest_codes};
  return entry.codes;
}

}  // namespace nock::detail
