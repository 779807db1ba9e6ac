#include "compute/take_level.hpp"

#include <bit>
#include <numeric>

#include "kernels/prefix_sum.hpp"
#include "types/invalid.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// Returns the bytes in one row of a flat array: one of fixed width, or fixed-size lists of such,
/// without nulls. The rows of a flat array can be copied as bytes.
std::optional<int64_t> flat_row_bytes(const Field& field, const Array& array) {
  const Layout& layout = field.layout;
  if (array.null_count.get() != 0) return std::nullopt;
  if (layout.kind == Kind::fixed) return layout.width;
  if (layout.kind != Kind::fixed_list) return std::nullopt;
  const auto inner = flat_row_bytes(field.children[0], array.children[0]);
  if (!inner) return std::nullopt;
  return saturating_product(*inner, layout.width);
}

int64_t flat_row_address(const Field& field, const Array& array, int64_t row) {
  const int64_t scaled = (array.offset + row) * field.layout.width;
  if (field.layout.kind == Kind::fixed) return address_number(array.buffers[1].data) + scaled;
  return flat_row_address(field.children[0], array.children[0], scaled);
}

void start_output(const Field& field, const Array& source, Array& out, int64_t length) {
  out.length = length;
  out.packed = true;
  out.null_count = field.layout.kind == Kind::null ? length : 0;
  out.children.resize(field.children.size());
  out.dictionary = source.dictionary;
}

/// Makes `out` a flat array, and returns the buffer for its bytes.
Buffer& start_flat_output(const Field& field, const Array& source, Array& out, int64_t length) {
  start_output(field, source, out, length);
  if (field.layout.kind == Kind::fixed) return out.buffers[1];
  return start_flat_output(field.children[0], source.children[0], out.children[0],
                           saturating_product(length, field.layout.width));
}

/// Returns whether each value of a fixed-width node can be moved with one load.
bool has_narrow_values(const TakeNode& node) {
  const auto width = static_cast<unsigned>(node.field->layout.width);
  return width <= 16 && std::has_single_bit(width) &&
         std::ranges::all_of(node.sources, [&](const TakeNode::Source& source) {
           return address_number(source.array->buffers[1].data) % width == 0;
         });
}

/// Returns the layout of the integers that a range task writes for the node.
const Layout& index_layout(const Field& field) noexcept {
  return field.layout.kind == Kind::run_end ? field.children[0].layout : field.layout;
}

Buffer& index_buffer(const Field& field, Array& out) noexcept {
  return (field.layout.kind == Kind::run_end ? out.children[0] : out).buffers[1];
}

/// Turns the one data buffer of a view array into the overlapping ones that its views name.
void split_view_data(Array& out) {
  const Buffer all = out.data_buffers.front();
  if (all.size <= RangeTask::view_buffer_step) return;
  out.packed = false;
  out.data_buffers.clear();
  for (int64_t at = 0; at < all.size; at += RangeTask::view_buffer_step) {
    const int64_t reach = RangeTask::view_buffer_step + INT32_MAX;
    out.data_buffers.push_back({all.data + at, std::min(all.size - at, reach), all.owner});
  }
}

}  // namespace

TakeLevel::TakeLevel(TakeWork& work, std::vector<TakeNode> nodes)
    : work_(work),
      nodes_(std::make_move_iterator(nodes.begin()), std::make_move_iterator(nodes.end())) {
  // NOLINTNEXTLINE(modernize-loop-convert): describing a node may add its children
  for (std::size_t i = 0; i < nodes_.size(); ++i) describe(nodes_[i]);
}

template <class Change>
int64_t TakeLevel::add_sources(const TakeNode& node, const Change& change) {
  const int64_t first = sources_.size();
  for (std::size_t i = 0; i < node.sources.size(); ++i) {
    const TakeNode::Source& from = node.sources[i];
    if (work_.tags.chunk(from.array->length) > 0)
      throw Unsupported{node.path->describe() + " has too many rows in too many chunks"};
    RowSource& source = sources_.add(*work_.chunks[i], *from.field, *from.array, *node.path);
    source.first = from.first;
    change(source, from);
  }
  return first;
}

