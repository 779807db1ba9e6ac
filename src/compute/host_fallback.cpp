#include "compute/host_fallback.hpp"

#include <algorithm>

#include "transfer/plan/planner.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {

namespace {

Buffer mirror_of(const Buffer& buffer, int64_t bytes, PlanSource& source) {
  if (!buffer.data || bytes <= 0) return {};
  return {source.read(buffer, 0, bytes), bytes};
}

Array mirror_on_host(const Field& field, const Array& array, PlanSource& source, const Path& path) {
  const Layout& layout = field.layout;
  const int64_t rows = array.offset + array.length;
  Array out{array.length, array.offset, array.null_count};
  for (int i = 0; array.length > 0 && i < layout_spec(layout.kind).buffers; ++i) {
    const Buffer& buffer = array.buffers[i];
    const Role role = layout_spec(layout.kind).roles[i];
    const int64_t bytes =
        role == Role::bytes
            ? std::min(load_integer(out.buffers[1].data, rows, layout.width), buffer.size)
            : layout.buffer_bytes(role, rows);
    out.buffers[i] = mirror_of(buffer, bytes, source);
  }
  const std::vector<int64_t> sizes = data_buffer_sizes(source, array, path);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    out.data_buffers.push_back(mirror_of(array.data_buffers[i], sizes[i], source));
  }
  for (std::size_t i = 0; i < array.children.size(); ++i) {
    out.children.push_back(
        mirror_on_host(field.children[i], array.children[i], source, path.child(field, i)));
  }
  if (array.dictionary) {
    out.dictionary = std::make_shared<const Array>(
        mirror_on_host(*field.dictionary, *array.dictionary, source, path.dictionary()));
  }
  return out;
}

}  // namespace

void HostFallback::explain(Receipt& receipt, const ResolvedDevice& location, const char* done) {
  receipt.reason = Reason::no_kernel;
  receipt.detail += str_cat(receipt.detail.empty() ? "" : "; ", "nock has no kernels for ",
                            location.device.name(), ", so the host ", done, " the data");
}

DeviceArrayPtr HostFallback::run(
    const StreamRef& stream, Receipt& receipt, const char* done,
    const std::function<DeviceArray(const DeviceArrayPtr&)>& work) const {
  receipt.route = Route::copy_through_host;
  explain(receipt, data_[0]->location, done);
  return upload(work(download(stream)), stream);
}

DeviceArrayPtr HostFallback::download(const StreamRef& stream) const {
  return copy_to(ResolvedDevice::cpu(), *data_[0], {stream});
}

DeviceArray HostFallback::mirror(const char* what) {
  const DeviceArray& data = *data_[0];
  ArraySource& source = mirrored_.emplace(data_, data.location, false);
  HostWait wait{what};
  source.synchronize(wait);
  const Path path{.name = data.field->name};
  return {data.field, mirror_on_host(*data.field, data.array, source, path), ResolvedDevice::cpu(),
          nullptr};
}

DeviceArrayPtr HostFallback::upload(const DeviceArray& result, const StreamRef& stream) const {
  return copy_to(data_[0]->location, result, {stream});
}

}  // namespace nock::detail
