/// The lengths of variable rows as offsets from zero, in which null rows are empty. The first pass
/// sums groups of rows, the host adds those up, and the second pass writes each row.
#pragma once

#include "kernels/check.hpp"

namespace nock::detail {

struct RowGroup {
  /// Its length after the first pass, or -1 if a row is out of bounds. Its offset for the second.
  int64_t total;
  /// What its first and last rows span in the source.
  int64_t begin;
  int64_t end;
};

struct RowLengths {
  enum class Form : std::uint8_t { offsets, list_views, views, fixed };
  static constexpr int64_t group_rows = 64;
  static constexpr int64_t threads = 256;

  [[nodiscard]] NOCK_HOST_DEVICE int64_t group_count() const {
    return (rows + group_rows - 1) / group_rows;
  }
  [[nodiscard]] int64_t blocks() const { return (group_count() + threads - 1) / threads; }

  Form form = Form::offsets;
  /// Of an offset, or of a fixed row.
  int width = 0;
  const std::byte* validity = nullptr;
  const std::byte* values = nullptr;
  /// A list view's sizes, or a view's `DataBuffer`s.
  const std::byte* second = nullptr;
  int64_t first = 0;
  int64_t rows = 0;
  /// The elements that there are, or for views the data buffers.
  int64_t limit = 0;
  /// What `starts` count from: the address of the bytes or of the views, or else 0.
  int64_t base = 0;
  RowGroup* groups = nullptr;
  /// Null in the first pass.
  int64_t* offsets = nullptr;
  int64_t* starts = nullptr;
};

namespace scans {

struct Row {
  int64_t start = 0;
  /// Negative if it is out of bounds.
  int64_t length = -1;
};

NOCK_HOST_DEVICE Row view_row(const RowLengths& scan, int64_t row) {
  const auto view = load<View>(scan.values, row);
  if (view.length <= View::max_inline) return {(16 * row) + View::inline_at, view.length};
  if (view.buffer < 0 || view.buffer >= scan.limit || view.offset < 0) return {};
  const auto buffer = load<DataBuffer>(scan.second, view.buffer);
  if (int64_t{view.offset} + view.length > buffer.size) return {};
  return {reinterpret_cast<std::intptr_t>(buffer.data) + view.offset - scan.base, view.length};
}

NOCK_HOST_DEVICE Row row_at(const RowLengths& scan, int64_t row) {
  using enum RowLengths::Form;
  if (scan.form == fixed) return {row * scan.width, scan.width};
  if (scan.form == views) return view_row(scan, row);
  const int64_t start = load_integer(scan.values, row, scan.width);
  if (start < 0) return {};
  const int64_t length = scan.form == offsets
                             ? larger(0, load_integer(scan.values, row + 1, scan.width)) - start
                             : load_integer(scan.second, row, scan.width);
  return length > scan.limit - start ? Row{} : Row{start, length};
}

}  // namespace scans

NOCK_HOST_DEVICE void run_thread(const RowLengths& scan, int64_t group) {
  if (group >= scan.group_count()) return;
  const int64_t begin = group * RowLengths::group_rows;
  const int64_t end = smaller(begin + RowLengths::group_rows, scan.rows);
  RowGroup own{scan.offsets ? scan.groups[group].total : 0, 0, 0};
  if (scan.offsets && group == 0) scan.offsets[0] = 0;
  for (int64_t i = begin; i < end; ++i) {
    const bool is_valid = !scan.validity || load_bit(scan.validity, scan.first + i);
    // A null's offsets must be sound too, but its view need not be.
    const bool is_read =
        is_valid || scan.form == RowLengths::Form::offsets || scan.form == RowLengths::Form::fixed;
    const scans::Row row = is_read ? scans::row_at(scan, scan.first + i) : scans::Row{0, 0};
    if (row.length < 0 || row.length > INT64_MAX - own.total) {
      own.total = -1;
      break;
    }
    if (i == begin) own.begin = row.start;
    own.end = row.start + row.length;
    own.total += is_valid ? row.length : 0;
    if (!scan.offsets) continue;
    scan.offsets[i + 1] = own.total;
    if (scan.starts) scan.starts[i] = scan.base + row.start;
  }
  if (!scan.offsets) scan.groups[group] = own;
}

}  // namespace nock::detail
