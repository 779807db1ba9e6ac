#include "base/shared_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/strings.hpp"

namespace nock::detail {

void throw_system_error(const char* doing) {
  const int code = errno;
  const std::string message = str_cat(doing, " failed: ", std::generic_category().message(code));
  if (code == EMFILE)
    throw OutOfMemory{message + "; each shared batch holds one, so raise ulimit -n", code};
  if (code == ENOMEM || code == ENFILE) throw OutOfMemory{message, code};
  throw DeviceError{message, code};
}

SharedFile SharedFile::create(const std::string& name, int64_t bytes) {
  SharedFile file{memfd_create(name.c_str(), MFD_CLOEXEC)};
  if (file.descriptor_ < 0 || ftruncate(file.descriptor_, bytes) != 0) {
    throw_system_error("making a file for another process");
  }
  return file;
}

std::optional<SharedFile> SharedFile::open(Address address, const std::string& name) {
  // Opening some files has side effects, so take an O_PATH descriptor and check the name first.
  const SharedFile found{::open(
      str_cat("/proc/", address.process, "/fd/", address.descriptor).c_str(), O_PATH | O_CLOEXEC)};
  if (found.descriptor_ < 0) {
    if (errno == ENOENT || errno == ESRCH) return std::nullopt;
    throw_system_error("reaching the other process, which must be the same user's,");
  }
  const std::string pinned = str_cat("/proc/self/fd/", found.descriptor_);
  std::array<char, 256> target{};
  if (readlink(pinned.c_str(), target.data(), target.size() - 1) < 0)
    throw_system_error("readlink");
  if (!std::string_view{target.data()}.starts_with("/memfd:" + name)) return std::nullopt;
  SharedFile file{::open(pinned.c_str(), O_RDWR | O_CLOEXEC)};
  if (file.descriptor_ < 0) throw_system_error("opening another process's file");
  return file;
}

SharedFile::~SharedFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

SharedFile::Address SharedFile::address() const noexcept { return {getpid(), descriptor_}; }

int64_t SharedFile::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw_system_error("fstat");
  return status.st_size;
}

void SharedFile::write(int64_t at, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const int64_t written = pwrite(descriptor_, bytes.data(), bytes.size(), at);
    if (written < 0) throw_system_error("writing a file for another process");
    at += written;
    bytes = bytes.subspan(written);
  }
}

std::vector<std::byte> SharedFile::read(int64_t at, int64_t bytes) const {
  std::vector<std::byte> out(bytes);
  int64_t filled = 0;
  for (int64_t got = 1; got > 0 && filled < bytes; filled += got) {
    got = pread(descriptor_, out.data() + filled, bytes - filled, at + filled);
    if (got < 0) throw_system_error("reading another process's file");
  }
  out.resize(filled);
  return out;
}

}  // namespace nock::detail