TakeNode TakeLevel::child_of(const TakeNode& node, std::size_t index, bool shares_rows) const {
  TakeNode child{&node.field->children[index],
                 &work_.paths.emplace_back(node.path->child(*node.field, index)), node.sources,
                 node.outputs};
  for (TakeNode::Source& source : child.sources) {
    const Array& array = source.array->children[index];
    source = {&source.field->children[index], &array,
              array.offset + (shares_rows ? source.first : 0)};
  }
  for (TakeNode::Output& output : child.outputs) output.array = &output.array->children[index];
  return child;
}

void TakeLevel::describe(const TakeNode& node) {
  using Source = TakeNode::Source;
  const Layout& layout = node.field->layout;
  for (const TakeNode::Output& output : node.outputs)
    start_output(*node.field, *node.sources.front().array, *output.array, output.count);

  const bool has_nulls =
      layout.has_validity() && std::ranges::any_of(node.sources, [](const Source& source) {
        return source.array->null_count.get() != 0;
      });
  const bool is_narrow = layout.kind == Kind::fixed && has_narrow_values(node);
  if (is_narrow || has_nulls) {
    gathers_.push_back({&node, add_sources(node, [](RowSource&, const Source&) {}),
                        is_narrow ? layout.width : 0, is_narrow ? 1 : no_buffer,
                        has_nulls ? 0 : no_buffer});
  }
  if (layout.is_union()) {
    const auto type_ids = [](RowSource& it, const Source& from) {
      it.values = from.array->buffers[0].data;
    };
    gathers_.push_back({&node, add_sources(node, type_ids), 1, 0, no_buffer});
  }
  switch (layout.kind) {
    case Kind::null: return;
    case Kind::boolean: {
      const auto bits = [](RowSource& it, const Source&) { it.validity = it.values; };
      return gathers_.push_back({&node, add_sources(node, bits), 0, no_buffer, 1});
    }
    case Kind::fixed:
      if (!is_narrow) add_ranges(node, RowForm::fixed, -1);
      return;
    case Kind::binary: return add_ranges(node, RowForm::offsets, -1);
    case Kind::binary_view: return add_ranges(node, RowForm::views, -1);
    case Kind::list: return add_ranges(node, RowForm::offsets, 0);
    case Kind::list_view: return add_ranges(node, RowForm::list_views, 0);
    case Kind::fixed_list: return add_ranges(node, RowForm::fixed, 0);
    case Kind::run_end: return add_ranges(node, RowForm::run_ends, 1);
    case Kind::dense_union:
      if (layout.type_ids.empty() && node.outputs.front().count > 0)
        invalid(*node.path, "a type id names no child");
      for (int i = 0; i < std::ssize(layout.type_ids); ++i)
        add_ranges(node, RowForm::union_child, i);
      return;
    case Kind::structure:
    case Kind::sparse_union:
      for (std::size_t i = 0; i < node.field->children.size(); ++i)
        nodes_.push_back(child_of(node, i, true));
  }
}

void TakeLevel::add_ranges(const TakeNode& node, RowForm form, int child) {
  std::optional<int64_t> element_bytes = 1;
  for (std::size_t i = 0; child >= 0 && element_bytes && i < node.sources.size(); ++i) {
    const TakeNode::Source& from = node.sources[i];
    element_bytes = flat_row_bytes(from.field->children[child], from.array->children[child]);
  }
  const auto point_at_child = [&](RowSource& source, const TakeNode::Source& from) {
    if (child < 0) return;
    const Array& elements = from.array->children[child];
    if (element_bytes) source.elements = flat_row_address(from.field->children[child], elements, 0);
    if (form != RowForm::union_child) return;
    source.type_id = node.field->layout.type_ids[child];
    source.limit = elements.length;
  };
  ranges_.push_back({&node, add_sources(node, point_at_child), form, child, element_bytes});
}

std::vector<TakeNode> TakeLevel::launch() {
  staged_sources_ = work_.context.stage(sources_.finish(work_.context));
  measure();
  for (std::size_t batch = 0; batch < nodes_.front().outputs.size(); ++batch) {
    request_buffers(batch);
    work_.outputs.end_batch();
  }
  work_.outputs.allocate();
  launch_gathers();
  return launch_ranges();
}

