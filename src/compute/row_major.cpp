#include "compute/row_major.hpp"

#include "base/strings.hpp"
#include "compute/row_sources.hpp"

namespace nock::detail {

std::optional<RowMajorLayout> RowMajorLayout::of(const Field& batch) {
  RowMajorLayout layout;
  std::int32_t at = 0;
  // With the widest first, every value is aligned.
  for (const std::int32_t width : {8, 4, 2, 1}) {
    for (std::size_t i = 0; i < batch.children.size(); ++i) {
      const Field& column = batch.children[i];
      if (column.layout.kind != Kind::fixed || column.layout.width != width || column.dictionary)
        continue;
      layout.positions_.push_back(i);
      layout.slots_.push_back({std::exchange(at, at + width), width});
    }
  }
  if (layout.slots_.empty()) return std::nullopt;
  layout.shape_ = {.columns = std::ssize(layout.slots_), .validity_at = at};
  layout.shape_.row_bytes = round_up(at + layout.shape_.bands(), layout.slots_.front().width);
  if (layout.shape_.row_bytes - at > at / 8) return std::nullopt;
  return layout;
}

Field RowMajorLayout::without_columns(Field batch) const {
  for (const std::size_t position : positions_) batch.children[position].set_format("n");
  return batch;
}

DeviceArrayPtr RowMajorLayout::interleave(const DeviceArray& batch) const {
  const Array columns = slice_columns(*batch.field, batch.array, 0, batch.array.length);
  const int64_t rows = columns.length;
  const auto field = std::make_shared<Field>(without_columns(*batch.field));
  DeviceArray others{field, columns, batch.location, batch.ready};
  RowSources sources;
  for (const std::size_t position : positions_) {
    sources.add(batch, batch.field->children[position], columns.children[position], {});
    others.array.children[position] = {.length = rows, .null_count = rows};
  }
  // A copy lets go of the blocks that the other columns share with the interleaved ones.
  const auto out = std::make_shared<DeviceArray>(*copy_to(batch.location, others));

  const StreamRef own_stream;
  ExecContext context{batch, own_stream, "nock: interleave"};
  context.keep(columns);
  Array& interleaved = out->array.children.emplace_back(Array{.length = rows});
  interleaved.buffers[1] = context.allocate(rows * shape_.row_bytes, "the rows of a cache");
  context.launch(ToRowMajorArgs{shape_, context.stage(slots_),
                                context.stage(sources.finish(context)), rows,
                                writable(interleaved.buffers[1])});
  out->ready = after_all({out->ready, context.finish()});
  Field with_rows = *field;
  with_rows.children.push_back(*plain_field(str_cat("w:", shape_.row_bytes)));
  out->field = std::make_shared<Field>(std::move(with_rows));
  return out;
}

RowMajorTake::RowMajorTake(TakeWork& work, const RowMajorLayout& layout,
                           std::vector<TakeNode::Output> batches)
    : layout_(layout), batches_(std::move(batches)) {
  const Field& field = *work.chunks.front()->field;
  const Path root{.name = field.name};
  std::vector<TakenRows> tasks;
  for (const auto& [batch, tags, count] : batches_) {
    add_tiles(tiles_, tasks.size(), ceil_div(count, RowMajorShape::tile_rows));
    tasks.push_back({tags, count});
    for (std::size_t i = 0; i < layout.slots_.size(); ++i) {
      const Path path = root.child(field, layout.positions_[i]);
      auto& buffers = batch->children[layout.positions_[i]].buffers;
      work.outputs.request(buffers[0], ceil_div(count, 8), path);
      work.outputs.request(buffers[1], count * layout.slots_[i].width, path);
    }
    work.outputs.end_batch();
  }
  work.outputs.allocate();

  std::vector<ColumnTarget> targets;
  for (const TakeNode::Output& batch : batches_) {
    for (const std::size_t position : layout.positions_) {
      const auto& buffers = batch.array->children[position].buffers;
      targets.push_back({writable(buffers[1]), writable(buffers[0])});
    }
  }
  std::vector<const std::byte*> chunks;
  for (const DeviceArrayPtr& chunk : work.chunks)
    chunks.push_back(chunk->array.children.back().buffers[1].data);
  ExecContext& context = work.context;
  const auto results = context.scratch().take<int64_t>(std::ssize(tiles_) * layout.shape_.columns);
  context.launch(FromRowMajorArgs{layout.shape_, context.stage(layout.slots_),
                                  context.stage(chunks), work.tags, context.stage(tasks),
                                  context.stage(tiles_), std::ssize(tiles_), context.stage(targets),
                                  results.data()});
  valid_rows_ = results;
}

void RowMajorTake::finish() const {
  // As a column of the null type, each starts with all of its rows null.
  auto valid_rows = valid_rows_.begin();
  for (const TaskTile tile : tiles_) {
    for (const std::size_t position : layout_.positions_) {
      Array& column = batches_[tile.task].array->children[position];
      column.null_count = column.null_count.get() - *valid_rows++;
      if (column.null_count.get() == 0) column.buffers[0] = {};
    }
  }
}

}  // namespace nock::detail
