#include "tensor/list_extent.hpp"

#include <numeric>

#include "compute/row_sources.hpp"
#include "types/invalid.hpp"

namespace nock::detail {

ListExtentArgs describe_lists(ExecContext& context, const DeviceArray& column) {
  context.keep(column.array);
  const Kind kind = column.field->layout.kind;
  return {.form = kind == Kind::list        ? RowForm::offsets
                  : kind == Kind::list_view ? RowForm::list_views
                                            : RowForm::fixed,
          .lists = RowSources{}.add(column, *column.field, column.array, {}),
          .rows = column.array.length};
}

ListExtent measure_lists(ExecContext& context, ListExtentArgs args, const Path& path) {
  if (args.rows == 0) return ListExtent::empty();
  const auto parts = context.scratch().take<ListExtent>(args.grid().blocks);
  args.extents = parts.data();
  context.launch(args);
  context.await("the lengths of lists");
  const ListExtent extent =
      std::accumulate(parts.begin(), parts.end(), ListExtent::empty(),
                      [](const auto& a, const auto& b) { return ListExtent::of_both(a, b); });
  if (extent.first_outside != ListExtent::none)
    invalid(path, "list ", extent.first_outside, " refers to something outside its buffers");
  return extent;
}

}  // namespace nock::detail
