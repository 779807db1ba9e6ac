#pragma once

#include "ipc/descriptor.hpp"

namespace nock::detail {

/// The file through which an owner and its importers know of each other. Each holds a lock on it,
/// which the kernel drops when a process dies, so neither side needs a thread or a goodbye.
///
/// It holds a byte that an importer sets, one that closing sets, the descriptor, and the outline of
/// the batch.
class IpcLockFile {
 public:
  /// The owner's. Fills in `descriptor.lock_file`.
  static IpcLockFile create(IpcDescriptor& descriptor, std::span<const std::byte> metadata);
  /// An importer's. Throws unless a living owner issued exactly this descriptor, and has not
  /// withdrawn it.
  static IpcLockFile claim(const IpcDescriptor& descriptor);

  IpcLockFile(IpcLockFile&&) noexcept = default;
  ~IpcLockFile();

  /// The owner's.
  [[nodiscard]] bool was_claimed() const noexcept;
  void note_claim() const;
  /// Refuses new importers. False while one still holds it.
  [[nodiscard]] bool withdraw() const noexcept;

  /// An importer's.
  [[nodiscard]] std::vector<std::byte> metadata() const;
  void require_living_owner() const;

  /// False in a forked child, to which the locks do not belong.
  [[nodiscard]] bool is_this_processes() const noexcept;

 private:
  IpcLockFile(SharedFile file, std::int32_t owner) noexcept;

  SharedFile file_;
  std::int32_t owner_;
  std::uint32_t generation_;
};

[[noreturn]] void throw_stale(const IpcDescriptor& descriptor);
[[noreturn]] void throw_altered();

}  // namespace nock::detail
