/// `Batch` is an Arrow record batch on any device. Most of its functions are in "nock/data.hpp".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nock/column.hpp"

namespace nock {

class Lease;

/// An Arrow record batch: named columns of one length.
///
///     auto host = nock::Batch::import(&schema, &array);
///     auto batch = host.to(stream.device(), stream);
///     batch.export_to(&out_schema, &out_device_array);
class NOCK_API Batch : public Data<Batch> {
 public:
  /// Makes a batch that shares the memory of `columns`, and then applies the other arguments as
  /// `to` does. The batch's receipt includes the receipts of the columns. Throws `InvalidArgument`
  /// if the columns differ in length or are on different devices.
  static Batch from_columns(const std::vector<std::pair<std::string, Column>>& columns,
                            const Destination& destination = {}, const StreamRef& stream = {},
                            const Options& options = {});

  /// These three describe the batch without touching its device.
  [[nodiscard]] std::int64_t num_rows() const noexcept;
  [[nodiscard]] std::int64_t num_columns() const noexcept;
  [[nodiscard]] std::vector<std::string> column_names() const;

  /// Returns a column's position. Throws `InvalidArgument` unless exactly one column has this name.
  [[nodiscard]] std::int64_t index_of(std::string_view name) const;

  /// Returns the column at `index`, which shares the batch's memory and may outlive the batch.
  /// Throws `InvalidArgument` if there is no such column.
  [[nodiscard]] Column column(std::int64_t index) const;
  /// Returns the column that has this name, or else the struct's field at a path such as
  /// "user.age". Throws `InvalidArgument` if nothing matches, or if several columns do.
  ///
  /// A field is null in each row where its struct is null. So if the struct has nulls, the field
  /// gets a new validity bitmap, and the receipt says so.
  [[nodiscard]] Column column(std::string_view name) const;
  /// Returns a batch of the named columns, in that order, which shares their memory. Each name
  /// works as in `column`, with the same errors. A struct's field gets its path as its name.
  [[nodiscard]] Batch select(const std::vector<std::string>& names) const;

  /// Returns a new row-major matrix of the columns side by side, made in one pass on `stream`.
  /// Casts and errors are those of `Column::to_tensor`. A fixed-size list fills one column of the
  /// matrix for each of its numbers. If the matrix is of integers, a column that was loaded with
  /// categories gives its codes.
  [[nodiscard]] Tensor to_matrix(const MatrixOptions& options = {},
                                 const StreamRef& stream = {}) const;

  /// Moves the data into a lease, through which it can be written on `stream`. Using this object's
  /// data then throws `Leased`, until you assign it the result of `Lease::close`.
  ///
  /// The lease writes in place if nobody else holds the memory, and no earlier holder's work is
  /// pending. Otherwise it writes to a copy, or throws `CopyRequired` under `Copy::never`.
  [[nodiscard]] Lease lease(const StreamRef& stream = {}, Copy copy = Copy::when_needed);

 private:
  friend detail::Access;
  Batch() = default;
};

extern template class Data<Batch>;

namespace detail {
/// The functions in this namespace are for the Python package only.
NOCK_API bool has_column(const Batch& batch, std::string_view path);
NOCK_API Column struct_field(const Column& column, std::string_view path);
NOCK_API std::string type_name(const Column& column);
/// Returns the same data, with a receipt that also counts the earlier `step`.
template <class Chunk>
NOCK_API Chunk after_step(const Receipt& step, const Chunk& chunk);
}  // namespace detail

}  // namespace nock
