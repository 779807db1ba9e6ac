#include "tensor/matrix.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace nock::detail {
namespace {

/// Lays the columns out in bands, and launches the kernel on them.
class Matrix {
 public:
  Matrix(ExecContext& context, std::span<const MatrixColumn> columns, const DTypeInfo& to)
      : context_(context), columns_(columns), to_(to), reads_(context, to) {}

  Buffer make(int64_t rows, const Selection& selection) {
    for (const MatrixColumn& column : columns_) {
      width_ = std::min(width_ + column.numbers.per_row(), size_limit + 1);
    }
    // One column is as contiguous as its matrix, whatever the length of its rows.
    const bool is_flat = columns_.size() == 1;
    args_.selection = selection;
    is_plain_ = !selection.offsets;
    args_.target = to_.target();
    args_.rows = is_flat ? saturating_product(rows, width_) : rows;
    args_.columns = is_flat ? 1 : width_;
    const Buffer out = context_.allocate(
        saturating_product(saturating_product(rows, width_), to_.width), "a tensor");
    std::vector<ColumnSlice> whole;
    whole.reserve(columns_.size());
    for (const MatrixColumn& column : columns_) {
      reads_.describe(column, selection.offsets != nullptr, whole.emplace_back());
      whole.back().span = is_flat ? 1 : column.numbers.per_row();
      if (whole.back().span == 0) whole.pop_back();
    }
    if (rows == 0 || width_ == 0) return out;
    args_.out = writable(out);
    choose_bands();
    slice_bands(whole);
    run();
    return out;
  }

 private:
  void choose_bands() {
    // Whole sectors keep neighbouring bands from sharing one.
    const int64_t cell = std::max<int64_t>(to_.width, 4);
    const int64_t most = TileArgs::max_slots * 4 / cell;
    const int64_t sector = TileArgs::sector_bytes / cell;
    const bool is_skewed = args_.columns > most && to_.width >= 4 && args_.columns % sector != 0;
    const int64_t overlap = is_skewed ? sector - 1 : 0;
    const int64_t divided = args_.columns - overlap;
    const int64_t even = ceil_div(divided, ceil_div(divided, is_skewed ? most - sector : most));
    const int64_t step = args_.columns <= most ? args_.columns : round_up(even, sector);
    args_.bands = static_cast<unsigned>(ceil_div(divided, step));
    args_.slots = Divisor{static_cast<unsigned>(step + overlap)};
    args_.last_slots = Divisor{static_cast<unsigned>(args_.columns - ((args_.bands - 1) * step))};
    args_.band_step = Divisor{static_cast<unsigned>(step)};
    args_.padded_step = Divisor{static_cast<unsigned>(step + sector)};
    const int64_t chunks = TileArgs::tile_bytes / (cell * args_.pitch() * TileArgs::chunk);
    args_.tile_rows = TileArgs::chunk * static_cast<unsigned>(std::clamp<int64_t>(chunks, 1, 16));
    is_plain_ &= args_.columns < INT32_MAX / int64_t{args_.tile_rows};
  }

  /// Gives each band a slice of every column that has slots in it.
  void slice_bands(std::span<const ColumnSlice> whole) {
    slices_.reserve(whole.size() + args_.bands);
    int64_t passed = 0;
    for (unsigned band = 0; band < args_.bands; ++band) {
      band_starts_.push_back(static_cast<std::uint32_t>(slices_.size()));
      const int64_t begin = int64_t{band} * args_.band_step.value();
      const int64_t slots = std::min<int64_t>(args_.slots.value(), args_.columns - begin);
      for (; passed + whole.front().span <= begin; whole = whole.subspan(1))
        passed += whole.front().span;
      for (int64_t slot = 0, i = 0; slot < slots; ++i) {
        const int64_t skipped = i == 0 ? begin - passed : 0;
        ColumnSlice& slice = slices_.emplace_back(whole[i]);
        const int64_t count = std::min(slice.span - skipped, slots - slot);
        slice.first += skipped;
        slice.slot = static_cast<std::uint8_t>(slot);
        if (count > 1) slice.count = Divisor{static_cast<unsigned>(count)};
        slot += count;
      }
    }
    band_starts_.push_back(static_cast<std::uint32_t>(slices_.size()));
  }

  void run() {
    is_plain_ &= reads_.is_plain();
    args_.nan_is_null = reads_.nan_is_null();
    if (is_plain_ && !reads_.may_fail() && slices_.size() <= TileArgs::max_slots) {
      PlainTileArgs args{args_};
      std::ranges::copy(slices_, args.slices);
      std::ranges::copy(band_starts_, args.band_starts);
      return context_.launch(args);
    }
    const std::array parts{std::as_bytes(std::span{&TileArgs::no_error, 1}).subspan(0),
                           std::as_bytes(std::span{slices_}),
                           std::as_bytes(std::span{reads_.parents()}),
                           std::as_bytes(std::span{band_starts_})};
    std::array<std::size_t, parts.size() + 1> at{};
    for (std::size_t i = 0; i < parts.size(); ++i) at[i + 1] = at[i] + parts[i].size();
    const auto table = context_.scratch().take<std::byte>(static_cast<int64_t>(at.back()));
    for (std::size_t i = 0; i < parts.size(); ++i)
      std::ranges::copy(parts[i], table.data() + at[i]);

    std::byte* sent = context_.stage(table);
    args_.first_error = reinterpret_cast<std::uint64_t*>(sent);
    args_.slices = reinterpret_cast<const ColumnSlice*>(sent + at[1]);
    args_.parents = reinterpret_cast<const ParentValidity*>(sent + at[2]);
    args_.band_starts = reinterpret_cast<const std::uint32_t*>(sent + at[3]);
    if (is_plain_) {
      context_.launch(PlainTileArgs{args_});
    } else {
      context_.launch(args_);
    }
    if (!reads_.may_fail()) return;
    const std::uint64_t error = context_.read_back(args_.first_error, 1, "a cast to be checked")[0];
    if (error == TileArgs::no_error) return;
    throw_cast_error(static_cast<int64_t>(error / 2), error % 2 == 1);
  }

  [[noreturn]] void throw_cast_error(int64_t position, bool is_null) const {
    const MatrixColumn* column = columns_.data();
    for (int64_t slot = position % width_; slot >= column->numbers.per_row(); ++column)
      slot -= column->numbers.per_row();
    const int64_t row = position / width_;
    if (is_null) {
      column->numbers.refuse_nulls(
          str_cat(column->has_null_nans() ? "nulls or NaN" : "nulls", ", the first in row ", row));
    }
    column->numbers.refuse_value(row, to_);
  }

  ExecContext& context_;
  std::span<const MatrixColumn> columns_;
  const DTypeInfo& to_;
  ColumnReads reads_;
  TileArgs args_;
  int64_t width_ = 0;
  bool is_plain_ = true;
  std::vector<ColumnSlice> slices_;
  std::vector<std::uint32_t> band_starts_;
};

}  // namespace

Buffer make_matrix(ExecContext& context, std::span<const MatrixColumn> columns, int64_t rows,
                   const DTypeInfo& to) {
  return Matrix{context, columns, to}.make(rows, {});
}

Buffer make_selection(ExecContext& context, const MatrixColumn& column, const Selection& selection,
                      int64_t rows, const DTypeInfo& to) {
  return Matrix{context, {&column, 1}, to}.make(rows, selection);
}

}  // namespace nock::detail
