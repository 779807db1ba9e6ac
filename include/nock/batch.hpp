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
  /// Makes a batch of columns, which must be on one device. The other arguments are as for `to`.
  /// The batch's receipt includes the receipts of the columns.
  static Batch from_columns(const std::vector<std::pair<std::string, Column>>& columns,
                            const Destination& destination = {}, const StreamRef& stream = {},
                            const Options& options = {});

  [[nodiscard]] std::int64_t num_rows() const noexcept;
  [[nodiscard]] std::int64_t num_columns() const noexcept;
  [[nodiscard]] std::vector<std::string> column_names() const;

  /// Throws `InvalidArgument` unless exactly one column has this name.
  [[nodiscard]] std::int64_t index_of(std::string_view name) const;

  [[nodiscard]] Column column(std::int64_t index) const;
  /// The name may be a path through structs, such as "user.age", unless a column has that very
  /// name. A field is null where any of its parents is. That takes a new validity bitmap if a
  /// parent has nulls, and the receipt then says so.
  [[nodiscard]] Column column(std::string_view name) const;
  /// Takes names and paths as `column` does. A field's column is named by its path.
  [[nodiscard]] Batch select(const std::vector<std::string>& names) const;

  /// Returns the columns side by side, cast as `Column::to_tensor` would cast them, in one launch
  /// on `stream`. A fixed-size list takes a column of the matrix for each of its numbers. In a
  /// matrix of integers, a column that was loaded with categories gives its codes.
  [[nodiscard]] Tensor to_matrix(const MatrixOptions& options = {},
                                 const StreamRef& stream = {}) const;

  /// Moves the data into a lease for writing on `stream`. The lease is on the batch's own memory if
  /// nobody else holds it and the work of former holders has finished, and otherwise on a copy.
  /// Using this object's data then throws `Leased`, until it is assigned the result of
  /// `Lease::close`.
  [[nodiscard]] Lease lease(const StreamRef& stream = {}, Copy copy = Copy::when_needed);

 private:
  friend detail::Access;
  Batch() = default;
};

extern template class Data<Batch>;

namespace detail {
/// These serve the Python package.
NOCK_API bool has_column(const Batch& batch, std::string_view path);
NOCK_API Column struct_field(const Column& column, std::string_view path);
NOCK_API std::string type_name(const Column& column);
/// Returns the same data, with a receipt that also tells of a `step` that came before its call.
template <class Chunk>
NOCK_API Chunk after_step(const Receipt& step, const Chunk& chunk);
}  // namespace detail

}  // namespace nock
