#include "exchange/lease.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.hpp"
#include "memory/checked/checker.hpp"
#include "memory/manager.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "transfer/array_source.hpp"
#include "transfer/transfer.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

bool is_writable(const Field& column) noexcept {
  return column.layout.kind == Kind::fixed && !column.dictionary;
}

template <class Visit>
void for_each_writable_buffer(const DeviceArray& batch, const Visit& visit) {
  for (std::size_t i = 0; i < batch.array.children.size(); ++i) {
    if (is_writable(batch.field->children[i])) for_each_buffer(batch.array.children[i], visit);
  }
}

/// Returns `use_count`, and orders whatever a former holder did before what follows.
template <class T>
long holders(const std::shared_ptr<T>& pointer) noexcept {
  // Unlike the count, making and dropping a copy is an acquire operation.
  return std::shared_ptr<T>{pointer}.use_count() - 1;
}

/// Returns a receipt that is not `zero_copy` if anybody else could see a write in place.
Receipt why_copy(const DeviceArrayPtr& batch) {
  std::map<const Allocation*, long> own_holds;
  std::multiset<const std::byte*> addresses;
  for_each_buffer(batch->array, [&](const Buffer& buffer) {
    ++own_holds[buffer.owner.get()];
    addresses.insert(buffer.data);
  });
  bool foreign = false;
  bool shared = false;
  for_each_writable_buffer(*batch, [&](const Buffer& buffer) {
    const Allocation& owner = *buffer.owner;
    // Retyped memory has its work on a device that the batch no longer names.
    foreign |= owner.counted_bytes() == 0 || owner.has_escaped() ||
               !owner.is_used_by(*batch->location.backend);
    shared |= holders(batch) > 1 || holders(buffer.owner) > own_holds[&owner] ||
              addresses.count(buffer.data) > 1;
  });
  if (foreign) return copy_receipt(Reason::foreign, "the memory is not nock's alone to write");
  if (shared)
    return copy_receipt(Reason::shared, "another batch, column or export holds the memory");

  bool exported = false;
  for_each_writable_buffer(*batch, [&](const Buffer& buffer) {
    exported |= buffer.owner->may_have_work_on_any_stream();
  });
  if (exported && batch->location.backend->is_asynchronous() &&
      !MemoryManager::of(*batch->location.backend).quarantine.device_is_idle()) {
    return copy_receipt(Reason::in_use,
                        "a consumer that had the memory may still have work queued on it");
  }
  return {};
}

/// Returns one event that follows the data's own event, all of nock's work on the writable memory,
/// and that of a consumer who has kept to one stream.
EventPtr after_all_uses(const DeviceArray& data, const StreamRef& stream) {
  if (data.location.is_cpu()) return nullptr;
  std::vector<EventPtr> events{data.ready};
  const Allocation* last = nullptr;
  for_each_writable_buffer(data, [&](const Buffer& buffer) {
    if (buffer.owner.get() == last) return;
    last = buffer.owner.get();
    events.insert(events.end(), last->uses().begin(), last->uses().end());
    if (const StreamRef* consumer = last->consumer_stream())
      events.push_back(RecordedEvent::record(*data.location.backend, consumer->native()));
  });
  return BoundStream::after_all(events, *data.location.backend, stream).record();
}

}  // namespace

std::unique_ptr<OpenLease> OpenLease::open(DeviceArrayPtr& batch, const StreamRef& stream,
                                           Copy copy, Receipt& receipt) {
  const Meter meter;
  batch->probe();
  static_cast<void>(batch->location.require_backend());
  receipt = copy == Copy::always ? copy_receipt(Reason::copy_requested, "a copy was asked for")
                                 : why_copy(batch);
  refuse_if_forbidden(receipt, copy);

  DeviceArray data = *batch;
  if (!receipt.zero_copy) {
    CopyRequest request{stream};
    request.plan.may_alias = [&](const Field& from, const Field& /*to*/, const Array& /*array*/,
                                 int64_t /*first*/) {
      return &from != data.field.get() && !is_writable(from);
    };
    const auto route = CopyRoute::between(data.location, data.location);
    receipt.route = route.reported();
    data = *transfer(data.field, std::array{batch.get()}, route, request).data;
    data.confined_to = batch->confined_to;
  }
  data.ready = after_all_uses(data, stream);

  Array shape{.length = data.array.length};
  shape.children.resize(data.array.children.size());
  auto stand_in = std::make_shared<const DeviceArray>(
      DeviceArray{data.field, std::move(shape), data.location, nullptr, true});
  auto lease = std::make_unique<OpenLease>(std::move(data), stream);
  for_each_writable_buffer(lease->data_,
                           [&](const Buffer& buffer) { lease->writes_.add(buffer.owner); });
  batch = std::move(stand_in);
  meter.read_into(receipt);
  record_receipt(receipt);
  return lease;
}

