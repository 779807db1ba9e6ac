#include "tensor/padded.hpp"

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "kernels/pad.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/column_reads.hpp"
#include "tensor/fixed_lists.hpp"
#include "tensor/list_extent.hpp"
#include "tensor/row_shape.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

class PaddedLists {
 public:
  /// `elements` are those that the rows are made of, and are ready no sooner than the column.
  PaddedLists(const DeviceArray& column, const DeviceArray& elements, const PadOptions& options,
              const StreamRef& stream)
      : column_(column),
        elements_(elements),
        options_(options),
        path_{.name = column.field->name},
        source_{{*elements.field, elements.array}, &options.fill, options.nan_is_null},
        to_(options.dtype ? dtype_info(*options.dtype) : source_.numbers.own_type()),
        context_(elements, stream, "nock: tensor"),
        lists_(describe_lists(context_, column)) {
    if (options.length && !options.truncate) lists_.most = *options.length;
  }

  std::array<DeviceTensor, 2> make() {
    PadArgs args{.form = lists_.form,
                 .lists = lists_.lists,
                 .target = to_.target(),
                 .pads_left = options_.side == Side::left,
                 .truncates = options_.truncate};
    ColumnReads reads{context_, to_};
    reads.describe(source_, true, args.numbers);
    if (source_.numbers.leaf().length == 0) args.numbers.encoding = Encoding::none;
    args.nan_is_null = reads.nan_is_null();

    // With a length of 0 there is no cell, and so no thread to check a row.
    const bool is_measured = lists_.form != RowForm::fixed ? options_.length.value_or(0) == 0
                                                           : lists_.most < lists_.lists.width;
    const int64_t longest = is_measured ? check_rows() : lists_.lists.width;
    const int64_t length = options_.length.value_or(longest);
    const int64_t count = saturating_product(lists_.rows, length);
    const int64_t span = source_.numbers.per_row();
    const Buffer values = context_.allocate(
        saturating_product(saturating_product(count, span), to_.width), "padded values");
    const Buffer mask = context_.allocate(count, "a padded mask");

    const bool checks = count > 0 && (reads.may_fail() || (!is_measured && may_have_bad_rows()));
    if (checks) {
      const auto no_error = context_.scratch().take<std::uint64_t>(1);
      no_error[0] = PadArgs::no_error;
      args.first_error =
          reinterpret_cast<std::uint64_t*>(context_.stage(std::as_writable_bytes(no_error)));
    }
    // An element that is itself a list has many cells of values but one of the mask.
    const bool is_flat = source_.numbers.lists().empty();
    if (count > 0 && !is_flat) launch_mask(args, length, mask);
    if (count > 0) {
      args.set_shape(lists_.rows, length, span);
      args.parents = context_.stage(reads.parents());
      args.values = writable(values);
      args.mask = is_flat ? writable(mask) : nullptr;
      launch(args, reads.is_plain() && source_.numbers.leaf().length <= INT32_MAX);
    }
    if (checks) check(args);

    const EventPtr ready = context_.finish();
    DeviceTensor tensor =
        shaped_like(*elements_.field, count, values, to_.dtype, column_.location, ready);
    tensor.shape.front() = length;
    tensor.shape.insert(tensor.shape.begin(), lists_.rows);
    tensor.strides.insert(tensor.strides.begin(), saturating_product(length, span));
    return {std::move(tensor),
            dense_tensor(mask, DType::boolean, {lists_.rows, length}, column_.location, ready)};
  }

 private:
  /// Returns the longest row's length. Throws if a row is too long or out of bounds.
  int64_t check_rows() {
    const ListExtent extent = measure_lists(context_, lists_, path_);
    if (extent.first_unwanted == ListExtent::none) return extent.longest;
    throw InvalidArgument{str_cat(
        path_.describe(), " has more than ", lists_.most, " values in row ", extent.first_unwanted,
        "; pass truncate=True, or a length of ", extent.longest, " or more")};
  }

  /// Offsets that nock laid out are trusted where a check would cost a wait. A slice of those is no
  /// longer packed, but its child is.
  [[nodiscard]] bool may_have_bad_rows() const {
    if (lists_.form == RowForm::fixed) return false;
    return !options_.truncate || context_.is_on_host() || !column_.array.children.front().packed;
  }

  void launch(const PadArgs& args, bool is_plain) {
    if (is_plain) return context_.launch(PlainPadArgs{args});
    context_.launch(args);
  }

  void launch_mask(PadArgs args, int64_t length, const Buffer& mask) {
    const NumericView::Level& top = source_.numbers.lists().front();
    args.numbers = {.validity = top.may_have_nulls() ? top.array->buffers[0].data : nullptr,
                    .first = top.first,
                    .encoding = Encoding::bit};
    args.set_shape(lists_.rows, length, 1);
    args.mask = writable(mask);
    launch(args, top.length <= INT32_MAX);
  }

  void check(const PadArgs& args) {
    const std::uint64_t error = context_.read_back(args.first_error, 1, "padding to be checked")[0];
    if (error == PadArgs::bad_row) {
      check_rows();
    } else if (error != PadArgs::no_error) {
      source_.numbers.refuse_value(static_cast<int64_t>(error - 1) / args.width(), to_);
    }
  }

  const DeviceArray& column_;
  const DeviceArray& elements_;
  const PadOptions& options_;
  Path path_;
  MatrixColumn source_;
  const DTypeInfo& to_;
  ExecContext context_;
  ListExtentArgs lists_;
};

}  // namespace

std::array<TensorResult, 2> padded_of(const DeviceArray& column, const PadOptions& options,
                                      const StreamRef& stream) {
  const Meter meter;
  const std::string subject = Path{.name = column.field->name}.describe();
  if (!is_list(*column.field)) {
    throw Unsupported{str_cat(subject, " cannot be padded: it is ", type_name(*column.field),
                              ", which is not a list")};
  }
  require_numbers(*column.field);
  if (options.length && *options.length < 0)
    throw InvalidArgument{
        str_cat("a padded length cannot be negative, but it is ", *options.length)};
  if (HostFallback::is_needed(column.location)) {
    const auto made =
        make_on_host(column, stream, Copy::when_needed, [&](const DeviceArray& on_host) {
          const auto [values, mask] = padded_of(on_host, options, {});
          return std::vector{values, mask};
        });
    return {made[0], made[1]};
  }
  column.probe();
  const DeviceArrayPtr lists = without_stray_lists(column, stream).data;
  const DeviceArrayPtr elements = list_elements(*lists, stream).data;
  auto [values, mask] = PaddedLists{*lists, *elements, options, stream}.make();
  Receipt receipt = copy_receipt(Reason::converted, subject + " is padded");
  meter.read_into(receipt);
  record_receipt(receipt);
  return {TensorResult{std::move(values), receipt}, TensorResult{std::move(mask), receipt}};
}

}  // namespace nock::detail
