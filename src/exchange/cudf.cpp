#include "exchange/cudf.hpp"

#include <unordered_map>

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "exchange/cudf_types.hpp"
#include "exec/context.hpp"
#include "kernels/row_source.hpp"
#include "telemetry/receipt.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// Returns whether cuDF can load the node's own buffers. It reads a bitmap up to a multiple of 64
/// bytes, which is harmless if the bitmap starts at one.
bool is_aligned_for_cudf(const Layout& layout, const Array& array) noexcept {
  const auto holds_bits = [&](const Buffer& bits) {
    const int64_t address = address_number(bits.data);
    return address % buffer_alignment == 0 ||
           (address % 4 == 0 && bits.size >= round_up(ceil_div(array.length, 8), buffer_alignment));
  };
  const Buffer& second = array.buffers[1];
  if (!holds_bits(array.buffers[0])) return false;
  if (layout.kind == Kind::boolean) return holds_bits(second);
  return !second.data || address_number(second.data) % layout.width == 0;
}

/// Finds the nodes whose format, offset or alignment is wrong.
class ShapeSearch {
 public:
  ShapeSearch(const DeviceArray& data, const StreamRef& stream,
              std::unordered_set<const Array*>& misshapen)
      : data_(data), stream_(stream), misshapen_(misshapen) {}

  Receipt run(const Field& target) {
    fetch_first_offsets(*data_.field, data_.array);
    if (context_) synchronize(context_->finish(), "offsets to arrive from the device");
    if (!visit(*data_.field, target, data_.array, {.name = data_.field->name}, false)) return {};
    return copy_receipt(same_formats(*data_.field, target) ? Reason::misaligned : Reason::layout,
                        notes_.text());
  }

 private:
  void fetch_first_offsets(const Field& field, const Array& array) {
    const Buffer& offsets = array.buffers[1];
    if (field.layout.has_offsets() && !array.packed && array.offset == 0 && offsets.data) {
      if (!context_) context_.emplace(data_, stream_, "nock: cudf");
      std::byte* first = context_->scratch().take<std::byte>(field.layout.width).data();
      context_->keep(offsets);
      context_->copy(first, offsets.data, field.layout.width);
      first_offsets_[&array] = first;
    }
    for (std::size_t i = 0; i < field.children.size(); ++i)
      fetch_first_offsets(field.children[i], array.children[i]);
    if (field.dictionary) fetch_first_offsets(*field.dictionary, *array.dictionary);
  }

  /// Says what is wrong with the node itself, or returns an empty string.
  [[nodiscard]] std::string mismatch_of(const Field& from, const Field& to,
                                        const Array& array) const {
    if (from.format != to.format) return str_cat("from ", type_name(from), " to ", type_name(to));
    if (array.offset != 0 || array.length > most_cudf_rows) return "is a slice";
    const auto first = first_offsets_.find(&array);
    if (first != first_offsets_.end() && load_integer(first->second, 0, from.layout.width) != 0)
      return "has offsets that do not start at 0";
    return array.packed || is_aligned_for_cudf(from.layout, array) ? "" : "has a misaligned buffer";
  }

  /// Returns whether the node, or any below it, is wrong. `is_noted` says that a parent is.
  bool visit(const Field& from, const Field& to, const Array& array, const Path& path,
             bool is_noted) {
    const std::string mismatch = mismatch_of(from, to, array);
    bool is_wrong = !mismatch.empty();
    if (is_wrong && !std::exchange(is_noted, true)) notes_.add(path, mismatch);
    for (std::size_t i = 0; i < from.children.size(); ++i) {
      is_wrong |=
          visit(from.children[i], to.children[i], array.children[i], path.child(from, i), is_noted);
    }
    if (from.dictionary) {
      is_wrong |=
          visit(*from.dictionary, *to.dictionary, *array.dictionary, path.dictionary(), is_noted);
    }
    if (is_wrong) misshapen_.insert(&array);
    return is_wrong;
  }

  const DeviceArray& data_;
  const StreamRef& stream_;
  std::unordered_set<const Array*>& misshapen_;
  std::optional<ExecContext> context_;
  std::unordered_map<const Array*, const std::byte*> first_offsets_;
  CopyNotes notes_;
};

}  // namespace

Receipt CudfRules::examine(const DeviceArray& data, const Field& target) {
  Receipt receipt = ShapeSearch{data, stream_, misshapen_}.run(target);
  if (!receipt.zero_copy) return receipt;
  CopyNotes notes;
  note_null_flaws(flaws_.emplace(find_null_flaws(data, stream_)), *data.field,
                  {.name = data.field->name}, notes);
  return notes.empty() ? Receipt{} : copy_receipt(Reason::layout, notes.text());
}

void CudfRules::fix_nulls(DeviceArray& copy, Receipt& receipt) const {
  // The stream of a download is on the source's device.
  const StreamRef stream = copy.location.is_cpu() ? StreamRef{} : stream_;
  const NullFlaws flaws = flaws_ ? *flaws_ : find_null_flaws(copy, stream);
  CopyNotes notes;
  note_null_flaws(flaws, *copy.field, {.name = copy.field->name}, notes);
  if (notes.empty()) return;
  if (!flaws_) receipt.detail += "; " + notes.text();
  if (!HostFallback::is_needed(copy.location)) return mend_nulls(copy, flaws, nullptr, stream);
  copy = *HostFallback{copy}.run(stream, receipt, "masked", [](const DeviceArrayPtr& downloaded) {
    DeviceArray on_host = *downloaded;
    mend_nulls(on_host, find_null_flaws(on_host, {}), nullptr, {});
    return on_host;
  });
}

}  // namespace nock::detail
