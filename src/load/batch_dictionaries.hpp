/// Keeps a pass's dictionaries on its device, and attaches them to its batches.
#pragma once

#include "load/loader_state.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {

class BatchDictionaries {
 public:
  BatchDictionaries(std::shared_ptr<const Columns> columns, const ResolvedDevice& location)
      : columns_(std::move(columns)), spec_{location}, resident_(columns_->coded.size()) {}

  /// Uploads parts until dictionary `i` has `parts[i]` of them. The host waits for that, so that no
  /// batch's event has to cover a dictionary.
  void update(std::span<const std::size_t> parts, const MemoryLimiter& limiter);
  /// Turns an array of `Columns::encoded_type` into one of `Columns::batch_type`.
  void attach(DeviceArray& batch) const;

 private:
  struct Resident {
    std::size_t parts = 0;
    DeviceArrayPtr values;
  };

  std::shared_ptr<const Columns> columns_;
  TargetSpec spec_;
  std::vector<Resident> resident_;
};

}  // namespace nock::detail
