/// Writing to a batch in place: the implementation of `Lease`.
#pragma once

#include <optional>

#include "array/device_array.hpp"
#include "nock/options.hpp"

namespace nock::detail {

/// A batch that nobody else holds, while its fixed-width columns are being written.
class OpenLease {
 public:
  /// Takes the data out of `batch`, and leaves a stand-in that has its type and length. The data
  /// is copied first if anyone else may be using it. On failure `batch` is as it was.
  static std::unique_ptr<OpenLease> open(DeviceArrayPtr& batch, const StreamRef& stream, Copy copy,
                                         Receipt& receipt);

  OpenLease(DeviceArray data, StreamRef stream)
      : data_(std::move(data)), stream_(std::move(stream)) {}

  /// `values` and `validity` each return that part of a column as an array that holds its memory. A
  /// bitmap comes as a column of bytes.
  DeviceArray values(int64_t column);
  DeviceArray validity(int64_t column);
  /// Orders a writer after the lease's pending work. `consumer` is as in `TensorOptions`.
  void order_writer(const std::optional<StreamRef>& consumer);
  /// Returns a token for a writer to hold. While a copy of it lives, the lease cannot close.
  [[nodiscard]] const std::shared_ptr<const int>& writer_token() const noexcept { return writers_; }
  [[nodiscard]] const StreamRef& stream() const noexcept { return stream_; }

  ArrayResult close();

 private:
  std::size_t writable_column(int64_t column) const;
  void give_own_bitmap(std::size_t column);

  DeviceArray data_;
  StreamRef stream_;
  std::shared_ptr<const int> writers_ = std::make_shared<const int>();
  /// Whether a writer may be using another stream than the lease's.
  bool any_stream_ = false;
  std::vector<std::size_t> bitmaps_given_out_;
  KeepAlive writes_;
};

}  // namespace nock::detail
