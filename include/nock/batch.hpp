#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nock/column.hpp"

namespace nock {

/// An Arrow record batch: named columns of one length.
class NOCK_API Batch : public Data<Batch> {
 public:
  /// Shares the columns, which must be on one device. The receipt is the sum of theirs.
  static Batch from_columns(const std::vector<std::pair<std::string, Column>>& columns,
                            const StreamRef& stream = {});

  [[nodiscard]] std::int64_t num_rows() const noexcept;
  [[nodiscard]] std::int64_t num_columns() const noexcept;
  [[nodiscard]] std::vector<std::string> column_names() const;

  [[nodiscard]] Column column(std::int64_t index) const;
  /// Throws `InvalidArgument` unless exactly one column has this name.
  [[nodiscard]] Column column(std::string_view name) const;
  [[nodiscard]] Batch select(const std::vector<std::string>& names) const;

 private:
  friend detail::Access;
  Batch() = default;
};

extern template class Data<Batch>;

}  // namespace nock
