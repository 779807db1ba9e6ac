#include "compute/row_sources.hpp"

#include "transfer/array_source.hpp"
#include "transfer/plan/planner.hpp"

namespace nock::detail {
namespace {

/// Returns how many bytes the rows of a string array may refer to.
int64_t bytes_in_reach(const DeviceArray& data, const Layout& layout, const Array& array) {
  const int64_t size = array.buffers[2].size;
  // On the CPU, only its last offset says where a producer's buffer ends.
  if (!data.location.is_cpu() || array.length == 0) return size;
  const int64_t last =
      load_integer(array.buffers[1].data, array.offset + array.length, layout.width);
  return std::clamp<int64_t>(last, 0, size);
}

}  // namespace

RowSource& RowSources::add(const DeviceArray& data, const Field& field, const Array& array,
                           const Path& path) {
  const Layout& layout = field.layout;
  const auto& buffers = array.buffers;
  RowSource source{.values = buffers[1].data, .first = array.offset, .width = layout.width};
  if (layout.has_validity() && array.null_count.get() != 0) source.validity = buffers[0].data;
  switch (layout.kind) {
    case Kind::fixed: source.elements = address_number(source.values); break;
    case Kind::binary:
      source.elements = address_number(buffers[2].data);
      source.limit = bytes_in_reach(data, layout, array);
      break;
    case Kind::binary_view: {
      source.elements = address_number(source.values);
      source.limit = std::ssize(array.data_buffers);
      if (source.limit == 0) break;
      const std::array chunks{&data};
      ArraySource reader{chunks, data.location, false};
      views_.push_back({sources_.size(), data_buffers_.size()});
      auto buffer = array.data_buffers.begin();
      for (const int64_t size : data_buffer_sizes(reader, array, path))
        data_buffers_.push_back({buffer++->data, size});
      break;
    }
    case Kind::list:
    case Kind::list_view:
      source.second = buffers[2].data;
      source.limit = array.children[0].length;
      break;
    case Kind::dense_union: source.second = buffers[0].data; break;
    case Kind::run_end: {
      const Array& ends = array.children[0];
      source.width = field.children[0].layout.width;
      source.limit = ends.length;
      if (ends.length > 0) source.values = ends.buffers[1].data + (ends.offset * source.width);
      break;
    }
    default: break;
  }
  return sources_.emplace_back(source);
}

const std::vector<RowSource>& RowSources::finish(Submission& work) {
  const DataBuffer* staged = work.stage(data_buffers_);
  for (const auto [source, first_buffer] : views_)
    sources_[source].second = reinterpret_cast<const std::byte*>(staged + first_buffer);
  return sources_;
}

}  // namespace nock::detail
