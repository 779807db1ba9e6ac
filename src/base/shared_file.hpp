/// Anonymous files (memfd) through which processes on one host pass data.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/limits.hpp"

namespace nock::detail {

/// A file in memory that other processes of the same user can open while its creator holds it. It
/// has no path of its own, so nothing is left behind when the processes die.
class SharedFile {
 public:
  /// The process id and descriptor by which another process finds the file.
  struct Address {
    std::int32_t process;
    std::int32_t descriptor;
  };

  static SharedFile create(const std::string& name, int64_t bytes);
  /// Opens another process's file. Returns no value unless a file of that name is at `address`.
  static std::optional<SharedFile> open(Address address, const std::string& name);

  SharedFile(SharedFile&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~SharedFile();

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] Address address() const noexcept;
  [[nodiscard]] int64_t size() const;
  void write(int64_t at, std::span<const std::byte> bytes) const;
  /// Reads from offset `at`. Returns fewer bytes if the file ends first.
  [[nodiscard]] std::vector<std::byte> read(int64_t at, int64_t bytes) const;

 private:
  explicit SharedFile(int descriptor) noexcept : descriptor_(descriptor) {}

  int descriptor_;
};

/// Throws `OutOfMemory` or `DeviceError`, according to `errno`, for a system call that just failed.
[[noreturn]] void throw_system_error(const char* doing);

}  // namespace nock::detail
