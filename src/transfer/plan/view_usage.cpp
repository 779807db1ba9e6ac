#include "transfer/plan/view_usage.hpp"

#include <algorithm>
#include <limits>

#include "base/job.hpp"
#include "kernels/atomics.hpp"

namespace nock::detail {
namespace {

constexpr int64_t rows_per_task = 4 * kib;
constexpr Range unused{size_limit, 0};

/// Returns the first row whose view is malformed, or `size_limit`.
int64_t scan_rows(ViewUsage& scan, Range rows) noexcept {
  // Neighbouring rows mostly share a buffer, so the shared ranges are touched only on a change.
  std::int32_t current = 0;
  Range range = unused;
  const auto flush = [&] {
    if (range.end == 0) return;
    Range& shared = scan.used[static_cast<std::size_t>(current)];
    atomic_min(&shared.begin, range.begin);
    atomic_max(&shared.end, range.end);
    range = unused;
  };
  int64_t own = 0;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const View view = scan[row];
    if (view.length >= 0 && view.length <= View::max_inline) continue;
    if (view.length < 0 || view.offset < 0 || view.buffer < 0 ||
        view.buffer >= std::ssize(scan.used)) {
      return row;
    }
    if (view.buffer != current) flush();
    current = view.buffer;
    range.begin = std::min<int64_t>(range.begin, view.offset);
    range.end = std::max(range.end, int64_t{view.offset} + view.length);
    own += view.length;
  }
  flush();
  atomic_add(&scan.own_bytes, own);
  return size_limit;
}

}  // namespace

bool seems_to_use_all_data(Planner& planner, const Segment& segment) {
  constexpr int64_t near_end = 256;
  constexpr int64_t samples = 16;
  const auto& data = segment.array->data_buffers;
  if (data.empty() || segment.buffer(Array::view_sizes).data || !planner.source().is_pageable() ||
      segment.length < 2 * near_end)
    return false;
  const std::byte* views = planner.read_rows(segment, 1, sizeof(View));
  const Validity valid = planner.read_validity(segment);
  const auto long_view = [&](int64_t row) {
    const View view = valid[row] ? load<View>(views, row) : View{};
    return view.length > View::max_inline ? view : View{};
  };

  // A slice would lack the first bytes of the data or the last.
  View first{};
  View last{};
  for (int64_t i = 0; i < near_end && first.length == 0; ++i) first = long_view(i);
  for (int64_t i = 1; i <= near_end && last.length == 0; ++i) last = long_view(segment.length - i);
  if (first.length == 0 || first.buffer != 0 || first.offset != 0 ||
      last.buffer != std::ssize(data) - 1 ||
      int64_t{last.offset} + last.length != data.back().size) {
    return false;
  }
  // A filtered array would have too few bytes per row to fill the buffers.
  int64_t sampled = 0;
  for (int64_t i = 0; i < samples; ++i) sampled += long_view(segment.length / samples * i).length;
  int64_t total = 0;
  for (const Buffer& buffer : data) {
    if (buffer.size > std::numeric_limits<std::int32_t>::max()) return false;
    total += buffer.size;
  }
  return saturating_product(sampled, segment.length / samples) >= total / 3 * 2;
}

ViewUsage::ViewUsage(Planner& planner, const Segment& segment, const Path& path)
    : views(planner.read_rows(segment, 1, sizeof(View))),
      valid(planner.read_validity(segment)),
      used(segment.array->data_buffers.size(), unused) {
  int64_t first_bad = size_limit;
  parallel_for(ceil_div(segment.length, rows_per_task), [&](int64_t task) {
    const Range rows{task * rows_per_task, std::min(segment.length, (task + 1) * rows_per_task)};
    atomic_min(&first_bad, scan_rows(*this, rows));
  });
  if (first_bad != size_limit) {
    invalid(path, "the view of row ", segment.first - segment.array->offset + first_bad,
            " has a negative length or offset, or names no data buffer");
  }

  const std::vector<int64_t> sizes = data_buffer_sizes(planner.source(), *segment.array, path);
  for (std::size_t i = 0; i < used.size(); ++i) {
    if (used[i].end == 0) used[i] = {};
    if (used[i].end > sizes[i]) {
      invalid(path, "views reach byte ", used[i].end, " of data buffer ", i, ", whose size is ",
              sizes[i]);
    }
  }
}

std::vector<int64_t> data_buffer_sizes(PlanSource& source, const Array& array, const Path& path) {
  std::vector<int64_t> sizes(array.data_buffers.size());
  std::ranges::transform(array.data_buffers, sizes.begin(), &Buffer::size);
  const Buffer& on_device = array.buffers[Array::view_sizes];
  if (!on_device.data) return sizes;
  const std::byte* declared = source.read(on_device, 0, 8 * std::ssize(sizes));
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    const auto size = load<int64_t>(declared, i);
    if (size < 0 || size > sizes[i]) {
      invalid(path, "the size of data buffer ", i, " is ", size,
              ", but its allocation has room for ", sizes[i]);
    }
    sizes[i] = size;
  }
  return sizes;
}

}  // namespace nock::detail
