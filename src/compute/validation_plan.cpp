#include "compute/validation_plan.hpp"

#include <algorithm>
#include <utility>

#include "transfer/plan/planner.hpp"

namespace nock::detail {
namespace {

constexpr const char* map_entries = "a map's entries";

const char* message_for(Violation violation) noexcept {
  switch (violation) {
    case Violation::offsets: return "offsets must not decrease, or pass the first or the last";
    case Violation::utf8: return "text must be valid UTF-8";
    case Violation::list_view: return "a list view must lie within its child";
    case Violation::view_bounds: return "a view must lie within one of the data buffers";
    case Violation::view_prefix: return "a view's prefix must be the start of its value";
    case Violation::view_padding: return "an inline view must be padded with zeros";
    case Violation::code: return "a dictionary code must name one of the dictionary's values";
    case Violation::type_id: return "a union's type id must name a child";
    case Violation::union_offset: return "a union's offset must lie within its child";
    case Violation::run_end: return "run ends must be positive, increase, and reach the last row";
  }
  return "";
}

}  // namespace

ValidationPlan::ValidationPlan(const Field& field, const Array& array, PlanSource& source)
    : source_(source) {
  add_node(field, array, paths_.emplace_back(Path{.name = field.name}), nullptr);
}

void ValidationPlan::add_node(const Field& field, const Array& array, const Path& path,
                              const char* never_null) {
  if (array.length > 0) {
    if (field.layout.has_validity() && array.buffers[0].data) {
      Entry& entry = add(CheckKind::valid_count, field, array, path);
      entry.check.begin /= 64;
      entry.check.end = ceil_div(entry.check.end, 64);
      entry.never_null = never_null;
    }
    add_own_checks(field, array, path);
  }
  const char* first_child = field.layout.kind == Kind::run_end ? "run ends"
                            : field.layout.is_map              ? map_entries
                            : never_null == map_entries        ? "a map's keys"
                                                               : nullptr;
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    add_node(field.children[i], array.children[i], paths_.emplace_back(path.child(field, i)),
             i == 0 ? first_child : nullptr);
  }
  if (field.dictionary) {
    add_node(*field.dictionary, *array.dictionary, paths_.emplace_back(path.dictionary()), nullptr);
  }
}

void ValidationPlan::add_own_checks(const Field& field, const Array& array, const Path& path) {
  const Layout& layout = field.layout;
  if (field.dictionary) {
    const int64_t largest = std::min(array.dictionary->length - 1, layout.max_integer());
    add(CheckKind::codes, field, array, path).check.limit = largest + 1;
  } else if (layout.kind == Kind::binary || layout.kind == Kind::list) {
    add_offsets(field, array, path);
  } else if (layout.kind == Kind::binary_view) {
    add_views(field, array, path);
  } else if (layout.kind == Kind::list_view) {
    add(CheckKind::list_views, field, array, path).check.limit = array.children[0].length;
  } else if (layout.is_union()) {
    add_union(field, array, path);
  } else if (layout.kind == Kind::run_end) {
    const Path& ends = paths_.emplace_back(path.child(field, 0));
    add(CheckKind::run_ends, field.children[0], array.children[0], ends).check.limit =
        array.offset + array.length;
  }
}

ValidationPlan::Entry& ValidationPlan::add(CheckKind kind, const Field& field, const Array& array,
                                           const Path& path) {
  const std::size_t values = field.layout.has_validity() ? 1 : 0;
  const Check check{.kind = kind,
                    .width = static_cast<std::uint8_t>(field.layout.width),
                    .is_text = field.layout.is_text,
                    .validity = values == 1 ? array.buffers[0].data : nullptr,
                    .values = array.buffers[values].data,
                    .second = array.buffers[values + 1].data,
                    .first_row = array.offset,
                    .end_row = array.offset + array.length,
                    .begin = array.offset,
                    .end = array.offset + array.length};
  return entries_.emplace_back(Entry{check, &array, &path});
}

