#include "tensor/fixed_lists.hpp"

#include "compute/take.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/aligned.hpp"
#include "tensor/list_extent.hpp"
#include "tensor/numeric_view.hpp"
#include "tensor/row_shape.hpp"
#include "types/invalid.hpp"

namespace nock::detail {
namespace {

/// Walks down a column's levels of lists, and gives each one a fixed size.
class ListLevels {
 public:
  ListLevels(const DeviceArray& column, const StreamRef& stream, Copy copy)
      : column_(column),
        stream_(stream),
        copy_(copy),
        path_{.name = column.field->name},
        ready_(column.ready) {}

  /// Returns the result for the column itself if `depth` is 0, and for its elements if it is 1.
  ArrayResult fixed_from(std::size_t depth) {
    const Meter meter;
    const auto field =
        std::make_shared<Field>(depth == 0 ? *column_.field : column_.field->children.front());
    field->name = column_.field->name;
    Array array = depth == 0 ? column_.array : column_.array.children.front();
    if (has_variable_lists(*field)) {
      if (depth > 0) stated_ = stated_lengths(*column_.field, path_);
      fix(depth, *field, array);
    }
    meter.read_into(receipt_);
    record_receipt(receipt_);
    return {std::make_shared<const DeviceArray>(
                DeviceArray{field, std::move(array), column_.location, ready_}),
            receipt_};
  }

 private:
  struct Elements {
    /// The length of every list.
    int64_t length = 0;
    /// The elements of the rows in view, end to end.
    Array array;
  };

  void fix(std::size_t depth, Field& field, Array& array) {
    if (!is_list(field)) {
      if (is_blank_) array = zeros(field, array.length);
      return;
    }
    if (const auto own = stated_lengths(field, path_); !own.empty()) {
      stated_.resize(depth);
      stated_.insert(stated_.end(), own.begin(), own.end());
    }
    stated_.resize(std::max(stated_.size(), depth + 1), any_length);
    auto [length, elements] = elements_of(depth, field, array);
    if (length > INT32_MAX || saturating_product(array.length, length) > size_limit)
      refuse_tensor(path_.name, str_cat("its lists of ", length, " values are too long"));
    elements.length = array.length * length;

    // Only the validity needs the offset.
    const bool has_nulls = array.length > 0 && array.buffers[0].data && array.null_count.get() != 0;
    const int64_t offset = has_nulls ? array.offset : 0;
    if (has_nulls) parents_.push_back({array.buffers[0].data, offset, 1});
    for (ParentValidity& parent : parents_) {
      parent.origin = saturating_product(parent.origin, length);
      parent.span *= length;
    }
    fix(depth + 1, field.children.front(), elements);
    if (const int64_t skipped = saturating_product(offset, length); skipped > 0) {
      elements.offset -= skipped;
      elements.length += skipped;
      if (elements.null_count.get() != 0) elements.null_count = NullCount::unknown;
    }
    elements.packed = false;
    field.set_format(str_cat("+w:", length));
    array = {.length = array.length,
             .offset = offset,
             .null_count = has_nulls ? array.null_count : NullCount{},
             .buffers = {has_nulls ? array.buffers[0] : Buffer{}},
             .children = {std::move(elements)}};
  }

  Elements elements_of(std::size_t depth, const Field& field, const Array& array) {
    const int64_t stated = stated_[depth];
    const auto end_to_end = [&](const Array& lists, int64_t start, int64_t length) {
      return Elements{length, slice(field.children.front(), lists.children.front(), start,
                                    array.length * length)};
    };
    if (field.layout.kind == Kind::fixed_list) {
      const int64_t length = field.layout.width;
      if (is_blank_) return {length, {}};
      return end_to_end(array, array.length == 0 ? 0 : array.offset * length, length);
    }
    if (is_blank_) return {std::max<int64_t>(stated, 0), {}};

    const DeviceArray lists{{column_.field, &field}, array, column_.location, ready_};
    ExecContext context{lists, stream_, "nock: tensor"};
    ListExtentArgs args = describe_lists(context, lists);
    args.parents = context.stage(parents_);
    args.parent_count = static_cast<unsigned>(parents_.size());
    if (stated != any_length) args.least = args.most = stated;
    const ListExtent extent = measure_lists(context, args, path_);
    is_blank_ = extent.first_row == ListExtent::none;
    if (is_blank_ || extent.first_gap == ListExtent::none) context.finish();
    if (is_blank_) return {std::max<int64_t>(stated, 0), {}};
    check_lengths(depth, extent);
    if (extent.first_gap == ListExtent::none)
      return end_to_end(array, extent.start, extent.longest);

    // A null row takes the values of another, which its validity then hides.
    note_copy("its lists do not lie end to end");
    const Buffer picks = context.allocate(8 * array.length, "the rows of lists");
    args.picks = reinterpret_cast<int64_t*>(writable(picks));
    args.stand_in = extent.first_row;
    args.extents = context.scratch().take<ListExtent>(args.grid().blocks).data();
    context.launch(args);
    const DeviceArray indices{plain_field("l"),
                              {.length = array.length, .buffers = {Buffer{}, picks}},
                              column_.location,
                              context.finish()};
    const DeviceArrayPtr taken =
        take_with_kernels(std::make_shared<const DeviceArray>(lists),
                          std::make_shared<const DeviceArray>(indices), stream_);
    ready_ = taken->ready;
    return end_to_end(taken->array, 0, extent.longest);
  }

