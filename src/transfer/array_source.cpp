#include "transfer/array_source.hpp"

#include "device/callbacks.hpp"
#include "telemetry/counters.hpp"
#include "transfer/staging.hpp"
#include "transfer/transfer.hpp"
#include "types/bitmap.hpp"

namespace nock::detail {
namespace {

Pool& host_pool() { return Pool::of(*ResolvedDevice::cpu().backend, Space::pageable); }

}  // namespace

ArraySource::ArraySource(std::span<const DeviceArray* const> chunks, const ResolvedDevice& location,
                         bool tables_for_device)
    : chunks_(chunks),
      location_(location),
      scratch_(tables_for_device ? Pool::of(location.require_backend(), Space::pinned)
                                 : host_pool()) {}

void ArraySource::synchronize(HostWait& wait) {
  if (synchronized_) return;
  if (location_.backend) {
    location_.backend->probe();
  } else {
    require_callbacks(location_.device);
  }
  for (const DeviceArray* chunk : chunks_) {
    if (chunk->ready) chunk->ready->synchronize(wait);
  }
  synchronized_ = true;
}

const std::byte* ArraySource::read(const Buffer& buffer, int64_t offset, int64_t bytes) {
  if (location_.is_cpu()) return buffer.data + offset;
  HostWait wait{"offsets or bitmaps to arrive from the device"};
  synchronize(wait);
  if (is_host(location_.space)) return buffer.data + offset;

  if (const auto found = prefetched_.find(buffer.data); found != prefetched_.end()) {
    const FetchedRange& range = found->second;
    if (offset >= range.offset && offset + bytes <= range.offset + range.bytes)
      return range.on_host + (offset - range.offset);
  }

  fetched_.push_back(host_pool().allocate(bytes));
  if (bytes > 0 && location_.backend) {
    download_bytes(fetched_.back()->data(), buffer.data + offset, bytes, buffer.owner,
                   *location_.backend, wait);
  } else if (bytes > 0) {
    require_callbacks(location_.device)
        ->read(location_.device, buffer.data, offset,
               {fetched_.back()->data(), static_cast<std::size_t>(bytes)});
  }
  count(&Stats::bytes_to_host, bytes);
  return fetched_.back()->data();
}

void ArraySource::prefetch(const Buffer& buffer, int64_t offset, int64_t bytes) {
  if (is_host(location_.space)) return;
  const FetchedRange range{offset, bytes, read(buffer, offset, bytes)};
  prefetched_[buffer.data] = range;
}

Array ArraySource::on_host(const Field& field, const Array& array) {
  HostWait wait{"a dictionary to be ready"};
  synchronize(wait);
  if (is_host(location_.space)) return array;
  const DeviceArray part{std::make_shared<const Field>(field), array, location_, nullptr};
  return copy_to(ResolvedDevice::cpu(), part)->array;
}

int64_t payload_bytes(const DeviceArray& data) {
  data.require_data();
  const std::array chunks{&data};
  ArraySource source{chunks, data.location, false};
  Array unused;
  return plan_copy(data.field, std::array{&data.array}, source, {}, unused).payload;
}

int64_t null_count(const Array& node, const DeviceArray& data) {
  if (node.null_count.get() == NullCount::unknown) {
    const std::array chunks{&data};
    ArraySource source{chunks, data.location, false};
    const int64_t skipped = node.offset % 8;
    const std::byte* bits =
        source.read(node.buffers[0], node.offset / 8, ceil_div(skipped + node.length, 8));
    node.null_count.learn(node.length - count_set_bits(bits, skipped, node.length));
  }
  return node.null_count.get();
}

}  // namespace nock::detail
