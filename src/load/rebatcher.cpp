#include "load/rebatcher.hpp"

#include "base/strings.hpp"
#include "transfer/array_source.hpp"
#include "types/invalid.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

constexpr int64_t default_window_rows = int64_t{1} << 22;
constexpr int64_t sampled_rows = 4096;

DeviceArrayPtr first_rows(const DeviceArray& chunk, int64_t rows) {
  return std::make_shared<const DeviceArray>(DeviceArray{
      chunk.field, slice_columns(*chunk.field, chunk.array, 0, std::min(rows, chunk.array.length)),
      chunk.location, chunk.ready});
}

/// Gives `type` the codes that `given` has, wherever `recoded` replaces a dictionary. Throws if
/// they differ otherwise.
void adopt_code_types(Field& type, const Field& recoded, const Field& given, const Path& path) {
  const bool values_agree =
      type.dictionary ? given.dictionary && same_formats(*type.dictionary, *given.dictionary)
                      : !given.dictionary;
  if (values_agree && type.dictionary && !recoded.dictionary) type.set_format(given.format);
  if (!values_agree || type.format != given.format ||
      type.children.size() != given.children.size()) {
    invalid(path, "a chunk has the type ", type_name(given), ", but the source's schema says ",
            type_name(type));
  }
  for (std::size_t i = 0; i < type.children.size(); ++i)
    adopt_code_types(type.children[i], recoded.children[i], given.children[i], path.child(type, i));
}

bool is_exact(const Array& column) noexcept {
  return column.offset == 0 && column.null_count.get() != NullCount::unknown;
}

/// Leaves only the values that a window holds. Bitmaps go too, since a device does not know which
/// of them a slice needs, and the size of a window must not depend on the device.
void keep_only_values(Field& field, Array& array) {
  if (field.dictionary) make_int32(field);
  array.dictionary.reset();
  array.packed = false;
  if (field.layout.has_validity()) array.null_count = 0;
  for (std::size_t i = 0; i < field.children.size(); ++i)
    keep_only_values(field.children[i], array.children[i]);
}

}  // namespace

void Rebatcher::choose_type(const FieldPtr& given) {
  const Field& declared = *source_->field();
  if (given->children.size() != declared.children.size()) {
    throw InvalidArray{str_cat("a chunk has ", given->children.size(),
                               " columns, but the source's schema has ", declared.children.size())};
  }
  const auto type = std::make_shared<Field>(*columns_->source_type);
  const Path root;
  for (std::size_t i = 0; i < type->children.size(); ++i)
    adopt_code_types(type->children[i], columns_->window_type->children[i],
                     given->children[columns_->positions[i]], root.child(*type, i));
  chunk_.field = type;
  given_type_ = given;
}

bool Rebatcher::has_rows(const std::atomic<bool>& stop) {
  while (used_ == chunk_.array.length) {
    chunk_.array = {};
    chunk_.ready.reset();
    used_ = 0;
    const auto next = stop ? std::nullopt : source_->next();
    if (!next) return false;
    const DeviceArray& given = *next->data;
    given.require_data();
    if (given.field != given_type_) choose_type(given.field);
    for (const std::size_t position : columns_->positions)
      chunk_.array.children.push_back(given.array.children[position]);
    chunk_.array.length = given.array.length;
    chunk_.location = given.location;
    chunk_.ready = given.ready;
  }
  return true;
}

DeviceArray Rebatcher::part(int64_t rows) const {
  return {chunk_.field,
          slice_columns(*chunk_.field, chunk_.array, used_,
                        std::min(rows, chunk_.array.length - used_)),
          chunk_.location, chunk_.ready};
}

int64_t Rebatcher::window_rows() {
  const int64_t rows = options_.rows.value_or(chunk_.array.length);
  if (!options_.shuffle && !options_.cache) return rows;
  const int64_t chosen = options_.cache ? 0 : options_.window.value_or(0);
  if (chosen == 0 || row_bytes_ == 0) {
    DeviceArray sample = part(sampled_rows);
    const auto type = std::make_shared<Field>(*sample.field);
    keep_only_values(*type, sample.array);
    sample.field = type;
    row_bytes_ = std::max<int64_t>(1, payload_bytes(sample) / sample.array.length);
  }
  const int64_t wanted =
      chosen > 0 ? chosen : std::min(default_window_rows, default_window_bytes / row_bytes_);
  return std::max(rows, wanted / rows * rows);
}

void Rebatcher::add_rows(Window& window, int64_t rows) {
  const DeviceArray& added = *window.chunks.emplace_back(recoder_.recode(part(rows)));
  window.is_exact = !always_copy_ && window.rows == 0 &&
                    added.array.length == chunk_.array.length &&
                    std::ranges::all_of(added.array.children, is_exact);
  window.rows += added.array.length;
  used_ += added.array.length;
  if (const int64_t batch = options_.rows.value_or(0);
      options_.remainder == Remainder::pad && !options_.cache && padding_rows_ < batch) {
    padding_rows_ += padding_.emplace_back(first_rows(added, batch - padding_rows_))->array.length;
  }
}

/// A source that is shorter than a batch is left short here, and its rows are taken repeatedly.
void Rebatcher::pad(Window& window) const {
  const int64_t batch = options_.rows.value_or(1);
  for (std::size_t i = 0; padding_rows_ == batch && window.rows % batch != 0; ++i) {
    window.chunks.push_back(first_rows(*padding_[i], batch - (window.rows % batch)));
    window.rows += window.chunks.back()->array.length;
    window.is_exact = false;
  }
}

std::optional<Window> Rebatcher::next(const std::atomic<bool>& stop) {
  Window window;
  try {
    const int64_t wanted = !error_ && has_rows(stop) ? window_rows() : 0;
    while (window.rows < wanted && has_rows(stop)) {
      // The source's own calls may collect, but the loader's calls on this thread may not.
      const BackgroundThread background{stop};
      add_rows(window, wanted - window.rows);
    }
  } catch (...) {
    error_ = std::current_exception();
  }
  if (stop) return std::nullopt;
  const bool is_dropped = options_.remainder == Remainder::drop && !options_.cache &&
                          window.rows < options_.rows.value_or(0);
  if (window.rows == 0 || is_dropped) {
    if (error_) std::rethrow_exception(error_);
    return std::nullopt;
  }
  pad(window);
  window.row_bytes = row_bytes_;
  for (const CodedNode& node : columns_->coded)
    window.dictionary_parts.push_back(node.dictionary ? node.dictionary->part_count() : 0);
  return window;
}

}  // namespace nock::detail
