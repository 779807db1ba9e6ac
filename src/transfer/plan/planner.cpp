#include "transfer/plan/planner.hpp"
#include "types/type_name.hpp"

#include <algorithm>
#include <map>

namespace nock::detail {
namespace {

/// Returns the next wider format for the same values, or an empty string if there is none.
std::string_view wider_format(std::string_view format) noexcept {
  constexpr auto steps =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"u", "U"},
                                                                    {"z", "Z"},
                                                                    {"+l", "+L"},
                                                                    {"+vl", "+vL"},
                                                                    {"c", "s"},
                                                                    {"s", "i"},
                                                                    {"i", "l"},
                                                                    {"C", "S"},
                                                                    {"S", "I"},
                                                                    {"I", "L"}});
  for (const auto& [narrow, wide] : steps) {
    if (narrow == format) return wide;
  }
  return {};
}

void set_format_at(Field& field, std::span<const int64_t> steps, std::string_view format,
                   const Path& path) {
  field.require_flexible_storage("widened", path);
  if (steps.empty()) return field.set_format(format);
  if (steps.front() != Path::in_dictionary) {
    const auto child = static_cast<std::size_t>(steps.front());
    return set_format_at(field.children[child], steps.subspan(1), format, path.child(field, child));
  }
  auto values = std::make_shared<Field>(*field.dictionary);
  set_format_at(*values, steps.subspan(1), format, path.dictionary());
  field.dictionary = std::move(values);
}

/// Each segment costs a few small reads, and on a device each read is a wait. So where one array
/// has many segments, all that may be read of it is fetched at once.
void prefetch_if_scattered(PlanSource& source, const Node& node) {
  constexpr int64_t many = 8;
  if (source.is_pageable() || std::ssize(node.segments) < many) return;
  struct Cover {
    Range rows{size_limit, 0};
    int64_t segments = 0;
  };
  std::map<const Array*, Cover> covers;
  for (const Segment& segment : node.segments) {
    if (segment.length == 0) continue;
    auto& [rows, segments] = covers[segment.array];
    rows = {std::min(rows.begin, segment.first),
            std::max(rows.end, segment.first + segment.length)};
    ++segments;
  }
  const Layout& layout = node.from.layout;
  for (const auto& [array, cover] : covers) {
    for (std::size_t i = 0; i < max_fixed_buffers && cover.segments >= many; ++i) {
      const Role role = layout_spec(layout.kind).roles[i];
      const int64_t end = layout.buffer_bytes(role, cover.rows.end);
      if (!array->buffers[i].data || end == 0 ||
          (role == Role::values && layout.kind == Kind::fixed))
        continue;
      const int64_t begin = layout.buffer_bytes(role == Role::offsets ? Role::values : role,
                                                cover.rows.begin / 8 * 8);
      source.prefetch(array->buffers[i], begin, end - begin);
    }
  }
}

}  // namespace

int64_t checked_sum(int64_t left, int64_t right, const Path& path) {
  int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) invalid(path, "its size overflows 64 bits");
  return sum;
}

Plan Planner::run(const FieldPtr& field, std::span<const Segment> segments, Array& out) {
  plan_.field = options_.target ? options_.target : field;
  plan_.ops.reserve(2 * field->children.size());
  plan_.placements.reserve(field->children.size());
  const Path path{.name = field->name};
  plan({*field, *plan_.field, segments, out, path});
  if (options_.single_block > 0)
    emit_fill(0, round_up(std::max<int64_t>(end_, 1), options_.single_block) - end_);
  if (end_ > 0) plan_.block_ends.push_back(end_);
  if (!widenings_.empty()) {
    auto widened = std::make_shared<Field>(*plan_.field);
    for (const auto& [steps, format] : widenings_) set_format_at(*widened, steps, format, path);
    plan_.field = std::move(widened);
  }
  return std::move(plan_);
}

void Planner::plan(const Node& node) {
  if (try_share_or_copy_packed(node)) return;
  for (const Segment& segment : node.segments) {
    node.out.length = checked_sum(node.out.length, segment.length, node.path);
  }
  prefetch_if_scattered(source_, node);
  node.out.packed = true;
  node.out.children.resize(node.from.children.size());
  const Layout& layout = node.from.layout;
  if (layout.has_validity()) plan_validity(*this, node);
  if (node.from.dictionary) return plan_dictionary(*this, node);
  switch (layout.kind) {
    case Kind::null: node.out.null_count = node.out.length; return;
    case Kind::boolean: return plan_bits(*this, node, 1);
    case Kind::fixed: return plan_values(node, 1, layout.width);
    case Kind::binary:
      return node.to.layout.kind == Kind::binary ? plan_binary(*this, node)
                                                 : plan_views(*this, node);
    case Kind::binary_view: return plan_views(*this, node);
    case Kind::list:
    case Kind::list_view: return plan_list(*this, node);
    case Kind::fixed_list:
      if (node.to.layout.kind == Kind::list) plan_even_offsets(*this, node);
      return plan_parallel_children(*this, node, layout.width);
    case Kind::structure: return plan_parallel_children(*this, node, 1);
    case Kind::sparse_union: plan_values(node, 0, 1); return plan_parallel_children(*this, node, 1);
    case Kind::dense_union: return plan_dense_union(*this, node);
    case Kind::run_end: return plan_run_ends(*this, node);
  }
}

void Planner::plan_child(const Node& parent, std::size_t index, std::span<const Segment> segments) {
  plan({parent.from.children[index], parent.to.children[index], segments,
        parent.out.children[index], parent.path.child(parent.from, index)});
}

void Planner::plan_dictionary_values(const Node& parent, std::span<const Segment> segments) {
  auto values = std::make_shared<Array>();
  parent.out.dictionary = values;
  plan({*parent.from.dictionary, *parent.to.dictionary, segments, *values,
        parent.path.dictionary()});
}