std::size_t OpenLease::writable_column(int64_t column) const {
  const std::size_t index = column_index(*data_.field, column);
  if (is_writable(data_.field->children[index])) return index;
  throw Unsupported{str_cat(Path{}.child(*data_.field, index).describe(),
                            " cannot be written: it is ", type_name(data_.field->children[index]),
                            ", and a lease covers fixed-width columns alone")};
}

DeviceArray OpenLease::values(int64_t column) {
  const std::size_t index = writable_column(column);
  DeviceArray part{{data_.field, &data_.field->children[index]},
                   data_.array.children[index],
                   data_.location,
                   nullptr};
  // Dates, times and durations are written as the integers that they are.
  if (is_temporal_integer(part.field->format)) {
    part.field = plain_field(part.field->layout.width == 4 ? "i" : "l");
  }
  // The slots of nulls may be written too.
  part.array.null_count = 0;
  return part;
}

DeviceArray OpenLease::validity(int64_t column) {
  const std::size_t index = writable_column(column);
  if ((data_.field->children[index].flags & ARROW_FLAG_NULLABLE) == 0) {
    throw Unsupported{str_cat(Path{}.child(*data_.field, index).describe(), " is not nullable")};
  }
  Array& array = data_.array.children[index];
  bitmaps_given_out_.reserve(bitmaps_given_out_.size() + 1);
  if (array.length > 0 && (!array.buffers[0].data || array.offset != 0)) give_own_bitmap(index);
  bitmaps_given_out_.push_back(index);
  array.packed = false;

  return {plain_field("C"),
          {.length = ceil_div(array.length, 8), .buffers = {Buffer{}, array.buffers[0]}},
          data_.location,
          nullptr};
}

/// Gives the column a bitmap that starts at bit 0, and moves its offset to 0 to agree.
void OpenLease::give_own_bitmap(std::size_t column) {
  Array& array = data_.array.children[column];
  const FieldPtr bits = plain_field("b");
  // To a plan, booleans without a buffer are all true.
  const DeviceArray old{
      bits,
      {.length = array.length, .offset = array.offset, .buffers = {Buffer{}, array.buffers[0]}},
      data_.location,
      data_.ready};
  const auto made = copy_to(data_.location, old, {stream_});
  writes_.add(made->array.buffers[1].owner);
  if (made->ready) data_.ready = made->ready;
  array.buffers[0] = made->array.buffers[1];
  if (Buffer& values = array.buffers[1]; values.data) {
    const int64_t skipped = array.offset * data_.field->children[column].layout.width;
    values.data += skipped;
    values.size -= skipped;
  }
  array.offset = 0;
}

void OpenLease::order_writer(const std::optional<StreamRef>& consumer) {
  data_.probe();
  const bool named = consumer && consumer->named();
  any_stream_ |= !named || !is_same(*consumer, stream_);
  if (!consumer || data_.location.is_cpu()) return;
  if (named)
    return static_cast<void>(BoundStream::after(data_.ready, *data_.location.backend, *consumer));
  data_.synchronize();
}

ArrayResult OpenLease::close() {
  if (const long tensors = holders(writers_) - 1; tensors > 0) {
    throw Leased{str_cat("a lease cannot close while ", tensors, " of its tensors ",
                         tensors == 1 ? "is" : "are", " alive; delete them first")};
  }
  const Meter meter;
  auto closed = std::make_shared<DeviceArray>(data_);
  if (!data_.location.is_cpu()) {
    Backend& backend = *data_.location.backend;
    const CollectionPermit permit;
    if (any_stream_ && !permit) {
      throw Leased{
          "a lease with writers on other streams than its own cannot close while collections are "
          "held back"};
    }
    closed->ready = any_stream_ ? RecordedEvent::record_all(backend)
                                : BoundStream::after(data_.ready, backend, stream_).record();
  }
  if (is_checking()) {
    std::vector<AllocationPtr> written;
    for_each_writable_buffer(data_, [&](const Buffer& buffer) { written.push_back(buffer.owner); });
    closed->ready = seal(written, *data_.location.backend, closed->ready, stream_);
  }
  for (const std::size_t column : bitmaps_given_out_) {
    Array& array = closed->array.children[column];
    if (array.length > 0) array.null_count = NullCount::unknown;
    null_count(array, *closed);
  }
  writes_.ends_with(closed->ready);
  ArrayResult out{std::move(closed)};
  meter.read_into(out.receipt);
  return out;
}

}  // namespace nock::detail
