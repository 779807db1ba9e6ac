/// Tracks with file locks who still uses a share.
#pragma once

#include "ipc/descriptor.hpp"

namespace nock::detail {

/// The file through which an owner and its importers know of each other. Each holds a lock on it,
/// which the operating system drops when a process dies, so neither side needs a thread or a last
/// message.
///
/// The file holds a byte that an importer sets, a byte that closing sets, the share's descriptor,
/// and the batch's metadata.
class IpcLockFile {
 public:
  /// Creates and locks the file for the owner, and fills in `descriptor.lock_file`.
  static IpcLockFile create(IpcDescriptor& descriptor, std::span<const std::byte> metadata);
  /// Opens and locks the file for an importer. Throws unless a living owner issued exactly this
  /// descriptor, and has not withdrawn it.
  static IpcLockFile claim(const IpcDescriptor& descriptor);

  IpcLockFile(IpcLockFile&&) noexcept = default;
  ~IpcLockFile();

  /// Tells the owner whether an importer has ever opened the share.
  [[nodiscard]] bool was_claimed() const noexcept;
  void note_claim() const;
  /// Refuses new importers. Returns false while an importer still holds the file.
  [[nodiscard]] bool try_close() const noexcept;

  /// Reads the batch's metadata, for an importer.
  [[nodiscard]] std::vector<std::byte> metadata() const;
  void require_living_owner() const;

  /// Returns false in a forked child, to which the locks do not belong.
  [[nodiscard]] bool belongs_to_this_process() const noexcept;

 private:
  IpcLockFile(SharedFile file, std::int32_t owner) noexcept;

  SharedFile file_;
  std::int32_t owner_;
  std::uint32_t fork_generation_;
};

/// Throws the error for a share that its owner has withdrawn, or whose owner has died.
[[noreturn]] void throw_stale(const IpcDescriptor& descriptor);
/// Throws the error for a descriptor that is not one that the owner issued.
[[noreturn]] void throw_altered();

}  // namespace nock::detail