void TakeLevel::measure() {
  std::vector<RangeTask> tasks;
  std::vector<TaskTile> tiles;
  for (const Ranges& step : ranges_) {
    if (step.form == RowForm::fixed) continue;
    for (const TakeNode::Output& output : step.node->outputs) {
      add_tiles(tiles, tasks.size(), ceil_div(output.count, RangeTask::tile_rows));
      tasks.push_back({.rows = {output.tags, output.count, step.first_source}, .form = step.form});
    }
  }
  ExecContext& context = work_.context;
  const auto results = context.scratch().take<int64_t>(std::ssize(tiles));
  if (!tiles.empty()) {
    context.launch(MeasureRangesArgs{context.stage(tasks), context.stage(tiles), std::ssize(tiles),
                                     staged_sources_, work_.tags, results.data()});
    context.await("the lengths of the rows to take");
  }

  auto measured = results.begin();
  for (Ranges& step : ranges_) {
    const int64_t width = step.node->field->layout.width;
    for (const TakeNode::Output& output : step.node->outputs) {
      int64_t total = 0;
      for (int64_t left = output.count; left > 0; left -= RangeTask::tile_rows) {
        const int64_t elements = step.form == RowForm::fixed
                                     ? std::min(left, RangeTask::tile_rows) * width
                                     : *measured++;
        if (elements < 0)
          invalid(*step.node->path, "a row refers to something outside its buffers");
        tile_elements_.push_back(elements);
        total = std::min(total + elements, too_large);
      }
      step.totals.push_back(total);
    }
    check_totals(step);
  }
}

void TakeLevel::check_totals(const Ranges& step) {
  if (step.form == RowForm::fixed || step.form == RowForm::views) return;
  const Field& field = *step.node->field;
  const int64_t largest = std::ranges::max(step.totals);
  if (const int64_t most = index_layout(field).max_integer(); largest > most) {
    throw Unsupported{str_cat(step.node->path->describe(), ": its ",
                              step.form == RowForm::run_ends ? "run ends" : "offsets",
                              " would reach ", largest, ", and ", type_name(field),
                              " holds at most ", most, "; use a wider type or fewer rows")};
  }
  if (step.form != RowForm::union_child || step.child + 1 < std::ssize(field.children)) return;
  for (std::size_t batch = 0; batch < step.totals.size(); ++batch) {
    int64_t rows = 0;
    for (const Ranges* each = &step - step.child; each <= &step; ++each)
      rows += each->totals[batch];
    if (rows != step.node->outputs[batch].count)
      invalid(*step.node->path, "a type id names no child");
  }
}

void TakeLevel::request_buffers(std::size_t batch) {
  OutputBuffers& outputs = work_.outputs;
  for (const Gather& step : gathers_) {
    Array& out = *step.node->outputs[batch].array;
    const Path& path = *step.node->path;
    if (step.bits != no_buffer)
      outputs.request(out.buffers[step.bits], ceil_div(out.length, 8), path);
    if (step.values != no_buffer)
      outputs.request(out.buffers[step.values], out.length * step.width, path);
  }
  for (Ranges& step : ranges_) {
    const Field& field = *step.node->field;
    const Path& path = *step.node->path;
    Array& out = *step.node->outputs[batch].array;
    const int64_t total = step.totals[batch];
    const int64_t width = index_layout(field).width;
    if (step.form == RowForm::run_ends) start_output(field.children[0], {}, out.children[0], total);
    if (step.form == RowForm::offsets && out.length == 0) {
      outputs.request_zeros(out.buffers[1], width, path);
    } else if (step.form != RowForm::fixed &&
               (step.form != RowForm::union_child || step.child == 0)) {
      const int64_t entries = out.length + (step.form == RowForm::offsets ? 1 : 0);
      outputs.request(index_buffer(field, out), entries * width, path);
    }
    if (step.form == RowForm::list_views) outputs.request(out.buffers[2], out.length * width, path);

    if (!step.element_bytes) continue;
    Buffer* elements = &out.buffers[step.form == RowForm::fixed ? 1 : 2];
    if (step.form == RowForm::views && total > 0) elements = &out.data_buffers.emplace_back();
    if (step.child >= 0) {
      elements = &start_flat_output(field.children[step.child],
                                    step.node->sources.front().array->children[step.child],
                                    out.children[step.child], total);
    }
    outputs.request(*elements, saturating_product(total, *step.element_bytes), path);
    step.buffers.push_back(elements);
  }
}

