/// The owner's side of a share.
#pragma once

#include "array/device_array.hpp"
#include "ipc/lock_file.hpp"
#include "memory/ipc_hold.hpp"
#include "nock/options.hpp"

namespace nock::detail {

/// Returns the batch in an allocation that holds nothing else, and that other processes can open.
ArrayResult make_shareable(const DeviceArrayPtr& batch, const Destination& destination,
                           const StreamRef& stream, Copy copy);

/// Makes one batch available to other processes, and keeps it alive while any of them has it open.
class IpcExport final : public IpcHold {
 public:
  /// `batch` must come from `make_shareable`. Dropping the result ends the IPC hold, which is
  /// revoked once no importer has the batch.
  static std::shared_ptr<IpcExport> make(DeviceArrayPtr batch);
  /// Returns the batch for a descriptor of this very process, which cannot open its own IPC
  /// handles.
  static DeviceArrayPtr open_own(const IpcDescriptor& descriptor);
  /// Undoes every `keep_until_opened`.
  static void stop_awaiting_claims() noexcept;

  /// Use `make` instead of this constructor.
  explicit IpcExport(DeviceArrayPtr batch);
  ~IpcExport() override;

  [[nodiscard]] const IpcDescriptor& descriptor() const noexcept { return descriptor_; }
  void keep_until_opened() noexcept { awaits_claim_ = true; }
  bool try_revoke() noexcept override;

 private:
  IpcLockFile create_lock_file();

  DeviceArrayPtr batch_;
  IpcDescriptor descriptor_ = IpcDescriptor::create();
  std::unique_ptr<Ipc::Event> event_;
  IpcLockFile lock_file_;
  std::atomic<bool> awaits_claim_ = false;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace nock::detail
