/// Puts the loader's batches on the device. The copy itself is in "transfer/upload.cpp".
#pragma once

#include "load/budget.hpp"
#include "load/rebatcher.hpp"

namespace nock::detail {

struct Loaded {
  ArrayResult batch;
  Budget::Reservation reservation;
};

/// Puts host batches on the device, within a budget. Only one thread may use it at a time.
class Uploader {
 public:
  Uploader(const LoaderState& state, std::shared_ptr<const Columns> columns);

  /// `pause` is called for as long as the budget has no room.
  Loaded upload(const HostBatch& host_batch, const std::function<void()>& pause);
  /// Lets go of the dictionaries.
  void finish() noexcept { resident_.clear(); }

 private:
  struct Resident {
    DeviceArrayPtr on_host;
    DeviceArrayPtr on_device;
  };

  TargetSpec spec_;
  std::shared_ptr<const Columns> columns_;
  Budget budget_;
  /// The dictionaries on the device. Each is uploaded once, and again only when it has grown.
  std::vector<Resident> resident_;
};

}  // namespace nock::detail