void ValidationPlan::add_offsets(const Field& field, const Array& array, const Path& path) {
  // nock's own copy of bad data is no better than the data, so even a packed array is read.
  const Range range = read_offset_range(source_, field.layout, Segment::whole(array), path);
  Check& rows = add(CheckKind::offsets, field, array, path).check;
  rows.floor = range.begin;
  rows.limit = range.end;
  if (!field.layout.is_text) return;
  Check& bytes = add(CheckKind::text, field, array, path).check;
  bytes.floor = bytes.begin = range.begin;
  bytes.end = range.end;
}

void ValidationPlan::add_views(const Field& field, const Array& array, const Path& path) {
  const std::vector<int64_t> sizes = data_buffer_sizes(source_, array, path);
  std::vector<DataBuffer> table(sizes.size());
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = {array.data_buffers[i].data, sizes[i]};
  Entry& entry = add(CheckKind::views, field, array, path);
  entry.check.second = nullptr;
  entry.check.limit = std::ssize(table);
  attach(entry, std::as_bytes(std::span{table}));
}

void ValidationPlan::add_union(const Field& field, const Array& array, const Path& path) {
  std::array<int64_t, 128> lengths{};
  lengths.fill(-1);
  for (std::size_t i = 0; i < array.children.size(); ++i) {
    lengths.at(static_cast<std::uint8_t>(field.layout.type_ids[i])) = array.children[i].length;
  }
  attach(add(CheckKind::type_ids, field, array, path), std::as_bytes(std::span{lengths}));
}

void ValidationPlan::attach(Entry& entry, std::span<const std::byte> table) {
  if (table.empty()) return;
  entry.table_at = std::ssize(tables_);
  tables_.insert(tables_.end(), table.begin(), table.end());
}

int64_t ValidationPlan::Entry::tile_size() const noexcept {
  const int64_t least =
      check.kind == CheckKind::text || check.kind == CheckKind::codes ? 64 * kib : 4 * kib;
  return round_up(std::max(least, (check.end - check.begin) / 4096), kib);
}

int64_t ValidationPlan::Entry::tile_count() const noexcept {
  return ceil_div(check.end - check.begin, tile_size());
}

std::vector<Check> ValidationPlan::tiles(const std::byte* tables) const {
  std::vector<Check> tiles;
  for (const Entry& entry : entries_) {
    Check tile = entry.check;
    if (tables && entry.table_at >= 0) tile.table = tables + entry.table_at;
    for (const int64_t size = entry.tile_size(); tile.begin < entry.check.end;
         tile.begin = tile.end) {
      tile.end = tile.begin + std::min(size, entry.check.end - tile.begin);
      tiles.push_back(tile);
    }
  }
  return tiles;
}

void ValidationPlan::throw_if_invalid(std::span<const CheckResult> results) const {
  CheckResult earlier;
  for (const Entry& entry : entries_) {
    // A text column's two checks both find invalid UTF-8, so the earlier row of the two is
    // reported.
    CheckResult total = std::exchange(earlier, {});
    const auto count = static_cast<std::size_t>(entry.tile_count());
    for (const CheckResult& result : results.first(count)) total.merge(result);
    results = results.subspan(count);
    const bool text_follows = entry.check.kind == CheckKind::offsets && entry.check.is_text;
    if (text_follows &&
        total.first_error % CheckResult::violations != static_cast<int64_t>(Violation::offsets)) {
      earlier = total;
    } else {
      throw_if_invalid(entry, total);
    }
  }
}

void ValidationPlan::throw_if_invalid(const Entry& entry, const CheckResult& result) {
  const Array& array = *entry.array;
  if (result.first_error != CheckResult::no_error) {
    invalid(*entry.path,
            message_for(static_cast<Violation>(result.first_error % CheckResult::violations)),
            ", and row ", (result.first_error / CheckResult::violations) - array.offset,
            " breaks this");
  }
  if (entry.check.kind != CheckKind::valid_count) return;
  const int64_t nulls = array.length - result.count;
  const int64_t stated = array.null_count.get();
  if (stated != NullCount::unknown && stated != nulls) {
    invalid(*entry.path, "its null count is ", stated, ", but its bitmap has ", nulls, " nulls");
  }
  if (entry.never_null && nulls > 0) invalid(*entry.path, entry.never_null, " must not be null");
  array.null_count.learn(nulls);
}

}  // namespace nock::detail
