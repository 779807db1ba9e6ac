/// Describes arrays to the kernels that read them row by row.
#pragma once

#include "array/device_array.hpp"
#include "kernels/row_source.hpp"
#include "memory/submission.hpp"

namespace nock::detail {

/// The `RowSource`s of one launch.
class RowSources {
 public:
  /// Describes `array`, which is a node of `data`, in the `RowForm` that goes with its layout. A
  /// union's form needs a type id and a limit too. The result is valid until the next call.
  RowSource& add(const DeviceArray& data, const Field& field, const Array& array, const Path& path);
  [[nodiscard]] int64_t size() const noexcept { return std::ssize(sources_); }

  /// Returns the sources, after putting the tables of views' data buffers where `work` reads them.
  const std::vector<RowSource>& finish(Submission& work);

 private:
  struct Views {
    std::size_t source;
    std::size_t first_buffer;
  };

  std::vector<RowSource> sources_;
  std::vector<Views> views_;
  std::vector<DataBuffer> data_buffers_;
};

}  // namespace nock::detail