/// Handles the two cases in which no offset need be read: a shared subtree, and a whole packed
/// array. That matters when reading waits for a device. Returns false for any other node.
bool Planner::try_share_or_copy_packed(const Node& node) {
  if (node.segments.size() != 1) return false;
  const Segment& only = node.segments.front();
  if (options_.may_alias && options_.may_alias(node.from, node.to, *only.array, only.first)) {
    node.out = slice(node.from, *only.array, only.first - only.array->offset, only.length);
    return true;
  }
  if (!only.array->packed || !only.is_whole()) return false;
  const bool same_layout = node.from.layout.kind == Kind::run_end
                               ? node.from.children[0].format == node.to.children[0].format
                               : node.from.format == node.to.format;
  if (same_layout) plan_packed(node);
  return same_layout;
}

void Planner::plan_packed(const Node& node) {
  const Array& from = *node.segments.front().array;
  Array& out = node.out;
  out.length = from.length;
  out.null_count = from.null_count;
  out.packed = true;
  for (std::size_t i = 0; i < from.buffers.size(); ++i)
    emit_packed(from.buffers[i], out.buffers[i]);
  out.data_buffers.resize(from.data_buffers.size());
  for (std::size_t i = 0; i < from.data_buffers.size(); ++i) {
    emit_packed(from.data_buffers[i], out.data_buffers[i]);
  }
  out.children.resize(from.children.size());
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    plan_child(node, i, std::array{Segment::whole(from.children[i])});
  }
  if (from.dictionary) plan_dictionary_values(node, std::array{Segment::whole(*from.dictionary)});
}

/// Copies the padding too, so that neighbours in a block become one copy operation.
void Planner::emit_packed(const Buffer& from, Buffer& out) {
  if (from.size == 0) return;
  const int64_t begin = end_;
  const int64_t padded = options_.checked ? from.size : round_up(from.size, buffer_alignment);
  if (last_packed_owner_ == from.owner.get() &&
      plan_.ops.back().source + plan_.ops.back().size == from.data) {
    plan_.ops.back().size += padded;
    end_ += padded;
  } else {
    emit_copy(from.data, padded);
  }
  close_buffer(out, begin, from.size);
  if (!options_.checked) last_packed_owner_ = from.owner.get();
}

void Planner::emit(CopyOp op) {
  if (op.size == 0) return;
  if (op.size > size_limit - end_) {
    throw OutOfMemory{
        str_cat("cannot allocate more than ", size_text(size_limit), " for one batch")};
  }
  op.at = end_;
  plan_.ops.push_back(op);
  end_ += op.size;
  last_packed_owner_ = nullptr;
}

void Planner::emit_shifted(const std::byte* from, int from_width, int to_width, int64_t count,
                           int64_t delta, int64_t limit) {
  emit({.kind = CopyKind::shift,
        .from_width = static_cast<std::uint8_t>(from_width),
        .to_width = static_cast<std::uint8_t>(to_width),
        .source = from,
        .delta = delta,
        .limit = limit,
        .size = saturating_product(count, to_width)});
}

void Planner::close_buffer(Buffer& out, int64_t begin, int64_t size) {
  if (size == 0) return;
  emit_fill(options_.checked.value_or(0), round_up(end_, buffer_alignment) - end_);
  const bool is_full = options_.single_block == 0 && end_ - block_begin_ > Plan::block_limit;
  if ((options_.checked || is_full) && begin > block_begin_) {
    plan_.block_ends.push_back(begin);
    block_begin_ = begin;
  }
  out.size = size;
  plan_.payload += size;
  plan_.placements.push_back({&out, begin});
}

void Planner::plan_values(const Node& node, std::size_t index, int64_t width) {
  emit_buffer(node.out.buffers[index], [&] {
    for (const Segment& segment : node.segments) {
      if (segment.length == 0) continue;
      emit_copy(segment.buffer(index).data + (segment.first * width), segment.length * width);
    }
  });
}

int Planner::integer_width(const Field& to, const Path& path, int64_t largest, const char* what) {
  if (largest <= to.layout.max_integer()) return to.layout.width;
  Field wide;
  for (wide.set_format(to.format); largest > wide.layout.max_integer();) {
    const std::string_view next = wider_format(wide.format);
    if (next.empty() || !options_.may_widen ||
        !options_.may_widen(next, to.dictionary != nullptr)) {
      throw Unsupported{str_cat(path.describe(), ": its ", what, " would reach ", largest, ", and ",
                                type_name(to), " holds at most ", to.layout.max_integer(),
                                "; use a wider type or fewer rows")};
    }
    wide.set_format(next);
  }
  Widening widening{{}, wide.format};
  for (const Path* step = &path; step->parent; step = step->parent) {
    widening.steps.insert(widening.steps.begin(), step->index);
  }
  widenings_.push_back(std::move(widening));
  plan_.widened += str_cat(plan_.widened.empty() ? "" : "; ", "the ", what, " of ", path.describe(),
                           " were widened to ", 8 * wide.layout.width, " bits");
  return wide.layout.width;
}

const std::byte* Planner::read_rows(const Segment& segment, std::size_t buffer, int64_t width,
                                    int64_t extra) {
  if (segment.length == 0) return nullptr;
  return source_.read(segment.buffer(buffer), segment.first * width,
                      (segment.length + extra) * width);
}

Validity Planner::read_validity(const Segment& segment) {
  if (!segment.buffer(0).data || segment.length == 0) return {};
  const int64_t skipped = segment.first % 8;
  return {source_.read(segment.buffer(0), segment.first / 8, ceil_div(skipped + segment.length, 8)),
          skipped};
}

}  // namespace nock::detail