void TakeLevel::launch_gathers() {
  std::vector<GatherTask> tasks;
  std::vector<TaskTile> tiles;
  // A column's tiles run one after another, so that its values stay in the cache.
  for (const Gather& step : gathers_) {
    for (const TakeNode::Output& output : step.node->outputs) {
      const auto address = [&](int buffer) {
        return buffer == no_buffer ? nullptr : writable(output.array->buffers[buffer]);
      };
      add_tiles(tiles, tasks.size(), ceil_div(output.count, GatherArgs::tile_rows));
      tasks.push_back({{output.tags, output.count, step.first_source},
                       address(step.values),
                       address(step.bits),
                       step.width});
    }
  }
  if (tiles.empty()) return;
  ExecContext& context = work_.context;
  const auto results = context.scratch().take<int64_t>(std::ssize(tiles));
  context.launch(GatherArgs{context.stage(tasks), context.stage(tiles), std::ssize(tiles),
                            staged_sources_, work_.tags, results.data()});
  tile_valid_rows_ = results;
}

std::vector<TakeNode> TakeLevel::launch_ranges() {
  ExecContext& context = work_.context;
  // Each part scans its tile's rows again, which costs a host thread more than it costs a block.
  const int64_t part_bytes = context.is_on_host() ? 2 * mib : 256 * kib;
  int64_t listed = 0;
  for (const Ranges& step : ranges_) {
    if (step.element_bytes) continue;
    for (const int64_t total : step.totals) listed = std::min(listed + total, too_large);
  }
  auto* tags = reinterpret_cast<int64_t*>(context.temporary(saturating_product(listed, 8)));

  std::vector<TakeNode> next;
  std::vector<RangeTask> tasks;
  std::vector<RangePart> parts;
  auto tile_elements = tile_elements_.begin();
  for (const Ranges& step : ranges_) {
    const Field& field = *step.node->field;
    if (!step.element_bytes) next.push_back(child_of(*step.node, step.child, false));
    for (std::size_t batch = 0; batch < step.totals.size(); ++batch) {
      const TakeNode::Output& output = step.node->outputs[batch];
      RangeTask task{.rows = {output.tags, output.count, step.first_source},
                     .element_bytes = step.element_bytes.value_or(8),
                     .index_width = index_layout(field).width,
                     .form = step.form,
                     .lists_tags = !step.element_bytes};
      if (step.form != RowForm::fixed) task.index = writable(index_buffer(field, *output.array));
      if (step.form == RowForm::list_views) task.sizes = writable(output.array->buffers[2]);
      if (step.element_bytes) {
        task.elements = writable(*step.buffers[batch]);
      } else {
        task.elements = reinterpret_cast<std::byte*>(tags);
        next.back().outputs[batch].tags = tags;
        next.back().outputs[batch].count = step.totals[batch];
        tags += step.totals[batch];
      }
      RangePart part{{static_cast<std::uint32_t>(tasks.size()), 0}};
      for (; part.tile.tile * RangeTask::tile_rows < output.count; ++part.tile.tile) {
        const int64_t bytes = std::max<int64_t>(*tile_elements * task.element_bytes, 1);
        for (part.begin = 0; part.begin < bytes; part.begin += part_bytes) parts.push_back(part);
        part.elements_before += *tile_elements++;
      }
      tasks.push_back(task);
    }
  }
  if (!parts.empty()) {
    context.launch(CopyRangesArgs{context.stage(tasks), context.stage(parts), std::ssize(parts),
                                  part_bytes, staged_sources_, work_.tags});
  }
  return next;
}

void TakeLevel::finish() const {
  auto valid_rows = tile_valid_rows_.begin();
  for (const Gather& step : gathers_) {
    for (const TakeNode::Output& output : step.node->outputs) {
      const auto end = valid_rows + ceil_div(output.count, GatherArgs::tile_rows);
      if (step.bits == 0) output.array->null_count = output.count - std::reduce(valid_rows, end);
      valid_rows = end;
    }
  }
  for (const Ranges& step : ranges_) {
    for (const TakeNode::Output& output : step.node->outputs) {
      if (!output.array->data_buffers.empty()) split_view_data(*output.array);
    }
  }
}

}  // namespace nock::detail