  void check_lengths(std::size_t depth, const ListExtent& extent) const {
    const char* lists = depth == 0 ? "its lists have " : "its inner lists have ";
    const std::string found =
        extent.shortest == extent.longest
            ? str_cat(lists, extent.longest, " values")
            : str_cat(lists, "from ", extent.shortest, " to ", extent.longest, " values");
    if (extent.first_unwanted != ListExtent::none)
      invalid(path_, found, ", but the shape in its type needs ", stated_[depth]);
    if (extent.shortest == extent.longest) return;
    if (depth > 0) refuse_tensor(path_.name, found);
    const bool is_nested = has_variable_lists(column_.field->children.front());
    refuse_tensor(path_.name, str_cat(found, "; use padded() or ragged()",
                                      is_nested ? ", if its inner lists have one length" : ""));
  }

  void note_copy(const char* why) {
    receipt_ = copy_receipt(Reason::converted, str_cat(path_.describe(), ": ", why));
    refuse_if_forbidden(receipt_, copy_);
  }

  /// Returns numbers to stand below lists that are all null.
  Array zeros(const Field& field, int64_t count) {
    if (count == 0 || field.layout.kind == Kind::null)
      return {.length = count, .null_count = count};
    note_copy("its lists are all null");
    ExecContext context{{column_.field, {}, column_.location, ready_}, stream_, "nock: tensor"};
    const int64_t bytes = saturating_product(count, std::max(field.layout.width, 1));
    const Buffer values = context.allocate(bytes, "the values of null lists");
    context.run({.kind = CopyKind::fill, .size = bytes}, writable(values));
    ready_ = context.finish();
    return {.length = count, .buffers = {Buffer{}, values}};
  }

  const DeviceArray& column_;
  const StreamRef& stream_;
  Copy copy_;
  Path path_;
  EventPtr ready_;
  Receipt receipt_;
  /// The length that a type states for each level.
  std::vector<int64_t> stated_;
  /// The validity of the levels above, for the rows of this one.
  std::vector<ParentValidity> parents_;
  /// True below a level in which no row counts. Arrays there have nothing but a length.
  bool is_blank_ = false;
};

}  // namespace

bool has_variable_lists(const Field& field) noexcept {
  return is_list(field) &&
         (field.layout.kind != Kind::fixed_list || has_variable_lists(field.children.front()));
}

ArrayResult with_fixed_lists(const DeviceArray& column, const StreamRef& stream, Copy copy) {
  return ListLevels{column, stream, copy}.fixed_from(0);
}

ArrayResult without_stray_lists(const DeviceArray& column, const StreamRef& stream, Copy copy) {
  ArrayResult result{std::make_shared<const DeviceArray>(column), {}};
  const Array& array = column.array;
  const bool may_have_strays = !array.packed || array.null_count.get() != 0;
  if (!has_variable_lists(column.field->children.front()) || !may_have_strays ||
      array.length == 0 || copy == Copy::never)
    return result;
  const Meter meter;
  result = {take_all(result.data, stream),
            copy_receipt(Reason::converted, Path{.name = column.field->name}.describe() +
                                                ": its inner lists are gathered to be measured")};
  meter.read_into(result.receipt);
  return result;
}

ArrayResult list_elements(const DeviceArray& column, const StreamRef& stream, Copy copy) {
  const auto [elements, receipt] = ListLevels{column, stream, copy}.fixed_from(1);
  return {std::make_shared<const DeviceArray>(aligned_for_kernels(*elements, stream)), receipt};
}

}  // namespace nock::detail
