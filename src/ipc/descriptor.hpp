/// The bytes with which another process opens a share.
#pragma once

#include <span>
#include <string>

#include "base/shared_file.hpp"
#include "device/handles.hpp"
#include "nock/arrow_abi.h"

namespace nock::detail {

/// Identifies a share, and is sent between processes byte for byte. Every version starts with the
/// same two members.
struct IpcDescriptor {
  static constexpr std::uint32_t current_version = 1;

  std::array<char, 8> magic{'n', 'o', 'c', 'k', '-', 'i', 'p', 'c'};
  std::uint32_t version = current_version;
  ArrowDeviceType device_type = 0;
  /// The kernel's boot id, as text.
  std::array<char, 40> host{};
  std::uint64_t process_namespace = 0;
  SharedFile::Address lock_file{};
  /// The token is random, so that no later share passes for this one.
  std::array<std::uint64_t, 2> token{};
  DeviceIdentity device{};
  int64_t bytes = 0;
  IpcHandle memory{};
  IpcHandle event{};

  /// Returns a descriptor that names this host and has a new token.
  static IpcDescriptor create();
  /// Throws unless the bytes are a descriptor of this version, from this host.
  static IpcDescriptor parse(std::span<const std::byte> bytes);

  [[nodiscard]] std::span<const std::byte> as_bytes() const noexcept {
    return std::as_bytes(std::span{this, 1});
  }
  [[nodiscard]] std::string lock_file_name() const;
};

static_assert(std::has_unique_object_representations_v<IpcDescriptor> &&
              sizeof(IpcDescriptor) == 240);

}  // namespace nock::detail
